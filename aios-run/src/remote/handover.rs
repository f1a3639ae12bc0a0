//! A run that is prepared here, to be done elsewhere.

use std::path::PathBuf;
use std::sync::Arc;

use aios_plugin_api::Values;
use aios_spec::Workflow;

use super::conductor::{State, Terms};
use super::{Batch, Manifest, Mirror, Score};
use crate::error::{At, Error};
use crate::jobs::{paths_in, withdraw};
use crate::notices::Herald;
use crate::observer::Observer;
use crate::record::Record;
use crate::runner::{Opened, Run};
use crate::stamp::Stamp;

pub struct Handover<'w> {
    pub score: Score,
    /// The records that open the sitting.
    pub opening: Batch,
    pub mirror: Mirror,
    workflow: &'w Workflow,
}

impl<'w> Run<'w> {
    pub fn hand_over(self, observer: Arc<dyn Observer>) -> Result<Handover<'w>, Error> {
        let run_inputs = self.inputs.all.clone();
        let Opened { workflow, contents, generations, opening, reset, machine, scribe, .. } =
            self.open(observer)?;
        let (report, folder) = (&scribe.claim.report, &scribe.claim.folder);
        let (mut state, mut paths) = (State::default(), given_files(workflow, &run_inputs));
        paths.extend(report.files.paths());
        for question in report.steps.iter().filter_map(|step| step.question.as_ref()) {
            paths.extend(question.content.paths());
            state.replies.extend(folder.reply(&question.id)?.map(|it| (question.id.clone(), it)));
        }
        let files = Manifest::taken(&paths, &contents);
        let definitions: Vec<_> =
            workflow.plan.all_steps().into_iter().flat_map(|step| step.files.clone()).collect();
        let terms = Terms {
            run_id: opening.run_id.clone(),
            sitting: report.records,
            window: super::window(&opening.options),
            budget_usd: opening.options.budget_usd,
            generations,
            definitions: Stamp::default().with_files(&definitions, &contents),
            herald: Herald::new(&opening, &workflow.config),
        };
        let records: Vec<_> =
            [Record::Opened(Box::new(opening))].into_iter().chain(reset).collect();
        (state.files, state.spent) = (files.clone(), report.cost().known_part());
        state.batch.after = report.records + records.len() as u32;
        Ok(Handover {
            score: Score { machine: machine.freeze().at(&folder.path)?, terms, state },
            opening: Batch { after: report.records, records, given: files, ..Batch::default() },
            mirror: Mirror(scribe),
            workflow,
        })
    }
}

impl Handover<'_> {
    /// Records here that the sitting has begun.
    pub fn begin(self) -> Result<(Score, Mirror), Error> {
        let Handover { score, opening, mut mirror, workflow, .. } = self;
        let discarded = if let Some(Record::Reset { steps, .. }) = opening.records.last() {
            steps.clone()
        } else {
            Vec::new()
        };
        mirror.take(opening)?;
        let folder = mirror.folder().output_folder(mirror.report().opening.options.out.as_deref());
        discarded.into_iter().try_for_each(|id| withdraw(&workflow.plan[id], &folder))?;
        Ok((score, mirror))
    }
}

/// The files that the run's inputs, `[config]` and defaults name.
fn given_files(Workflow { plan, root, .. }: &Workflow, run_inputs: &Values) -> Vec<PathBuf> {
    let (mut plans, mut paths) = (vec![(plan, run_inputs)], Vec::new());
    while let Some((plan, given)) = plans.pop() {
        for step in &plan.steps {
            let inputs = || step.task.inputs.iter();
            let defaults = inputs().zip(&step.feeds).filter_map(|(input, feed)| {
                Some((input.name.value.clone(), feed.default.clone()?))
            });
            for values in [given, &defaults.collect()] {
                paths.extend(paths_in(root, plan, inputs().map(|it| (&*it.name, &*it.ty)), values));
            }
            plans.extend(step.nest.iter().map(|nest| (&*nest.body, &nest.settings)));
        }
    }
    paths
}
