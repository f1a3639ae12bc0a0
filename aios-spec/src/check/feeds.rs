//! Finds where each input comes from. `state` has a pass of its own.

use std::collections::HashMap;

use super::links::Directory;
use super::value_names::Names;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::{Destination, Input, Origin, StepRef, Task};
use crate::plan::{Feed, Plan, Source, Step, StepId};
use crate::syntax::fold;

pub fn connect(plan: &mut Plan, directory: &Directory, diagnostics: &mut Vec<Diagnostic>) {
    let senders = senders_to_inputs_without_origin(plan, directory);
    for id in plan.ids() {
        let feed = |input: &Input| {
            let producer = match input.origin.as_deref() {
                Some(Origin::Step(reference)) => match directory.find(reference) {
                    None if !directory.is_lone_task && !matches!(reference, StepRef::Words(_)) => {
                        return Feed { source: Source::Unresolved, ..Feed::default() };
                    }
                    found => found,
                },
                None => senders.get(&(id, input.root().to_owned())).copied(),
                Some(_) => None,
            };
            let Some(producer) = producer else { return Feed::default() };
            taken_from(producer, plan, directory, input).unwrap_or_else(|| {
                if let Some((at, problem)) =
                    renamed(&plan[producer].task, input).filter(|_| directory.is_folder)
                {
                    diagnostics.push(problem);
                    return Feed { source: Source::Output(producer, at), ..Feed::default() };
                }
                diagnostics.push(unknown_output(&plan[producer].task, input));
                Feed { source: Source::Unresolved, ..Feed::default() }
            })
        };
        plan.steps[id.index()].feeds = plan[id].task.inputs.iter().map(feed).collect();
    }
}

/// The keys that lead from a value called `whole` to the part that `wanted` names.
pub fn path_within(whole: &str, wanted: &str) -> Option<Vec<String>> {
    match wanted.strip_prefix(whole)? {
        "" => Some(Vec::new()),
        rest => Some(rest.strip_prefix('.')?.split('.').map(String::from).collect()),
    }
}

/// The producer's output of that name, or else its input of that name.
fn taken_from(id: StepId, plan: &Plan, directory: &Directory, input: &Input) -> Option<Feed> {
    let ends = input.name.match_indices('.').map(|(at, _)| at).chain([input.name.len()]);
    let first = |names, source: fn(StepId, usize) -> Source| {
        let wholes = ends.clone().map(|end| &input.name[..end]);
        let found =
            wholes.filter_map(|it| Some((directory.values.position(plan, id, names, it)?, it)));
        let (at, whole) = found.min()?;
        Some(Feed { source: source(id, at), path: path_within(whole, &input.name)?, default: None })
    };
    first(Names::Outputs, Source::Output).or_else(|| first(Names::Inputs, Source::Input))
}

/// Across files, an input may take the output that is spelt otherwise, or the only one.
fn renamed(producer: &Task, input: &Input) -> Option<(usize, Diagnostic)> {
    let respelt =
        producer.outputs.iter().position(|output| fold(&output.name) == fold(&input.name));
    let at = respelt.or((producer.outputs.len() == 1).then_some(0))?;
    let message = format!(
        "{} has no output `{}`, so this takes its `{}`",
        producer.label(),
        input.name,
        producer.outputs[at].name
    );
    Some((
        at,
        Diagnostic::new(Code::RenamedValue, input.name.span, message).help("give the two one name"),
    ))
}

fn senders_to_inputs_without_origin(
    plan: &Plan,
    directory: &Directory,
) -> HashMap<(StepId, String), StepId> {
    let lacks_one = |step: &Step| step.task.inputs.iter().any(|input| input.origin.is_none());
    let lacks_an_origin: Vec<_> = plan.steps.iter().map(lacks_one).collect();
    let mut senders = HashMap::new();
    for id in plan.ids() {
        for output in &plan[id].task.outputs {
            for destination in &output.destinations {
                if let Destination::Step(reference) = &**destination
                    && let Some(target) = directory.find(reference)
                    && lacks_an_origin[target.index()]
                {
                    senders.insert((target, output.name.value.clone()), id);
                }
            }
        }
    }
    senders
}

fn unknown_output(producer: &Task, input: &Input) -> Diagnostic {
    let names: Vec<_> = producer.outputs.iter().map(|output| output.name.as_str()).collect();
    let help = match names.as_slice() {
        [] => format!("declare it under **Saída:** in {}", producer.label()),
        _ => format!(
            "an input takes the output of the same name; there it has `{}`",
            names.join("`, `")
        ),
    };
    let message = format!("{} has no output `{}`", producer.label(), input.root());
    Diagnostic::new(Code::UnknownOutput, input.name.span, message)
        .help(help)
        .did_you_mean(closest(input.root(), names))
}

pub(super) fn mark_lenders(plan: &mut Plan) {
    let feeds = plan.steps.iter().flat_map(|step| &step.feeds);
    let lenders: Vec<_> = feeds
        .filter_map(|feed| if let Source::Input(from, _) = feed.source { Some(from) } else { None })
        .collect();
    lenders.into_iter().for_each(|id| plan.steps[id.index()].lends_inputs = true);
}
