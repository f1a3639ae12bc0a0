//! The values that cross into a sub-workflow and out of it, and from one round to the next.

use std::sync::Arc;

use aios_plugin_api::Values;

use super::Checker;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::{Input, Output, Task, Text};
use crate::plan::{Plan, RunInputUse, StepId};
use crate::source::Spanned;
use crate::types::{Fit, Schemas, Type};

impl Checker<'_> {
    /// Gives what `[config]` supplies.
    pub(super) fn check_inputs_across(
        &mut self,
        task: &Task,
        body: &Plan,
        path: &Text,
        schemas: &Schemas,
    ) -> Values {
        let mut settings = Values::new();
        for (name, uses) in &body.run_inputs {
            let given = task.inputs.iter().find(|input| *input.name == *name);
            let mut wanted = uses.iter().filter_map(|usage| match usage {
                RunInputUse::Input(id, at) => Some(&body[*id].task.inputs[*at]),
                RunInputUse::Condition(..) => None,
            });
            match (given, self.setting.config.value(name)) {
                (Some(given), _) => {
                    wanted.for_each(|input| self.check_fit(&given.ty, input, schemas))
                }
                (None, Some(value)) => drop(settings.insert(name.clone(), Arc::new(value))),
                (None, None) => {
                    let Some(input) =
                        wanted.find(|input| input.required && input.default.is_none())
                    else {
                        continue;
                    };
                    let problem = Diagnostic::new(
                        Code::MissingField,
                        path.span,
                        format!(
                            "{path} needs the input `{name}`, which {} does not have",
                            task.label()
                        ),
                    );
                    self.report(
                        problem
                            .related(input.name.span, "needed here")
                            .help("declare it under **Entrada:**"),
                    );
                }
            }
        }
        for input in task.inputs.iter().filter(|input| !body.run_inputs.contains_key(&*input.name))
        {
            if let meant @ Some(_) = closest(&input.name, body.run_inputs.keys()) {
                self.report(
                    Diagnostic::new(
                        Code::NotActedOn,
                        input.name.span,
                        format!("{path} has no input `{}`", input.name),
                    )
                    .did_you_mean(meant),
                );
            }
        }
        settings
    }

    /// For each of the task's outputs, the last result of that name.
    pub(super) fn check_outputs_across(
        &mut self,
        task: &Task,
        body: &Plan,
        path: &Text,
        schemas: &Schemas,
    ) -> Vec<(StepId, usize)> {
        let results = || {
            let outputs = body.order.iter().rev().flat_map(|&id| {
                body[id].task.outputs.iter().enumerate().map(move |(at, output)| (id, at, output))
            });
            outputs.filter(|(id, at, _)| body[*id].hands_out(*at))
        };
        let mut find = |wanted: &Output| {
            let Some((id, at, given)) = results().find(|(.., it)| *it.name == *wanted.name) else {
                let problem = Diagnostic::new(
                    Code::UnknownOutput,
                    wanted.name.span,
                    format!("{path} has no result `{}`", wanted.name),
                );
                let meant = closest(&wanted.name, results().map(|(.., it)| it.name.as_str()));
                self.report(
                    problem
                        .help("there, give an output of that name `destino: output`")
                        .did_you_mean(meant),
                );
                return None;
            };
            self.report_misfit(
                &given.ty,
                &wanted.name,
                &wanted.ty,
                wanted.ty.value.clone(),
                schemas,
            );
            Some((id, at))
        };
        task.outputs.iter().filter_map(&mut find).collect()
    }

    /// In the next round, an output takes the place of the input of its name.
    pub(super) fn check_what_is_passed_on(&mut self, task: &Task, schemas: &Schemas) {
        for input in &task.inputs {
            task.output(&input.name)
                .into_iter()
                .for_each(|output| self.check_fit(&output.ty, input, schemas));
        }
    }

    fn check_fit(&mut self, given: &Spanned<Type>, input: &Input, schemas: &Schemas) {
        self.report_misfit(given, &input.name, &input.ty, input.accepted_type(), schemas);
    }

    fn report_misfit(
        &mut self,
        given: &Spanned<Type>,
        name: &Text,
        declared: &Spanned<Type>,
        accepted: Type,
        schemas: &Schemas,
    ) {
        let (code, why) = match given.fit(&accepted, schemas) {
            Fit::Always => return,
            Fit::Never(why) => (Code::TypeMismatch, why),
            Fit::Sometimes(why) => (Code::PossibleMismatch, why),
        };
        let why = if why.is_empty() { why } else { format!(": {why}") };
        let problem = Diagnostic::new(
            code,
            declared.span,
            format!("`{name}` should be `{declared}`, but is given `{given}`{why}"),
        );
        self.report(
            problem.related(given.span, "declared here").help("change one of the two types"),
        );
    }
}
