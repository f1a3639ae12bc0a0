//! `--target`: some steps, and all that they need.

use crate::model::{Task, Tasks};
use crate::plan::{Plan, StepId};
use crate::source::Sources;
use crate::syntax::fold;

/// A step answers to its id, its task's name and its file's name, in any spelling.
pub fn find(target: &str, plan: &Plan, sources: &Sources) -> Option<StepId> {
    let wanted = fold(target.rsplit('/').next().unwrap_or(target).trim_end_matches(".md"));
    let is_its_file = |task: &Task| {
        task.title.is_none()
            && sources
                .path(task.name.span)
                .file_stem()
                .is_some_and(|it| fold(&it.to_string_lossy()) == wanted)
    };
    let is_its_name = |task: &Task| {
        [fold(&task.name), fold(&task.label())].contains(&wanted) || is_its_file(task)
    };
    let by = |is_it: &dyn Fn(&Task) -> bool| plan.ids().find(|id| is_it(&plan[*id].task));
    by(&|task| *task.id == target || *task.name == target).or_else(|| by(&is_its_name))
}

/// The tasks that the `targets` need, themselves included, and the others.
pub fn divide(tasks: Tasks, plan: &Plan, mut targets: Vec<StepId>) -> (Tasks, Tasks) {
    let mut is_needed = vec![false; plan.steps.len()];
    while let Some(id) = targets.pop() {
        if !std::mem::replace(&mut is_needed[id.index()], true) {
            targets.extend(&plan[id].needs);
        }
    }
    let mut is_needed = is_needed.into_iter();
    tasks.into_iter().partition(|_| is_needed.next() == Some(true))
}
