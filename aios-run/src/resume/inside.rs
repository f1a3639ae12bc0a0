//! What still stands inside the containers that a run had not finished.

use std::collections::{HashMap, HashSet};

use aios_spec::{Plan, Step};

use super::past_of;
use crate::error::Error;
use crate::machine::Past;
use crate::naming;
use crate::report::{Report, StepReport};
use crate::stamp::{Change, Contents, Stamp};

/// By each step's id: a hash of what its frame was given, and how far it had come.
pub type Earlier = HashMap<String, (String, Past)>;

/// Refuses to build on a finished step that has changed since. If the same step is what failed for
/// another item, the change is its mend, and there is only a warning.
pub fn earlier(
    plan: &Plan,
    report: &Report,
    containers: &[&Step],
    contents: &Contents,
    warnings: &mut Vec<String>,
) -> Result<Earlier, Error> {
    let container_of = |step: &StepReport| {
        containers.iter().find(|it| naming::is_within(&step.info.id, &it.task.id))
    };
    let inside: Vec<_> =
        report.nested().iter().filter_map(|step| Some((step, container_of(step)?))).collect();
    let definition =
        |step: &StepReport| naming::locate(plan, &step.info.id).map(|(plan, id)| &plan[id]);
    let mut unfinished = HashSet::new();
    let mut finished = Vec::new();
    for (step, container) in inside.iter().filter(|(step, _)| step.info.contains.is_none()) {
        let Some(now) = definition(step) else { continue };
        match step.status.is_finished() {
            true => finished.push((*step, now, container)),
            false => unfinished.extend(
                (step.attempts > 0 || step.error.is_some()).then(|| std::ptr::from_ref(now)),
            ),
        }
    }

    let (mut stamps, mut told, mut refusals) = (HashMap::new(), HashSet::new(), Vec::new());
    for (step, now, container) in finished {
        let key = std::ptr::from_ref(now);
        let changes = stamps
            .entry(key)
            .or_insert_with(|| Stamp::of_definition(now, contents))
            .changes(&step.info.stamp);
        if !changes.is_empty() && told.insert(key) {
            let what =
                format!("Step {} has finished, and {} since", step.info.id, Change::list(&changes));
            match unfinished.contains(&key) {
                true => warnings.push(format!("{what}; the results so far are kept")),
                false => refusals.push(format!(
                    "{what}; resume with `--from {}` to run it again",
                    container.task.id
                )),
            }
        }
    }
    Error::unless_empty(refusals)?;
    Ok(inside
        .into_iter()
        .map(|(step, _)| (step.info.id.clone(), (step.given.clone(), past_of(step))))
        .collect())
}
