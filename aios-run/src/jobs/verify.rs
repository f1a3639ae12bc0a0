//! Whether what a step produced may be handed on.

use std::sync::Arc;

use aios_plugin_api::Values;
use aios_spec::model::Phase;
use aios_spec::plan::Described;
use aios_spec::types::{Type, describe};
use aios_spec::{StepId, closest};
use serde_json::Value;

use super::{Jobs, Scope};
use crate::machine::Answer;
use crate::record::CheckResult;
use crate::values::to_object;

impl Jobs<'_> {
    pub(super) async fn verify(
        &self,
        id: StepId,
        inputs: &Values,
        value: Value,
        was_executed: bool,
    ) -> Answer {
        let (outputs, mut problems) = self.typed_outputs(id, value);
        if was_executed && self.plan[id].wording.is_some() {
            problems.extend(self.paths_that_stray(id, inputs, &outputs));
        }
        let mut checks =
            self.verify_contract(id).await.map_err(|why| problems.push(why)).unwrap_or_default();
        // Outputs of the wrong type would have failed any post-condition.
        let mut must_roll_back = !problems.is_empty();
        let contract_rolls_back =
            self.plan[id].task.contract.as_ref().is_some_and(|it| it.rolls_back);
        if problems.is_empty() {
            let scope = Scope::new(inputs, &outputs);
            for gate in self.plan[id].gates(Phase::Post) {
                let result = self.run_gate(id, gate, &scope).await;
                must_roll_back |= gate.rollback && result.as_ref().is_some_and(CheckResult::blocks);
                checks.extend(result);
            }
        }
        problems.extend(CheckResult::objections(&checks));
        must_roll_back |= contract_rolls_back && !problems.is_empty();
        if must_roll_back && was_executed {
            problems.extend(self.roll_back(id, &outputs).await);
        }
        Answer::Verified {
            checks,
            files: self.file_values(id, inputs, &outputs).await,
            outputs: if problems.is_empty() { Ok(outputs) } else { Err(problems.join("\n")) },
        }
    }

    /// A model could otherwise be talked into handing on any file of this machine.
    fn paths_that_stray(&self, id: StepId, inputs: &Values, outputs: &Values) -> Vec<String> {
        let (given, mut paths) = (self.input_paths(id, inputs), self.output_paths(id, outputs));
        paths.retain(|path| {
            !self.around.is_open_to_models(path) && !given.contains(path) && !self.is_a_draft(path)
        });
        paths
            .iter()
            .map(|path| format!("{} is hidden, or outside the project", path.display()))
            .collect()
    }

    /// Keeps only the declared outputs, and says what is wrong with them.
    fn typed_outputs(&self, id: StepId, value: Value) -> (Values, Vec<String>) {
        let step = &self.plan[id];
        let declared = &step.task.outputs;
        let mut given = match value {
            _ if declared.is_empty() => serde_json::Map::new(),
            Value::Object(given) => given,
            other => {
                let names = declared
                    .iter()
                    .map(|output| output.name.as_str())
                    .collect::<Vec<_>>()
                    .join(", ");
                let problem = format!(
                    "it should give an object of its outputs, {{ {names} }}, but gave {}",
                    describe(&other)
                );
                return (Values::new(), vec![problem]);
            }
        };
        let (mut outputs, mut problems) = (Values::with_capacity(declared.len()), Vec::new());
        for output in declared {
            let name = output.name.as_str();
            let is_nullable = || output.ty.members().contains(&Type::Null);
            let Some(value) =
                given.swap_remove(name).or_else(|| is_nullable().then_some(Value::Null))
            else {
                let stray =
                    closest(name, given.keys()).map(|key| format!("; is `{key}` meant for it?"));
                problems
                    .push(format!("the output `{name}` is missing{}", stray.unwrap_or_default()));
                continue;
            };
            let checked = output
                .ty
                .check(&value, &self.plan.schemas, &mut |path, kind| self.exists(path, kind));
            problems.extend(checked.err().map(|why| format!("the output `{name}` {why}")));
            outputs.insert(name.to_owned(), Arc::new(value));
        }
        if problems.is_empty() {
            problems.extend(step.schemas.iter().filter_map(|(described, schema)| {
                let why = match described {
                    Described::Inputs => None,
                    Described::Outputs => schema.check(&to_object(&outputs)).err(),
                    Described::SoleOutput => schema.check(outputs.first()?.1).err(),
                };
                Some(format!("the outputs do not match {}: {}", schema.files[0].display(), why?))
            }));
        }
        (outputs, problems)
    }
}
