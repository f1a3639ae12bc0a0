//! Keeps a run's books: its journal, its report, and the files that follow from them.

use std::sync::Arc;

use aios_spec::model::ExecutorKind;

use crate::error::Error;
use crate::observer::Observer;
use crate::record::{Record, RunStatus};
use crate::recording::Recording;
use crate::secrets::Secrets;
use crate::store::{Claim, StateFile};

pub(crate) const LONGEST_MESSAGE: usize = 8 * 1024;

pub(crate) struct Scribe {
    pub claim: Claim,
    pub state_file: StateFile,
    pub recording: Option<Recording>,
    pub secrets: Arc<Secrets>,
    pub observer: Arc<dyn Observer>,
    /// Files follow the journal, never the other way round: these wait for their commit.
    uncommitted: Vec<Record>,
}

impl Scribe {
    pub fn new(
        claim: Claim,
        recording: Option<Recording>,
        secrets: Arc<Secrets>,
        observer: Arc<dyn Observer>,
    ) -> Scribe {
        Scribe {
            claim,
            state_file: StateFile::default(),
            recording,
            secrets,
            observer,
            uncommitted: Vec::new(),
        }
    }

    /// A run is not over until its state file is complete, so a commit must come before its end.
    pub fn record(&mut self, mut record: Record) -> Result<(), Error> {
        for message in record.messages() {
            *message = self.secrets.mask(message, LONGEST_MESSAGE).into_owned();
        }
        if let Record::Ended { .. } = record {
            self.update_state_file()?;
        }
        let Claim { report, journal, .. } = &mut self.claim;
        report.apply(&record);
        journal.append(&record, report)?;
        self.observer.record(&record, report);
        self.uncommitted.push(record);
        Ok(())
    }

    pub fn update_state_file(&mut self) -> Result<(), Error> {
        self.state_file.bring_up_to_date(&self.claim.folder, &self.claim.report)
    }

    /// Gives the records that are now safe.
    pub fn commit(&mut self) -> Result<Vec<Record>, Error> {
        let Claim { report, journal, folder, .. } = &mut self.claim;
        journal.commit()?;
        // What a model or a person gave cannot be had again for nothing.
        let is_precious = |record: &Record| match record {
            Record::Settled(it) => {
                report[it.step].info.executor != ExecutorKind::Worker
                    && report[it.step].attempts > 0
            }
            other => matches!(other, Record::Asked { .. } | Record::Held { .. }),
        };
        if self.uncommitted.iter().any(is_precious) {
            journal.sync()?;
        }
        self.observer.committed();
        for record in &self.uncommitted {
            match record {
                Record::Opened(_) => self.state_file.note_change(),
                Record::Settled(settlement) => {
                    if let Some(recording) = &mut self.recording {
                        recording.note(&report[settlement.step], &self.secrets);
                    }
                    report.release_values(settlement.step);
                    if settlement.outputs.iter().any(|output| output.persisted) {
                        self.state_file.note_change();
                    }
                }
                Record::Ended { status: RunStatus::Succeeded, .. } => folder.erase_replies()?,
                _ => {}
            }
        }
        Ok(std::mem::take(&mut self.uncommitted))
    }

    pub fn save_recording(&mut self) -> Result<(), Error> {
        self.recording.as_mut().map_or(Ok(()), |it| it.save(&self.claim.report))
    }
}
