//! Types along the edges, defaults against their types, and the list of run inputs.

use std::sync::Arc;

use serde_json::Value;

use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::{Input, Text};
use crate::plan::{Feed, Plan, RunInputUse, Source, StepId};
use crate::source::Spanned;
use crate::syntax::Scalar;
use crate::types::{Fit, Schemas, Type};

pub fn check_types(plan: &mut Plan, diagnostics: &mut Vec<Diagnostic>) {
    for id in plan.ids() {
        for at in 0..plan[id].feeds.len() {
            let input = &plan[id].task.inputs[at];
            diagnostics.extend(check_feed(plan, input, &plan[id].feeds[at]));
            let default = input.default.as_ref().and_then(|written| {
                read_default(written, input, &plan.schemas)
                    .map_err(|problem| diagnostics.push(problem))
                    .ok()?
            });
            if plan[id].feeds[at].source == Source::Run {
                diagnostics.extend(add_run_input(plan, id, at));
            }
            plan.steps[id.index()].feeds[at].default = default.map(Arc::new);
        }
    }
    for id in plan.ids() {
        for (name, ty) in plan.steps[id.index()].flags() {
            plan.run_inputs.entry(name).or_default().push(RunInputUse::Condition(id, ty));
        }
    }
}

/// Steps that share a run input must be able to agree on its value.
fn add_run_input(plan: &mut Plan, id: StepId, at: usize) -> Option<Diagnostic> {
    let input = &plan.steps[id.index()].task.inputs[at];
    let uses = plan.run_inputs.entry(input.name.value.clone()).or_default();
    uses.push(RunInputUse::Input(id, at));
    let RunInputUse::Input(first, position) = uses[0] else { return None };
    let first = &plan.steps[first.index()].task.inputs[position].ty;
    let never = |one: &Type, other: &Type| matches!(one.fit(other, &plan.schemas), Fit::Never(_));
    let both_objects = [&**first, &*input.ty].iter().all(|ty| matches!(ty, Type::Object { .. }));
    (!both_objects && never(first, &input.ty) && never(&input.ty, first)).then(|| {
        let message =
            format!("the run input `{}` cannot be both `{first}` and `{}`", input.name, input.ty);
        // Tasks in files of their own may never be run together.
        let code = if first.span.is_in_same_file(input.ty.span) {
            Code::TypeMismatch
        } else {
            Code::PossibleMismatch
        };
        Diagnostic::new(code, input.ty.span, message)
            .related(first.span, "first declared here")
            .help("give them one type, or different names")
    })
}

fn check_feed(plan: &Plan, input: &Input, feed: &Feed) -> Option<Diagnostic> {
    let (producer, declared) = match &feed.source {
        Source::Output(step, at) => (step, &plan[*step].task.outputs[*at].ty),
        Source::Input(step, at) => (step, &plan[*step].task.inputs[*at].ty),
        Source::WholeState(_) => return check_whole_state(plan, input),
        Source::Run | Source::Unresolved => return None,
    };
    if feed.path.is_empty() && **declared == *input.ty {
        return None;
    }
    let producer = plan[*producer].task.label();
    let mut given = declared.value.clone();
    for key in &feed.path {
        let Some(part) = given.part(key, &plan.schemas) else {
            let problem = Diagnostic::new(
                Code::UnknownOutput,
                input.name.span,
                format!("`{given}` has no part `{key}`"),
            );
            let meant = closest(key, given.keys(&plan.schemas));
            return Some(
                problem
                    .related(declared.span, "declared here")
                    .help("add it to that type")
                    .did_you_mean(meant),
            );
        };
        given = part;
    }
    let (code, why, help) = match given.fit(&input.accepted_type(), &plan.schemas) {
        Fit::Always => return None,
        Fit::Never(why) => (Code::TypeMismatch, why, "change one of the two types"),
        Fit::Sometimes(why) => {
            (Code::PossibleMismatch, why, "a value that does not fit will fail this step")
        }
    };
    let why = if why.is_empty() { why } else { format!(": {why}") };
    let message =
        format!("`{}` should be `{}`, but {producer} gives `{given}`{why}", input.name, input.ty);
    Some(
        Diagnostic::new(code, input.ty.span, message)
            .related(declared.span, "declared here")
            .help(help),
    )
}

fn check_whole_state(plan: &Plan, input: &Input) -> Option<Diagnostic> {
    let is_optional = !input.required || input.default.is_some();
    if is_optional || !matches!(Type::OBJECT.fit(&input.ty, &plan.schemas), Fit::Never(_)) {
        return None;
    }
    let written =
        plan.steps.iter().flat_map(|step| &step.task.outputs).filter(|it| it.is_in_state());
    let message = format!("no earlier step puts `{}` in the state", input.name);
    let meant = closest(
        &input.name,
        written.map(|output| output.name.as_str()).filter(|it| *it != *input.name),
    );
    let problem = Diagnostic::new(Code::UnknownOutput, input.name.span, message);
    Some(problem.help("set `persistido: true` on an output of that name").did_you_mean(meant))
}

/// `padrão: null` on a type without null says that there is no default.
fn read_default(
    written: &Text,
    input: &Input,
    schemas: &Schemas,
) -> Result<Option<Value>, Diagnostic> {
    let Spanned { value: ty, span: ty_span } = &input.ty;
    let value = match Scalar::new(written, written.span).quoted() {
        Some(inside) => crate::data::yaml(written).unwrap_or_else(|_| inside.raw.into()),
        None if written.value == "null" => Value::Null,
        None => ty.read(written, schemas),
    };
    match ty.check(&value, schemas, &mut |_, _| true) {
        Ok(()) => Ok(Some(value)),
        Err(_) if value.is_null() => Ok(None),
        Err(why) => Err(Diagnostic::new(
            Code::TypeMismatch,
            written.span,
            format!("the default of `{}` {why}", input.name),
        )
        .related(*ty_span, "declared here")
        .help("change the default, or the type")),
    }
}
