//! One try of a step, or its fallback.

use aios_plugin_api::{Arguments, Failure, Outcome, Request, Values, Work};
use aios_spec::StepId;
use aios_spec::model::Output;
use serde_json::Value;

use super::{Jobs, Scope};
use crate::machine::Answer;
use crate::stamp::{Stamp, short_hash};
use crate::values::nest;

impl Jobs<'_> {
    pub(super) async fn execute(
        &self,
        id: StepId,
        inputs: &Values,
        work: Result<Work, String>,
        attempt: u32,
    ) -> Answer {
        let mut outcome =
            self.try_once(id, inputs, work, attempt).await.unwrap_or_else(not_started);
        let Err(failure) = &mut outcome.result else {
            return Answer::Produced { outcome, files: Stamp::default() };
        };
        let no_outputs = Values::new();
        let news = [self.abandon_contract().await, self.roll_back(id, &no_outputs).await];
        failure.message.extend(news.iter().flatten().map(|news| format!("\n{news}")));
        Answer::Produced { outcome, files: self.file_values(id, inputs, &no_outputs).await }
    }

    async fn try_once(
        &self,
        id: StepId,
        inputs: &Values,
        work: Result<Work, String>,
        attempt: u32,
    ) -> Result<Outcome, String> {
        let (step, mut work) = (&self.plan[id], work?);
        let prepared = self.prepare_rollback(id, inputs).await;
        prepared.map_err(|error| format!("cannot prepare its files for a rollback: {error}"))?;
        self.open_contract(id, &mut work).await?;
        let is_a_models = matches!(work, Work::Prompt(_) | Work::Clone { .. });
        let request = Request {
            run_id: self.around.folder.id.clone(),
            step_id: self.site.name(),
            task: step.task.name.value.clone(),
            attempt,
            idempotency_key: idempotency_key(
                &self.around.folder.id,
                (&self.site.name(), &self.site.scene.given),
                self.generations.of(&self.site),
            ),
            root: self.around.root.clone(),
            work,
            arguments: Arguments::Inputs(nest(inputs)),
            wants_result: !step.task.outputs.is_empty(),
        };
        let timeout = step.task.error_handling.timeout;
        let mut outcome = self.caller(id).supervise(request, timeout, &self.end_waits).await;
        if !is_a_models && step.spends_unseen() {
            outcome.cost_usd = None;
        }
        if is_a_models && let Ok(answer) = &mut outcome.result {
            self.save_drafts(id, answer)
                .map_err(|error| format!("cannot save the files that the model wrote: {error}"))?;
        }
        Ok(outcome)
    }

    pub(super) async fn evaluate_fallback(&self, id: StepId, inputs: &Values) -> Outcome {
        let step = &self.plan[id];
        let Some(code) = &step.fallback else { return not_started("it has no fallback".into()) };
        let value = self.evaluate(id, code, &Scope::new(inputs, &Values::new()), None).await;
        Outcome::free(
            value.map(|value| as_outputs(value, &step.task.outputs)).map_err(Failure::permanent),
        )
    }
}

pub(crate) fn idempotency_key(
    run_id: &str,
    (step_id, given): (&str, &str),
    generation: u32,
) -> String {
    let hash = short_hash(blake3::hash([step_id, given].concat().as_bytes()));
    format!("{run_id}-{}-{generation}", &hash[..16])
}

/// With one output, a fallback may give its bare value.
fn as_outputs(value: Value, outputs: &[Output]) -> Value {
    let [only] = outputs else { return value };
    let is_wrapped =
        value.as_object().is_some_and(|keys| keys.len() == 1 && keys.contains_key(&*only.name));
    if is_wrapped { value } else { [(only.name.value.clone(), value)].into_iter().collect() }
}

fn not_started(why: String) -> Outcome {
    Outcome::free(Err(Failure::permanent(why)))
}
