//! What still stands inside the containers that a run had not finished.

use std::collections::{HashMap, HashSet};

use aios_spec::{Plan, Step};

use super::{Earlier, Resumption, past_of};
use crate::error::Error;
use crate::machine::Past;
use crate::naming;
use crate::record::{CheckResult, Contains, Record, StepStatus};
use crate::report::{Outline, Report, StepReport};
use crate::stamp::{Change, Contents, Stamp};

pub struct Changes<'c> {
    /// The steps inside steps that `--from` names.
    pub named: &'c [&'c String],
    /// Whether it names any step at all.
    pub has_chosen: bool,
    /// The `file` values that are not as the run left them.
    pub files: &'c [&'c str],
    pub contents: &'c Contents,
}

/// A step inside another, as it was and as it is defined now.
struct Nested<'r> {
    step: &'r StepReport,
    now: &'r Step,
    outermost: &'r StepReport,
}

impl Resumption {
    pub(crate) fn look_inside(
        &mut self,
        plan: &Plan,
        report: &Report,
        changes: &Changes,
    ) -> Result<Earlier, Error> {
        let mut earlier = Earlier::default();
        if self.unfinished.is_empty() && changes.named.is_empty() {
            return Ok(earlier);
        }
        let (outline, mut all) = (report.outline(), Vec::new());
        for outermost in self.unfinished.iter().filter_map(|id| outline.step(&plan[*id].task.id)) {
            all.extend(outline.walk(outermost).skip(1).filter_map(|step| {
                let (plan, id) = naming::locate(plan, &step.info.id)?;
                Some(Nested { step, now: &plan[id], outermost })
            }));
        }
        let find = |name: &&String| {
            let found = all.iter().find(|it| it.step.info.id == **name).map(|it| it.step);
            found.ok_or_else(|| {
                Error::refused(format!(
                    "Step {name} is inside a step that has finished; name that one"
                ))
            })
        };
        let mut named = changes.named.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        let containers = all
            .iter()
            .map(|it| it.step)
            .chain(self.unfinished.iter().filter_map(|id| outline.step(&plan[*id].task.id)));
        named.extend(containers.flat_map(|it| rejected_steps(it, &outline)));
        let (redone, reopened) = consequences(named, &outline);

        let mut inside = Vec::new();
        for Nested { step, .. } in &all {
            let id = step.info.id.as_str();
            let is_discarded =
                redone.contains(id) || (reopened.contains(id) && step.status.is_finished());
            let times = step.times_redone + u32::from(is_discarded && step.status.is_finished());
            self.generations.inside.extend((times > 0).then(|| (id.to_owned(), times)));
            inside.extend(is_discarded.then(|| id.to_owned()));
            let anew = if redone.contains(id) { Past::Discarded } else { Past::Nothing };
            earlier.add(id, &step.given, if is_discarded { anew } else { past_of(step) });
        }
        all.retain(|it| it.step.info.contains.is_none());
        let (kept, to_run) = all.iter().partition(|it| {
            it.step.status.is_finished() && !redone.contains(it.step.info.id.as_str())
        });
        self.refuse_changes(kept, to_run, changes)?;
        match &mut self.reset {
            Some(Record::Reset { inside: known, .. }) => *known = inside,
            _ if inside.is_empty() => {}
            reset => *reset = Some(Record::Reset { steps: Vec::new(), named: Vec::new(), inside }),
        }
        Ok(earlier)
    }

    /// Refuses to build on a finished step that has changed since. If the same step is what failed for
    /// another item, the change is its mend, and there is only a warning.
    fn refuse_changes(
        &mut self,
        kept: Vec<&Nested>,
        to_run: Vec<&Nested>,
        changes: &Changes,
    ) -> Result<(), Error> {
        let tried = to_run.iter().filter(|it| it.step.attempts > 0 || it.step.error.is_some());
        let tried: HashSet<_> = tried.map(|it| std::ptr::from_ref(it.now)).collect();
        // One that a crash cut short has not recorded what it did to its input files.
        let may_have_been_rewriting = to_run.iter().any(|it| {
            it.step.status == StepStatus::Interrupted
                && it.now.task.inputs.iter().any(|it| it.ty.has_paths())
        });
        let (mut stamps, mut told, mut refusals) = (HashMap::new(), HashSet::new(), Vec::new());
        let mut files: HashSet<_> = changes.files.iter().map(std::path::Path::new).collect();
        for Nested { step, now, outermost } in kept {
            let mut note = |what: String, is_let_by: bool, again: &StepReport| {
                let what = format!("Step {} has finished, and {what} since", step.info.id);
                match is_let_by {
                    true => self.warnings.push(format!("{what}; the results so far are kept")),
                    false => refusals.push(format!(
                        "{what}; resume with `--from {}` to run it again",
                        naming::quoted(&again.info.id)
                    )),
                }
            };
            let key = std::ptr::from_ref(*now);
            let stamp =
                stamps.entry(key).or_insert_with(|| Stamp::of_definition(now, changes.contents));
            let differences = stamp.changes(&step.info.stamp);
            if !differences.is_empty() && told.insert(key) {
                note(Change::list(&differences), tried.contains(&key), outermost);
            }
            for path in step.files.files().filter(|path| files.remove(path)) {
                let what = format!("its file {} changed or is gone", path.display());
                note(what, changes.has_chosen || may_have_been_rewriting, step);
            }
        }
        Error::unless_empty(refusals)
    }
}

/// The steps of each try of a failed sub-workflow whose results its own step turned down.
fn rejected_steps<'r>(container: &StepReport, outline: &Outline<'r>) -> Vec<&'r StepReport> {
    if container.status != StepStatus::Failed || container.info.contains != Some(Contains::Workflow)
    {
        return Vec::new();
    }
    let try_of =
        |step: &'r StepReport| step.info.id.get(container.info.id.len()..)?.split('/').next();
    let is_sound = |step: &&StepReport| {
        step.status.is_finished() && !step.checks.iter().any(CheckResult::blocks)
    };
    let tries = outline.inside(container).chunk_by(|one, other| try_of(one) == try_of(other));
    tries.filter(|steps| steps.iter().all(is_sound)).flatten().copied().collect()
}

/// The ids of the steps that run again, and of the containers that must be entered to reach them.
fn consequences<'r>(
    named: Vec<&'r StepReport>,
    outline: &Outline<'r>,
) -> (HashSet<&'r str>, HashSet<&'r str>) {
    let (mut redone, mut reopened) = (HashSet::new(), HashSet::new());
    let mut ahead: Vec<_> = named.into_iter().map(|step| (step, true)).collect();
    while let Some((step, is_redone)) = ahead.pop() {
        if is_redone && !redone.contains(step.info.id.as_str()) {
            redone.extend(outline.walk(step).map(|it| it.info.id.as_str()));
        }
        if reopened.insert(step.info.id.as_str())
            && let Some(container) = outline.container(step)
        {
            let siblings = outline
                .inside(container)
                .iter()
                .filter(|_| container.info.contains == Some(Contains::Workflow));
            ahead.extend(
                siblings.filter(|it| it.info.needs.contains(&step.info.id)).map(|it| (*it, true)),
            );
            ahead.push((container, false));
        }
    }
    (redone, reopened)
}
