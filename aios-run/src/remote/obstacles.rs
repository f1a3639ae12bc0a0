//! What needs one disk, and so cannot be spread over machines.

use aios_spec::types::Type;
use aios_spec::{Plan, Step};
use indexmap::IndexSet;

use crate::models::Models;

pub(crate) fn obstacles(plan: &Plan, models: &Models) -> IndexSet<String> {
    let of_step = |step: &Step| {
        let task = &step.task;
        let mut types =
            task.inputs.iter().map(|it| &it.ty).chain(task.outputs.iter().map(|it| &it.ty));
        let why = if task.contract.is_some() {
            "its contract is proved against one disk"
        } else if models.of(step).iter().any(|model| model.starts_with("agent/")) {
            "a coding agent works on one disk"
        } else if types.any(|ty| ty.contains(&Type::Directory)) {
            "a `directory` value does not travel; pass its files, or a string that names a shared folder"
        } else if step.rolls_back() && step.gates.iter().any(|gate| gate.needs_a_judge()) {
            "a rollback cannot wait for a judge there; write its blocking checks as code"
        } else {
            return None;
        };
        Some(format!("{} cannot run on Temporal: {why}", task.label()))
    };
    plan.all_steps().into_iter().filter_map(of_step).collect()
}
