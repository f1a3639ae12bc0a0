//! One try of a step, or its fallback.

use std::sync::Arc;
use std::time::Duration;

use aios_plugin_api::{Arguments, Failure, Outcome, Request, Values};
use aios_spec::StepId;
use aios_spec::model::{ExecutorKind, Output};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::step_log::StepLog;
use super::{Jobs, Scope, Surroundings};
use crate::machine::Answer;
use crate::stamp::Stamp;
use crate::values::nest;

impl Jobs<'_> {
    pub(super) async fn execute(
        &self,
        id: StepId,
        inputs: &Values,
        executor: ExecutorKind,
        attempt: u32,
    ) -> Answer {
        let mut outcome = self.try_once(id, inputs, executor, attempt).await;
        let Err(failure) = &mut outcome.result else {
            return Answer::Produced { outcome, files: Stamp::default() };
        };
        let no_outputs = Values::new();
        failure
            .message
            .extend(self.roll_back(id, &no_outputs).await.map(|news| format!("\n{news}")));
        Answer::Produced { outcome, files: self.file_values(id, inputs, &no_outputs).await }
    }

    async fn try_once(
        &self,
        id: StepId,
        inputs: &Values,
        executor: ExecutorKind,
        attempt: u32,
    ) -> Outcome {
        let step = &self.plan[id];
        let Some(work) = step.work.clone() else { return not_started("it has nothing to run") };
        if let Err(error) = self.prepare_rollback(id, inputs).await {
            return not_started(format!("cannot prepare its files for a rollback: {error}"));
        }
        let request = Request {
            run_id: self.around.folder.id.clone(),
            step_id: step.task.id.value.clone(),
            task: step.task.name.value.clone(),
            attempt,
            idempotency_key: idempotency_key(
                &self.around.folder.id,
                &step.task.id,
                self.generations.get(id.index()).copied().unwrap_or(0),
            ),
            root: self.around.root.clone(),
            work,
            arguments: Arguments::Inputs(nest(inputs)),
            wants_result: !step.task.outputs.is_empty(),
        };
        let timeout = step.task.error_handling.timeout;
        let mut outcome = supervise(&self.around, executor, request, &self.stop, timeout).await;
        if executor == ExecutorKind::Worker && step.spends_unseen() {
            outcome.cost_usd = None;
        }
        outcome
    }

    pub(super) async fn evaluate_fallback(&self, id: StepId, inputs: &Values) -> Outcome {
        let step = &self.plan[id];
        let Some(code) = &step.fallback else { return not_started("it has no fallback") };
        let value = self.evaluate(id, code, &Scope::new(inputs, &Values::new()), None).await;
        let result =
            value.map(|value| as_outputs(value, &step.task.outputs)).map_err(Failure::permanent);
        Outcome { result, cost_usd: Some(0.0) }
    }
}

pub(crate) fn idempotency_key(run_id: &str, step_id: &str, generation: u32) -> String {
    format!("{run_id}-{}-{generation}", &blake3::hash(step_id.as_bytes()).to_hex()[..16])
}

/// With one output, a fallback may give its bare value.
fn as_outputs(value: Value, outputs: &[Output]) -> Value {
    let [only] = outputs else { return value };
    let is_wrapped =
        value.as_object().is_some_and(|keys| keys.len() == 1 && keys.contains_key(&*only.name));
    if is_wrapped { value } else { [(only.name.value.clone(), value)].into_iter().collect() }
}

fn not_started(why: impl Into<String>) -> Outcome {
    Outcome { result: Err(Failure::permanent(why)), cost_usd: Some(0.0) }
}

/// Runs a request with a log, and stops it at its timeout. It returns only once the work has ended.
pub(super) async fn supervise(
    around: &Arc<Surroundings>,
    executor: ExecutorKind,
    request: Request,
    run_stop: &CancellationToken,
    timeout: Option<Duration>,
) -> Outcome {
    let Some(executor) = around.executors.get(executor) else {
        return not_started(format!("there is no {executor} executor"));
    };
    let stop = if timeout.is_some() { run_stop.child_token() } else { run_stop.clone() };
    let log = Arc::new(StepLog::new(around.clone(), &request.step_id, stop.clone()));
    let mut work = executor.execute(request, log);
    let Some(timeout) = timeout else { return work.await };
    if let Ok(outcome) = tokio::time::timeout(timeout, &mut work).await {
        return outcome;
    }
    stop.cancel();
    let cost_usd = work.await.cost_usd;
    Outcome { result: Err(Failure::transient(format!("it timed out after {timeout:?}"))), cost_usd }
}
