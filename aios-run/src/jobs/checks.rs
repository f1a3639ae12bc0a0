//! Runs checks, and the other JavaScript of a step.

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::Duration;

use aios_js::{Binding, Compiled, Host, Job, Limits};
use aios_plugin_api::{Arguments, Values, Work};
use aios_spec::StepId;
use aios_spec::model::Phase;
use aios_spec::plan::{Gate, SUBJECT, Test};
use serde_json::Value;

use super::Jobs;
use crate::record::{CheckOutcome, CheckResult, Judge};
use crate::values::nest;

/// For a test program, unless its step has a timeout.
const TEST_TIMEOUT: Duration = Duration::from_secs(60);

/// The values that a step's code can see.
pub(crate) struct Scope<'v> {
    declared_inputs: &'v Values,
    nested_inputs: OnceCell<Values>,
    outputs: &'v Values,
}

impl<'v> Scope<'v> {
    pub fn new(inputs: &'v Values, outputs: &'v Values) -> Scope<'v> {
        Scope { declared_inputs: inputs, nested_inputs: OnceCell::new(), outputs }
    }

    pub fn inputs(&self) -> &Values {
        self.nested_inputs.get_or_init(|| nest(self.declared_inputs))
    }

    pub fn has(&self, name: &str) -> bool {
        self.outputs.contains_key(name) || self.declared_inputs.contains_key(name)
    }

    /// The value that a rule stands on: `Err` if it has none, and so does not apply.
    pub fn subject_of(&self, gate: &Gate) -> Result<Option<&'v Arc<Value>>, ()> {
        let Some(name) = &gate.subject else { return Ok(None) };
        let values = if gate.phase == Phase::Input { self.declared_inputs } else { self.outputs };
        values.get(name).filter(|value| !value.is_null()).map(Some).ok_or(())
    }

    /// `code` under a check's limits, with copies of only what it uses. An output hides an input of
    /// the same name.
    pub fn job(
        &self,
        code: &Compiled,
        extra: Option<(&str, &Arc<Value>)>,
        is_tool: impl Fn(&str) -> bool,
        host: impl Host + 'static,
    ) -> Job {
        let bind = |name: &str| match (
            self.outputs.get(name).or_else(|| self.inputs().get(name)),
            extra,
        ) {
            (_, Some((extra, value))) if extra == name => Binding::Value(value.clone()),
            (Some(value), _) => Binding::Value(value.clone()),
            _ if name == "inputs" => Binding::object(self.inputs()),
            _ if name == "outputs" => Binding::object(self.outputs),
            _ if is_tool(name) => Binding::Tool,
            _ => Binding::Undefined,
        };
        let scope = code.names.iter().map(|name| (name.clone(), bind(name))).collect();
        Job { body: code.body.clone(), scope, limits: Limits::OF_A_CHECK, host: Arc::new(host) }
    }
}

impl Jobs<'_> {
    /// Runs all of a phase's checks, so that one failure does not hide the next.
    pub(super) async fn run_gates(
        &self,
        id: StepId,
        phase: Phase,
        scope: &Scope<'_>,
    ) -> Vec<CheckResult> {
        let mut results = Vec::new();
        for gate in self.plan[id].gates(phase) {
            results.extend(self.run_gate(id, gate, scope).await);
        }
        results
    }

    pub(super) async fn run_gate(
        &self,
        id: StepId,
        gate: &Gate,
        scope: &Scope<'_>,
    ) -> Option<CheckResult> {
        let subject = scope.subject_of(gate).ok()?;
        let verdict = match &gate.test {
            Test::Prose | Test::Manual => None,
            Test::Schema(schema) => subject.map(|value| schema.check(value)),
            Test::Code(code) => Some(
                self.evaluate(id, code, scope, subject.map(|value| (SUBJECT, value)))
                    .await
                    .map(drop),
            ),
            Test::Program(work) => Some(self.run_test_program(id, work, scope).await),
        };
        let (result, why) = match verdict {
            None => (CheckOutcome::Unchecked, None),
            Some(Ok(())) => (CheckOutcome::Passed, None),
            Some(Err(why)) => (CheckOutcome::Failed, Some(why)),
        };
        let message = why.map(|why| gate.explain(why));
        let by = (result != CheckOutcome::Unchecked).then_some(Judge::Code);
        Some(CheckResult {
            phase: gate.phase,
            description: gate.description.clone(),
            result,
            by,
            blocking: gate.blocking,
            message,
        })
    }

    async fn run_test_program(
        &self,
        id: StepId,
        work: &Work,
        scope: &Scope<'_>,
    ) -> Result<(), String> {
        let task = &self.plan[id].task;
        let mut values = scope.inputs().clone();
        values.extend(scope.outputs.clone());
        let timeout = task.error_handling.timeout.unwrap_or(TEST_TIMEOUT);
        self.caller(id)
            .run(&task.name, work.clone(), Arguments::Inputs(values), timeout)
            .await
            .map(drop)
    }

    pub(super) async fn evaluate(
        &self,
        id: StepId,
        code: &Compiled,
        scope: &Scope<'_>,
        extra: Option<(&str, &Arc<Value>)>,
    ) -> Result<Value, String> {
        let is_tool = |name: &str| self.plan[id].task.tools.iter().any(|tool| *tool.name == name);
        let job = scope.job(code, extra, is_tool, self.caller(id));
        aios_js::run(job).await.map_err(|error| error.to_string())
    }
}
