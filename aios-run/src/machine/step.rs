//! One step's way from its inputs to its settlement.
//!
//! ```text
//! admit → look up → judge → execute → verify → judge → publish → settle
//! ```
//!
//! A cache hit or a recording goes straight to `verify`. A failed try waits and executes again. A
//! skip, or the last failure, evaluates the fallback, which is verified like any other result.

use std::sync::Arc;

use aios_plugin_api::{Failure, Outcome, Values};
use aios_spec::StepId;
use aios_spec::model::{ExecutorKind, Phase, Strategy};
use serde_json::Value;

use super::{Admission, Answer, Halt, Job, Machine};
use crate::record::{CheckOutcome, CheckResult, Judge, Record, StepStatus, Supplier};

impl Machine<'_> {
    /// The step has been given a seat, for the first time or after a wait.
    pub(super) fn begin(&mut self, id: StepId) {
        if self.steps[id.index()].began_at.is_some() {
            return self.obtain(id);
        }
        self.steps[id.index()].began_at = Some(self.now);
        match self
            .bind_inputs(id)
            .map(|name| format!("it needs `{name}`, which a skip left absent"))
        {
            Some(reason) => self.skip(id, reason),
            None => self.perform(id, Job::Admit),
        }
    }

    pub(super) fn advance(&mut self, id: StepId, answer: Answer) {
        let step = &mut self.steps[id.index()];
        match answer {
            Answer::Admitted { checks, admission } => {
                step.checks = checks;
                match admission {
                    Admission::Granted => self.obtain(id),
                    Admission::Skipped(condition) => self.skip(id, format!("`{condition}` holds")),
                    Admission::Refused(why) => self.refuse(id, why),
                }
            }
            Answer::Hit { outputs, verdicts } => {
                step.cached_verdicts = verdicts;
                self.recall_verdicts(id, Phase::Pre);
                if self.needs_a_judge(id, Phase::Pre) {
                    return self.judge(id, Phase::Pre);
                }
                self.verify(id, Supplier::Cache, outputs);
            }
            Answer::Miss { stamp, reason } => {
                (step.cache_stamp, step.cache_miss) = (Some(stamp), Some(reason));
                step.course.supplier = Supplier::Executor;
                self.obtain(id);
            }
            Answer::Produced { outcome, files } => {
                step.files = files;
                self.produced(id, outcome);
            }
            // A check that was cut short has no verdict, even one that does not block.
            Answer::Verified { checks, .. }
                if self.halt == Some(Halt::Interrupt)
                    && checks.iter().any(|check| check.result == CheckOutcome::Failed) =>
            {
                self.cancel(id)
            }
            Answer::Verified { checks, outputs, files } => {
                step.files = files;
                step.checks.extend(checks);
                match outputs {
                    Ok(outputs) => self.verified(id, outputs),
                    Err(why) => self.rejected(id, Failure::transient(why)),
                }
            }
            Answer::Judged(verdicts) => self.heard(id, verdicts),
            Answer::Framed(question) => self.framed(id, question),
            Answer::Reviewed(standing) => self.reviewed(id, standing),
            Answer::Published(Ok(())) => self.succeed(id),
            Answer::Published(Err(why)) => self.fail(id, why),
            // Criteria that were cut short have no verdict.
            Answer::Accepted(_) if self.halt.is_some() => {}
            Answer::Accepted(checks) => {
                step.checks = checks;
                self.judge(id, Phase::Acceptance);
            }
            Answer::Weighed(holds) => self.weighed(id, holds),
            Answer::Woke if step.hearing.is_some() => self.ask_model(id),
            Answer::Woke => self.enqueue(id),
            Answer::Undone(why) if step.is_finished() => {
                self.advance(id, Answer::Accepted(vec![CheckResult::undone(why)]))
            }
            Answer::Undone(why) => {
                step.inside = None;
                self.set_aside(id, why, ["no worker could do it", "could not be done"]);
            }
        }
    }

    /// Gets the outputs of a step that its code checks have admitted, by the cheapest way.
    fn obtain(&mut self, id: StepId) {
        let (planned, step) = (self.planned(id), &self.steps[id.index()]);
        // A person is asked every time.
        let may_be_cached = planned.task.performance.cacheable
            && planned.executor() != ExecutorKind::Humano
            && planned.task.contract.is_none()
            && planned.nest.is_none()
            && step.cache_stamp.is_none()
            && step.course.supplier == Supplier::Executor;
        if let Some(outputs) = self.settings.recorded.get(&id) {
            self.verify(id, Supplier::Recording, outputs.clone());
        } else if may_be_cached {
            self.look_up(id, self.settings.refresh_cache || step.must_be_fresh);
        } else if self.needs_a_judge(id, Phase::Pre) {
            self.judge(id, Phase::Pre);
        } else {
            self.execute(id);
        }
    }

    pub(super) fn look_up(&mut self, id: StepId, refresh: bool) {
        let model = self.settings.models.of(self.planned(id)).first().cloned();
        self.perform(id, Job::LookUp { refresh, model });
    }

    /// A pre-condition has failed, which no retry or fallback mends.
    pub(super) fn refuse(&mut self, id: StepId, why: String) {
        match self.planned(id).task.error_handling.strategy {
            Strategy::Skip => self.skip_failure(id, why),
            _ => self.fail(id, why),
        }
    }

    /// The executor of the try in hand, or of the next one.
    pub(super) fn executor(&self, id: StepId) -> ExecutorKind {
        let is_second = self.steps[id.index()].course.supplier == Supplier::SecondExecutor;
        self.planned(id)
            .second_executor()
            .filter(|_| is_second)
            .unwrap_or(self.planned(id).executor())
    }

    fn execute(&mut self, id: StepId) {
        if self.halt == Some(Halt::Interrupt) {
            return self.cancel(id);
        }
        let executor = self.executor(id);
        let step = &mut self.steps[id.index()];
        step.course.tries += 1;
        step.checks.retain(|check| check.phase != Phase::Post);
        let (attempt, cache_miss) = (step.course.tries, step.cache_miss.take());
        let corrections = step.corrections.clone();
        let position = step.course.model;
        let model = self.settings.models.of(self.planned(id)).get(position);
        let may_ask = match &self.planned(id).rulebook {
            Some(rulebook) if executor == ExecutorKind::Clone => rulebook.may_ask_the_model(),
            _ => executor == ExecutorKind::Agente,
        };
        let model = model.filter(|_| may_ask).cloned();
        let at_ms = Some(self.now.as_millis() as u64);
        self.record(Record::Started { step: id, attempt, cache_miss, model: model.clone(), at_ms });
        match executor {
            ExecutorKind::Humano => {
                let draft = self.draft(id, None);
                return self.ask_person(id, draft);
            }
            ExecutorKind::Worker if let Some(nest) = &self.planned(id).nest => {
                return self.go_inside(id, nest);
            }
            ExecutorKind::Worker => {}
            ExecutorKind::Agente | ExecutorKind::Clone => self.step_away(id),
        }
        self.perform(id, Job::Execute { executor, attempt, model, corrections });
    }

    pub(super) fn produced(&mut self, id: StepId, Outcome { result, cost_usd }: Outcome) {
        let is_a_models = self.executor(id).uses_a_model();
        let step = &mut self.steps[id.index()];
        step.cost_usd = cost_usd;
        step.answer = result.as_ref().ok().filter(|_| is_a_models).map(Value::to_string);
        match result {
            Ok(value) => self.verify(id, self.steps[id.index()].course.supplier, value),
            Err(failure) => self.rejected(id, failure),
        }
    }

    pub(super) fn verify(&mut self, id: StepId, supplier: Supplier, value: Value) {
        self.steps[id.index()].course.supplier = supplier;
        self.perform(id, Job::Verify { value, was_executed: supplier.executes() });
    }

    fn verified(&mut self, id: StepId, outputs: Values) {
        self.steps[id.index()].outputs = outputs;
        if self.steps[id.index()].course.supplier == Supplier::Cache {
            self.recall_verdicts(id, Phase::Post);
        }
        self.judge(id, Phase::Post);
    }

    pub(super) fn skip_failure(&mut self, id: StepId, error: String) {
        if self.halt == Some(Halt::Interrupt) {
            return self.cancel(id);
        }
        self.steps[id.index()].course.error = Some(error);
        self.skip(id, "it failed, and its strategy is `skip`".into());
    }

    fn skip(&mut self, id: StepId, reason: String) {
        let schemas = &self.frame(id).plan.schemas;
        let (planned, step) = (self.planned(id), &mut self.steps[id.index()]);
        step.course.reason = Some(reason);
        step.skip_began_at.get_or_insert(id);
        let is_lacking = |name: &String| {
            let mut required =
                planned.task.inputs.iter().filter(|it| it.required && it.root() == name);
            required.any(|input| !step.inputs.contains_key(&*input.name))
        };
        if planned.fallback.as_ref().is_some_and(|fallback| !fallback.names.iter().any(is_lacking))
        {
            return self.use_fallback(id, Supplier::FallbackAfterSkip);
        }
        let nullable = planned.task.outputs.iter().filter(|it| it.ty.accepts_null(schemas));
        step.outputs =
            nullable.map(|output| (output.name.value.clone(), Arc::new(Value::Null))).collect();
        self.settle(id, StepStatus::Skipped);
    }

    pub(super) fn use_fallback(&mut self, id: StepId, supplier: Supplier) {
        let step = &mut self.steps[id.index()];
        step.checks.retain(|check| check.phase != Phase::Post);
        step.course.supplier = supplier;
        self.perform(id, Job::EvaluateFallback);
    }

    pub(super) fn publish(&mut self, id: StepId) {
        let (planned, step) = (self.planned(id), &mut self.steps[id.index()]);
        // Its entry would be judged, and paid for, again at every hit.
        let is_unjudged = |it: &CheckResult| it.blocking && it.by.is_none();
        let awaits_the_model =
            planned.executor().uses_a_model() && step.checks.iter().any(is_unjudged);
        let stamp = step
            .cache_stamp
            .take()
            .filter(|_| step.course.status() == StepStatus::Succeeded && !awaits_the_model);
        if stamp.is_none() && planned.output_files().next().is_none() {
            return self.succeed(id);
        }
        let verdicts = step.checks.iter().filter(|check| check.by == Some(Judge::Model)).cloned();
        let job =
            Job::Publish { outputs: step.outputs.clone(), stamp, verdicts: verdicts.collect() };
        self.perform(id, job);
    }

    fn succeed(&mut self, id: StepId) {
        self.settle(id, self.steps[id.index()].course.status());
    }

    /// What fails while it is being stopped has not been given its chance.
    pub(super) fn fail(&mut self, id: StepId, error: String) {
        self.steps[id.index()].course.error = Some(error);
        match self.halt {
            Some(Halt::Interrupt) => self.cancel(id),
            _ => self.settle(id, StepStatus::Failed),
        }
    }

    pub(super) fn cancel(&mut self, id: StepId) {
        let (step, plan) = (&mut self.steps[id.index()], self.frames[0].plan);
        step.course.reason = Some(match self.halt {
            Some(Halt::Failure(failed)) => format!("{} failed", plan[failed].task.label()),
            _ => {
                step.course.error = None;
                step.checks.clear();
                "the run was interrupted".into()
            }
        });
        self.settle(id, StepStatus::Cancelled);
    }
}
