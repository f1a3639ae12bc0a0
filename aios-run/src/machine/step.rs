//! One step's way from its inputs to its settlement.
//!
//! ```text
//! admit → look up → execute → verify → publish → settle
//! ```
//!
//! A cache hit goes straight to `verify`. A failed try waits and executes again. A skip, or the
//! last failure, evaluates the fallback, which is verified like any other result.

use std::sync::Arc;
use std::time::Duration;

use aios_plugin_api::{Failure, Outcome, Values};
use aios_spec::model::{ExecutorKind, Phase, Strategy};
use aios_spec::{Step, StepId};
use serde_json::Value;

use super::{Admission, Answer, Halt, Job, Machine, Past};
use crate::record::{CheckOutcome, CheckResult, Record, StepStatus};
use crate::stamp::Stamp;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Pending,
    Ready,
    Admitting,
    BackingOff,
    /// Getting, verifying or publishing outputs from this supplier.
    Working(Supplier),
    Settled(StepStatus),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Supplier {
    Cache,
    Executor,
    SecondExecutor,
    FallbackAfterFailure,
    FallbackAfterSkip,
}

#[derive(Default)]
pub struct Progress {
    pub state: State,
    /// Matches only the ticket of the job in hand.
    pub serial: u32,
    pub slots: usize,
    pub unmet_needs: usize,
    pub readers_left: usize,
    pub began_at: Option<Duration>,
    pub inputs: Arc<Values>,
    pub outputs: Values,
    pub checks: Vec<CheckResult>,
    pub files: Stamp,
    /// Of the try in hand.
    pub cost_usd: Option<f64>,
    pub error: Option<String>,
    pub reason: Option<String>,
    /// For a skipped step, the first skip in the chain that led to it.
    pub skip_began_at: Option<StepId>,
    pub is_accepted: bool,
    tries: u32,
    must_be_fresh: bool,
    cache_stamp: Option<Stamp>,
}

impl Progress {
    pub fn new(step: &Step, past: Past) -> Progress {
        let new = Progress {
            unmet_needs: step.needs.len(),
            readers_left: step.dependents.len(),
            cost_usd: Some(0.0),
            ..Progress::default()
        };
        match past {
            Past::Nothing => new,
            Past::Discarded => Progress { must_be_fresh: true, ..new },
            Past::Tried(tries) => Progress { tries, must_be_fresh: true, ..new },
            Past::Finished { was_skipped, outputs, is_accepted } => {
                let status = if was_skipped { StepStatus::Skipped } else { StepStatus::Succeeded };
                Progress { state: State::Settled(status), outputs, is_accepted, ..new }
            }
        }
    }
}

impl Machine<'_> {
    /// The step has been given its slots, for the first time or after a wait.
    pub(super) fn begin(&mut self, id: StepId) {
        if self.steps[id.index()].began_at.is_some() {
            return self.execute(id, Supplier::Executor, None);
        }
        self.steps[id.index()].began_at = Some(self.now);
        match self
            .bind_inputs(id)
            .map(|name| format!("it needs `{name}`, which a skip left absent"))
        {
            Some(reason) => self.skip(id, reason),
            None => self.work(id, State::Admitting, Job::Admit),
        }
    }

    pub(super) fn advance(&mut self, id: StepId, answer: Answer) {
        let step = &mut self.steps[id.index()];
        match (step.state, answer) {
            (State::Admitting, Answer::Admitted { checks, admission }) => {
                step.checks = checks;
                self.admitted(id, admission);
            }
            (State::Working(_), Answer::Hit(value)) => {
                self.perform(id, Job::Verify { value, was_executed: false });
            }
            (State::Working(_), Answer::Miss { stamp, reason }) => {
                step.cache_stamp = Some(stamp);
                self.execute(id, Supplier::Executor, Some(reason));
            }
            (
                State::Working(supplier),
                Answer::Produced { outcome: Outcome { result, cost_usd }, files },
            ) => {
                (step.cost_usd, step.files) = (cost_usd, files);
                let was_executed =
                    matches!(supplier, Supplier::Executor | Supplier::SecondExecutor);
                match result {
                    Ok(value) => self.perform(id, Job::Verify { value, was_executed }),
                    Err(failure) => self.rejected(id, supplier, failure),
                }
            }
            // A check that was cut short has no verdict, even one that does not block.
            (_, Answer::Verified { checks, .. })
                if self.halt == Some(Halt::Interrupt)
                    && checks.iter().any(|check| check.result == CheckOutcome::Failed) =>
            {
                self.cancel(id)
            }
            (State::Working(supplier), Answer::Verified { checks, outputs, files }) => {
                step.files = files;
                step.checks.extend(checks);
                match outputs {
                    Ok(outputs) => self.publish(id, supplier, outputs),
                    Err(why) => self.rejected(id, supplier, Failure::transient(why)),
                }
            }
            (State::Working(supplier), Answer::Published(Ok(()))) => {
                self.settle(id, supplier.status())
            }
            (State::Working(_), Answer::Published(Err(why))) => self.fail(id, why),
            (State::BackingOff, Answer::Woke) => self.enqueue(id),
            (state, answer) => {
                self.fail(id, format!("the runner answered {answer:?} to a step in {state:?}"))
            }
        }
    }

    fn work(&mut self, id: StepId, state: State, job: Job) {
        self.steps[id.index()].state = state;
        self.perform(id, job);
    }

    fn admitted(&mut self, id: StepId, admission: Admission) {
        let task = &self.plan[id].task;
        match admission {
            Admission::Skipped(condition) => self.skip(id, format!("`{condition}` holds")),
            Admission::Refused(why) if task.error_handling.strategy == Strategy::Skip => {
                self.skip_failure(id, why)
            }
            Admission::Refused(why) => self.fail(id, why),
            Admission::Granted if task.performance.cacheable => {
                let refresh = self.settings.refresh_cache || self.steps[id.index()].must_be_fresh;
                self.work(id, State::Working(Supplier::Cache), Job::LookUp { refresh });
            }
            Admission::Granted => self.execute(id, Supplier::Executor, None),
        }
    }

    fn execute(&mut self, id: StepId, supplier: Supplier, cache_miss: Option<String>) {
        if self.halt == Some(Halt::Interrupt) {
            return self.cancel(id);
        }
        let second = self.second_executor(id).filter(|_| supplier == Supplier::SecondExecutor);
        let executor = second.unwrap_or(self.plan[id].executor());
        let step = &mut self.steps[id.index()];
        step.tries += 1;
        step.checks.retain(|check| check.phase != Phase::Post);
        let attempt = step.tries;
        self.record(Record::Started { step: id, attempt, cache_miss });
        self.work(id, State::Working(supplier), Job::Execute { executor, attempt });
    }

    fn second_executor(&self, id: StepId) -> Option<ExecutorKind> {
        let step = &self.plan[id];
        step.executors()
            .nth(1)
            .filter(|second| *second != ExecutorKind::Worker || step.work.is_some())
    }

    /// The supplier gave nothing, or nothing that passed.
    fn rejected(&mut self, id: StepId, supplier: Supplier, failure: Failure) {
        match supplier {
            Supplier::Cache => {
                // Only a miss brings the stamp under which the new result is stored.
                self.perform(id, Job::LookUp { refresh: true });
            }
            Supplier::Executor | Supplier::SecondExecutor => self.try_failed(id, supplier, failure),
            Supplier::FallbackAfterFailure | Supplier::FallbackAfterSkip => {
                let before = self.steps[id.index()].error.take().map(|error| error + "\n");
                self.fail(
                    id,
                    format!(
                        "{}the fallback failed: {}",
                        before.unwrap_or_default(),
                        failure.message
                    ),
                );
            }
        }
    }

    fn try_failed(&mut self, id: StepId, supplier: Supplier, failure: Failure) {
        let handling = &self.plan[id].task.error_handling;
        let step = &mut self.steps[id.index()];
        let is_first_choice = supplier == Supplier::Executor;
        let may_retry =
            is_first_choice && !failure.permanent && step.tries < handling.retry.max_attempts;
        let wait =
            (may_retry && self.halt.is_none()).then(|| handling.retry.wait_after(step.tries));
        let cost_usd = step.cost_usd.replace(0.0);
        step.error = Some(failure.message.clone());
        let retry_in_ms = wait.map(|wait| wait.as_millis().try_into().unwrap_or(u64::MAX));
        self.record(Record::TryFailed {
            step: id,
            error: failure.message.clone(),
            cost_usd,
            retry_in_ms,
        });

        match (wait, handling.strategy) {
            (Some(wait), _) => {
                self.free_slots(id);
                self.work(id, State::BackingOff, Job::Wait(wait));
            }
            _ if may_retry || self.halt == Some(Halt::Interrupt) => self.cancel(id),
            _ if is_first_choice && self.second_executor(id).is_some() => {
                self.execute(id, Supplier::SecondExecutor, None);
            }
            (_, Strategy::Fallback) if self.plan[id].fallback.is_some() => {
                self.use_fallback(id, Supplier::FallbackAfterFailure);
            }
            (_, Strategy::Skip) => self.skip_failure(id, failure.message),
            _ => self.settle(id, StepStatus::Failed),
        }
    }

    fn skip_failure(&mut self, id: StepId, error: String) {
        if self.halt == Some(Halt::Interrupt) {
            return self.cancel(id);
        }
        self.steps[id.index()].error = Some(error);
        self.skip(id, "it failed, and its strategy is `skip`".into());
    }

    fn skip(&mut self, id: StepId, reason: String) {
        let (planned, step) = (&self.plan[id], &mut self.steps[id.index()]);
        step.reason = Some(reason);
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
        let nullable =
            planned.task.outputs.iter().filter(|it| it.ty.accepts_null(&self.plan.schemas));
        step.outputs =
            nullable.map(|output| (output.name.value.clone(), Arc::new(Value::Null))).collect();
        self.settle(id, StepStatus::Skipped);
    }

    fn use_fallback(&mut self, id: StepId, supplier: Supplier) {
        self.steps[id.index()].checks.retain(|check| check.phase != Phase::Post);
        self.work(id, State::Working(supplier), Job::EvaluateFallback);
    }

    fn publish(&mut self, id: StepId, supplier: Supplier, outputs: Values) {
        let step = &mut self.steps[id.index()];
        let stamp = step.cache_stamp.take().filter(|_| supplier == Supplier::Executor);
        if stamp.is_none() && self.plan[id].output_files().next().is_none() {
            step.outputs = outputs;
            return self.settle(id, supplier.status());
        }
        step.outputs = outputs.clone();
        self.perform(id, Job::Publish { outputs, stamp });
    }

    /// What fails while it is being stopped has not been given its chance.
    fn fail(&mut self, id: StepId, error: String) {
        self.steps[id.index()].error = Some(error);
        match self.halt {
            Some(Halt::Interrupt) => self.cancel(id),
            _ => self.settle(id, StepStatus::Failed),
        }
    }

    pub(super) fn cancel(&mut self, id: StepId) {
        let step = &mut self.steps[id.index()];
        step.reason = Some(match self.halt {
            Some(Halt::Failure(failed)) => format!("{} failed", self.plan[failed].task.label()),
            _ => {
                step.error = None;
                step.checks.clear();
                "the run was interrupted".into()
            }
        });
        self.settle(id, StepStatus::Cancelled);
    }
}

impl Supplier {
    fn status(self) -> StepStatus {
        match self {
            Supplier::Cache => StepStatus::Cached,
            Supplier::Executor => StepStatus::Succeeded,
            Supplier::SecondExecutor | Supplier::FallbackAfterFailure => StepStatus::Fallback,
            Supplier::FallbackAfterSkip => StepStatus::Skipped,
        }
    }
}
