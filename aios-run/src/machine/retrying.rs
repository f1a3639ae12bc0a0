//! What follows a failure: another try, another model, another executor, or the fallback.

use std::time::Duration;

use aios_plugin_api::{Cause, Correction, Failure};
use aios_spec::StepId;
use aios_spec::model::{Backoff, ExecutorKind, Retry, Strategy};

use super::{Halt, Job, Machine};
use crate::record::{Record, StepStatus, Supplier};

/// For a model that is busy or out of reach, where the step does not say otherwise.
pub const PATIENCE: Retry = Retry {
    max_attempts: 3,
    backoff: Backoff::Exponential,
    delay: Duration::from_millis(500),
    longest_delay: Duration::MAX,
};

impl Machine<'_> {
    /// The supplier gave nothing, or nothing that passed.
    pub(super) fn rejected(&mut self, id: StepId, failure: Failure) {
        let course = &mut self.steps[id.index()].course;
        match course.supplier {
            _ if failure.cause == Cause::Withheld => self.withhold(id, failure.message),
            // Only a miss brings the stamp under which the new result is stored.
            Supplier::Cache => self.look_up(id, true),
            Supplier::Recording => {
                self.fail(id, format!("its recorded outputs do not pass: {}", failure.message))
            }
            Supplier::Executor | Supplier::SecondExecutor => self.try_failed(id, failure),
            Supplier::FallbackAfterFailure | Supplier::FallbackAfterSkip => {
                let before = course.error.take().map(|error| error + "\n").unwrap_or_default();
                self.fail(id, format!("{before}the fallback failed: {}", failure.message));
            }
        }
    }

    fn try_failed(&mut self, id: StepId, failure: Failure) {
        // A verdict that a check refuses stands. Asking again would be shopping for a better one.
        let gives_a_verdict =
            self.planned(id).rulebook.as_ref().is_some_and(|it| it.produces.is_empty());
        let is_final = gives_a_verdict
            && self.executor(id) == ExecutorKind::Clone
            && self.steps[id.index()].answer.is_some();
        let again = self.wait_before_retry(id, &failure.cause).filter(|_| !is_final);
        let next_model = self.steps[id.index()].course.model + 1;
        let has_next_model = !is_final
            && self.executor(id).uses_a_model()
            && next_model < self.settings.models.of(self.planned(id)).len();
        let may_retry = again.is_some() || has_next_model;
        let wait = (may_retry && self.halt.is_none()).then(|| again.unwrap_or_default());

        let (planned, step) = (self.planned(id), &mut self.steps[id.index()]);
        let Failure { message: error, cause } = failure;
        let answer =
            if let Cause::BadAnswer(answer) = cause { Some(answer) } else { step.answer.take() };
        step.corrections
            .extend(answer.map(|answer| Correction { answer, objection: error.clone() }));
        step.course.error = Some(error.clone());
        if again.is_none() {
            step.course.tries_of_others = step.course.tries;
            step.course.model += usize::from(has_next_model);
            step.corrections.clear();
        }
        let has_second =
            step.course.supplier == Supplier::Executor && planned.second_executor().is_some();
        let cost_usd = step.cost_usd.replace(0.0);
        let retry_in_ms = wait.map(|wait| wait.as_millis().try_into().unwrap_or(u64::MAX));
        self.record(Record::TryFailed { step: id, error: error.clone(), cost_usd, retry_in_ms });

        match (wait, planned.task.error_handling.strategy) {
            (Some(wait), _) => {
                self.take_seat(id, None);
                self.perform(id, Job::Wait(wait));
            }
            _ if may_retry || self.halt == Some(Halt::Interrupt) => self.cancel(id),
            _ if has_second => {
                self.steps[id.index()].course.supplier = Supplier::SecondExecutor;
                self.enqueue(id);
            }
            (_, Strategy::Fallback) if planned.fallback.is_some() => {
                self.use_fallback(id, Supplier::FallbackAfterFailure);
            }
            (_, Strategy::Skip) => self.skip_failure(id, error),
            _ => self.settle(id, StepStatus::Failed),
        }
    }

    /// `None` if this executor, with this model, has had its tries.
    fn wait_before_retry(&self, id: StepId, cause: &Cause) -> Option<Duration> {
        let handling = &self.planned(id).task.error_handling;
        let course = &self.steps[id.index()].course;
        let tries = course.tries - course.tries_of_others;
        let is_first_choice = course.supplier == Supplier::Executor;
        let own = if is_first_choice { handling.retry } else { Retry::default() };
        let (limit, wait) = match cause {
            Cause::Permanent | Cause::Withheld => return None,
            Cause::Unavailable { retry_after } => {
                let limit = if is_first_choice && handling.limits_tries { own } else { PATIENCE };
                let pace = if own.delay.is_zero() { PATIENCE } else { own };
                (limit, pace.wait_after(tries).max(retry_after.unwrap_or_default()))
            }
            // A person has no need to cool down.
            _ if self.executor(id) == ExecutorKind::Humano => (own, Duration::ZERO),
            _ => (own, own.wait_after(tries)),
        };
        (tries < limit.max_attempts).then_some(wait)
    }

    /// A call was not made, as the run has halted or spent its budget.
    pub(super) fn withhold(&mut self, id: StepId, why: String) {
        self.set_aside(id, why, ["the budget stopped it", "was stopped by the budget"]);
    }

    /// It is no failure of the step's, so no retry or fallback may hide it, and a resume still has
    /// its answers. `why` is for the run, `reason` for the step, and `state` for its dependents.
    pub(super) fn set_aside(&mut self, id: StepId, why: String, [reason, state]: [&str; 2]) {
        if self.halt.is_some() {
            return self.cancel(id);
        }
        self.ending.withheld = Some(why);
        self.steps[id.index()].course.reason = Some(reason.into());
        self.settle(id, StepStatus::Cancelled);
        self.block_dependents(id, state);
    }
}
