//! A run that succeeded keeps only its persisted values, so `--from` may have to start earlier.

use aios_spec::StepId;
use aios_spec::model::Output;
use aios_spec::plan::{Gate, Source, Test};

use super::Review;
use crate::error::Error;

impl Review<'_> {
    pub(super) fn lost_values(&self) -> Result<(), Error> {
        let mut must_run: Vec<_> = self.plan.ids().map(|id| self.kept(id).is_none()).collect();
        let mut first_loss = None;
        for &reader in self.plan.order.iter().rev() {
            let sources = self.read_by(reader, must_run[reader.index()]);
            for (owner, output) in sources.iter().flat_map(|source| self.outputs_behind(source)) {
                if self.is_lost(owner, output) {
                    must_run[owner.index()] = true;
                    let [reader, owner] = [reader, owner].map(|id| self.plan[id].task.label());
                    first_loss
                        .get_or_insert(format!("{reader} needs `{}` from {owner}", output.name));
                }
            }
        }
        let Some(loss) = first_loss else { return Ok(()) };
        let is_earliest = |id: &StepId| {
            must_run[id.index()] && !self.plan[*id].needs.iter().any(|need| must_run[need.index()])
        };
        let flags: Vec<_> = self.plan.ids().filter(is_earliest).map(|id| self.flag(id)).collect();
        Err(Error::refused(format!(
            "{loss}, which was not persisted and is not kept; resume with `{}`",
            flags.join(" ")
        )))
    }

    /// A step reads its inputs if it runs, and its outputs too if its criteria are judged anew.
    fn read_by(&self, id: StepId, runs: bool) -> Vec<Source> {
        let step = &self.plan[id];
        let uses_values =
            |gate: &Gate| !matches!(&gate.test, Test::Code(code) if code.names.is_empty());
        let is_judged = self.lapsed_criteria(id).any(uses_values);
        let inputs =
            step.feeds.iter().filter(|_| runs || is_judged).map(|feed| feed.source.clone());
        inputs
            .chain(
                (0..step.task.outputs.len()).filter(|_| is_judged).map(|at| Source::Output(id, at)),
            )
            .collect()
    }

    fn outputs_behind<'s>(&'s self, mut source: &'s Source) -> Vec<(StepId, &'s Output)> {
        // A step that runs again is asked about its own inputs in its turn.
        while let Source::Input(from, at) = source
            && self.kept(*from).is_some()
        {
            source = &self.plan[*from].feeds[*at].source;
        }
        let of = |id: &StepId| std::iter::repeat(*id).zip(&self.plan[*id].task.outputs);
        match source {
            Source::Output(from, at) => vec![(*from, &self.plan[*from].task.outputs[*at])],
            Source::WholeState(writers) => {
                writers.iter().flat_map(of).filter(|(_, it)| it.is_in_state()).collect()
            }
            _ => Vec::new(),
        }
    }

    fn is_lost(&self, owner: StepId, output: &Output) -> bool {
        let mut produced = self.kept(owner).into_iter().flat_map(|step| &step.outputs);
        produced.any(|produced| produced.name == *output.name && produced.value.is_none())
    }
}
