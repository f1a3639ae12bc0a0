//! Refuses to build on a finished step whose definition or files have changed.

use std::collections::HashMap;
use std::path::Path;

use aios_spec::StepId;

use super::{Review, Standing};
use crate::error::Error;
use crate::record::StepStatus;
use crate::stamp::Change;

/// Mending one shared script changes every step that uses it, and the first few tell the story.
const MOST_REFUSALS: usize = 10;

impl Review<'_> {
    /// Gives warnings for the changes that `--from` lets by.
    pub(super) fn changed_steps(&self) -> Result<Vec<String>, Error> {
        let (mut refusals, mut warnings) = (Vec::new(), Vec::new());
        for (id, step) in self.plan.ids().filter_map(|id| Some((id, self.kept(id)?))) {
            if refusals.len() >= MOST_REFUSALS {
                break;
            }
            let label = || self.plan[id].task.label();
            if let Some(&need) = self.plan[id].needs.iter().find(|need| self.kept(**need).is_none())
            {
                let other = self.plan[need].task.label();
                refusals.push(format!(
                    "{} has finished, but now needs {other}; resume with `{}`",
                    label(),
                    self.flag(need)
                ));
            }
            let changes = self.now[id.index()].stamp.changes(&step.info.stamp);
            if changes.is_empty() {
                continue;
            }
            // Naming the step that a shared file was mended for says that the others stand.
            let shares_them = |other: &StepId| {
                let stamp = &self.now[other.index()].stamp;
                changes.iter().all(|change| change.file().is_some_and(|path| stamp.has_file(path)))
            };
            let what = format!("{} has finished, and {} since", label(), Change::list(&changes));
            if self.named.iter().any(shares_them) {
                warnings.push(format!("{what}; its result is kept"));
            } else {
                refusals.push(self.choices(&what, id, self.still_to_run().find(shares_them)));
            }
        }
        Error::unless_empty(refusals).map(|()| warnings)
    }

    /// `paths` are `file` values. With any `--from`, the user has chosen, and is only warned.
    pub(super) fn changed_values(&self, paths: &[&str]) -> Result<Vec<String>, Error> {
        let mut first_holders = HashMap::new();
        for &id in self.plan.order.iter().rev() {
            first_holders.extend(
                self.kept(id)
                    .into_iter()
                    .flat_map(|step| step.files.files())
                    .map(|path| (path, id)),
            );
        }
        let next = self.still_to_run().next().filter(|_| self.named.is_empty());
        let cut_short: Vec<_> =
            self.plan.ids().filter(|id| self.may_have_been_rewriting(*id)).collect();

        let (mut refusals, mut warnings) = (Vec::new(), Vec::new());
        for path in paths {
            let Some(&holder) = first_holders.get(Path::new(path)) else { continue };
            let what = format!(
                "{} has finished, and its file {path} changed or is gone since",
                self.plan[holder].task.label()
            );
            let has_had_it =
                |need: &StepId| self.kept(*need).is_some_and(|step| step.files.has_file(path));
            if next.is_none()
                || cut_short.iter().any(|id| self.plan[*id].needs.iter().any(has_had_it))
            {
                warnings.push(format!("{what}; its result is kept"));
            } else {
                refusals.push(self.choices(&what, holder, next));
            }
        }
        Error::unless_empty(refusals).map(|()| warnings)
    }

    /// A step that a crash cut short has not recorded what it did to its input files.
    fn may_have_been_rewriting(&self, id: StepId) -> bool {
        let Standing::Unfinished(step) = self.standings[id.index()] else { return false };
        step.status == StepStatus::Interrupted
            && self.plan[id].task.inputs.iter().any(|input| input.ty.has_paths())
    }

    fn choices(&self, what: &str, changed: StepId, to_keep_it: Option<StepId>) -> String {
        let alternative =
            to_keep_it.map(|id| format!(", or with `{}` to keep its result", self.flag(id)));
        format!(
            "{what}; resume with `{}` to run it again{}",
            self.flag(changed),
            alternative.unwrap_or_default()
        )
    }
}
