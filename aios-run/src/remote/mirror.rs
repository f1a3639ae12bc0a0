//! This machine's journal of a run that others do.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use aios_plugin_api::Values;
use aios_spec::{Config, Workflow};

use super::manifest::unroot_outputs;
use super::{Batch, Delivery, Manifest};
use crate::error::{At, Error};
use crate::jobs::paths_in;
use crate::naming;
use crate::observer::Observer;
use crate::people::{Question, Reply};
use crate::record::Record;
use crate::recording::Recording;
use crate::report::Report;
use crate::scribe::Scribe;
use crate::secrets::Secrets;
use crate::stamp::Contents;
use crate::store::{Claim, RunFolder};

pub struct Mirror(pub(super) Scribe);

impl Mirror {
    /// `observer` is told how the run stands, as if it had watched it.
    pub fn open(
        claim: Claim,
        config: &Config,
        observer: Arc<dyn Observer>,
    ) -> Result<Mirror, Error> {
        let report = &claim.report;
        if report.is_under_way() {
            observer.record(&Record::Opened(Box::new(report.opening.clone())), report);
            let is_open = |step: &_| {
                report[*step].open_question().is_some_and(|it| !claim.folder.is_closed(it))
            };
            report
                .ids()
                .filter(is_open)
                .for_each(|step| observer.record(&Record::StillWaiting { step }, report));
            observer.committed();
        }
        let record = report.opening.options.record.as_deref().filter(|_| report.is_under_way());
        let recording = record.map(Recording::to_add_to).transpose()?;
        let secrets = Arc::new(Secrets::from_environment(&config.secret_variables()));
        let mut scribe = Scribe::new(claim, recording, secrets, observer);
        // Whoever followed the run last may have been killed before writing it.
        if scribe.claim.report.is_under_way() {
            scribe.state_file.note_change();
        }
        Ok(Mirror(scribe))
    }

    pub fn report(&self) -> &Report {
        &self.0.claim.report
    }

    pub fn folder(&self) -> &RunFolder {
        &self.0.claim.folder
    }

    pub fn observer(&self) -> &dyn Observer {
        &*self.0.observer
    }

    pub fn take(&mut self, batch: Batch) -> Result<(), Error> {
        for (step_id, lines) in &batch.logs {
            self.observer().log(step_id, lines);
            self.folder()
                .open_log(step_id)
                .and_then(|mut log| log.write_all(lines.as_bytes()))
                .at(&self.folder().path)?;
        }
        batch.warnings.iter().for_each(|warning| self.observer().warn(warning));
        batch.records.into_iter().try_for_each(|record| self.0.record(record))?;
        self.0.commit().map(drop)
    }

    pub fn close(mut self) -> Result<Claim, Error> {
        self.0.update_state_file()?;
        self.0.save_recording().map(|()| self.0.claim)
    }
}

impl Delivery {
    /// The reply that was given on this machine to the step's question, if there is one.
    pub fn waiting_in(
        folder: &RunFolder,
        workflow: &Workflow,
        step_id: &str,
        question: &Question,
    ) -> Result<Option<Delivery>, Error> {
        let (Some(mut reply), root) = (folder.reply(&question.id)?, &workflow.root) else {
            return Ok(None);
        };
        let now = |paths: &[PathBuf]| Manifest::taken(paths, &Contents::new(root));
        let files = match (&mut reply, naming::locate(&workflow.plan, step_id)) {
            (Reply::Answer { values, .. }, Some((plan, id))) => {
                unroot_outputs(values, &plan[id], root);
                let values: Values = serde_json::from_value(values.clone()).unwrap_or_default();
                now(&paths_in(
                    root,
                    plan,
                    plan[id].task.outputs.iter().map(|it| (&*it.name, &*it.ty)),
                    &values,
                ))
            }
            // The reviewer has touched the files up, and is asked again about them as they are.
            (Reply::Stale, _) => {
                now(&question.content.paths()).since(&Manifest::of([&question.content]))
            }
            _ => Manifest::default(),
        };
        Ok(Some(Delivery { question: question.id.clone(), reply, files }))
    }
}
