//! Warns where a skip could leave the run without one of its results.

use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Destination, Output, Strategy};
use crate::plan::{Plan, Source, StepId};

pub fn check(plan: &Plan, diagnostics: &mut Vec<Diagnostic>) {
    // For each step that may be skipped, the step whose own skip would begin it.
    let mut causes: Vec<Option<StepId>> = vec![None; plan.steps.len()];
    let may_be_absent = |id: StepId, output: &Output| {
        plan[id].fallback.is_none() && !output.ty.accepts_null(&plan.schemas)
    };
    for &id in &plan.order {
        let step = &plan[id];
        let skips = !step.skips.is_empty() || step.task.error_handling.strategy == Strategy::Skip;
        let mut feeds = step.feeds.iter().zip(&step.task.inputs);
        let inherited = feeds.find_map(|(feed, input)| match feed.source {
            Source::Output(from, at) if input.required && feed.default.is_none() => {
                causes[from.index()].filter(|_| may_be_absent(from, &plan[from].task.outputs[at]))
            }
            _ => None,
        });
        causes[id.index()] = inherited.or(skips.then_some(id));
        let Some(cause) = causes[id.index()] else { continue };

        let is_result =
            |output: &&Output| output.destinations.iter().any(|to| **to == Destination::Output);
        for output in step.task.outputs.iter().filter(is_result).filter(|it| may_be_absent(id, it))
        {
            let cause = plan[cause].task.label();
            let message =
                format!("if {cause} is skipped, the run fails for want of `{}`", output.name);
            let help =
                format!("give {cause} a `fallback`, or make this type `{} | null`", output.ty);
            diagnostics
                .push(Diagnostic::new(Code::MayBeAbsent, output.name.span, message).help(help));
        }
    }
}
