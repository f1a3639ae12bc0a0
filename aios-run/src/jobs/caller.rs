//! Calls an executor on a step's behalf: for a try, a judgement, a Tool or a test program.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use aios_plugin_api::{Arguments, Cause, Failure, Outcome, Request, Work};
use aios_spec::StepId;
use aios_spec::plan::ToolPlan;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::clock::Clock;
use super::step_log::StepLog;
use super::supervision::Supervision;
use super::{Jobs, Surroundings};

/// What comes of a call that was still waiting its turn when the run halted.
pub(crate) fn halted() -> Outcome {
    Outcome::free(Err(Failure::new(Cause::Withheld, "the run has halted")))
}

#[derive(Clone)]
pub(super) struct Caller {
    pub around: Arc<Surroundings>,
    pub step: StepId,
    pub step_id: String,
    pub tools: Arc<[ToolPlan]>,
    pub stop: CancellationToken,
    runtime: Handle,
}

impl Jobs<'_> {
    pub(super) fn caller(&self, id: StepId) -> Caller {
        Caller {
            around: self.around.clone(),
            step: self.site.id,
            step_id: self.site.name(),
            tools: self.plan[id].tools.clone(),
            stop: self.stop.clone(),
            runtime: Handle::current(),
        }
    }
}

impl Caller {
    /// A request that is a deed of its own. Its key also tells its processes from others.
    pub fn request(&self, name: &str, work: Work, arguments: Arguments) -> Request {
        let run_id = self.around.folder.id.clone();
        Request {
            idempotency_key: format!("{run_id}-call-{:016x}", fastrand::u64(..)),
            run_id,
            step_id: self.step_id.clone(),
            task: name.to_owned(),
            attempt: 1,
            root: self.around.root.clone(),
            wants_result: !matches!(work, Work::Test(_) | Work::Suite(_)),
            work,
            arguments,
        }
    }

    /// Runs a request with a log, and stops it at its timeout. It returns only once the work has
    /// ended. `give_up` ends only a wait for the executor's turn.
    pub async fn supervise(
        mut self,
        request: Request,
        timeout: Option<Duration>,
        give_up: &CancellationToken,
    ) -> Outcome {
        let around = self.around.clone();
        let Some(executor) = around.executors.of(&request.work) else {
            return Outcome::free(Err(Failure::permanent("there is no executor for it")));
        };
        let turn = match executor.queue(&request.work) {
            Some(wait) => give_up.run_until_cancelled(wait).await.map(Some),
            None => Some(None),
        };
        // A run that stops because its journal cannot be written must not start what it has not recorded.
        let Some(_turn) = turn.filter(|_| !self.stop.is_cancelled()) else {
            return halted();
        };
        if timeout.is_some() {
            self.stop = self.stop.child_token();
        }
        let (stop, clock) = (self.stop.clone(), Clock::start());
        let mut work = executor.execute(request, Arc::new(Supervision::new(self, clock.clone())));
        let Some(timeout) = timeout else { return work.await };
        tokio::select! {
            biased;
            outcome = &mut work => return outcome,
            () = clock.reaches(timeout) => stop.cancel(),
        }
        let cost_usd = work.await.cost_usd;
        Outcome {
            result: Err(Failure::transient(format!("it timed out after {timeout:?}"))),
            cost_usd,
        }
    }

    pub async fn run(
        &self,
        name: &str,
        work: Work,
        arguments: Arguments,
        timeout: Duration,
    ) -> Result<Value, String> {
        let request = self.request(name, work, arguments);
        let outcome = self.clone().supervise(request, Some(timeout), &self.stop).await;
        outcome.result.map_err(|failure| failure.message)
    }

    pub fn tool(&self, name: &str) -> Option<&ToolPlan> {
        self.tools.iter().find(|tool| tool.name == name)
    }
}

impl aios_js::Host for Caller {
    fn root(&self) -> &Path {
        &self.around.root
    }

    fn log(&self, line: &str) {
        StepLog::new(self.around.clone(), &self.step_id).write(line.as_bytes());
    }

    fn is_stopped(&self) -> bool {
        self.stop.is_cancelled()
    }

    fn call_tool(&self, name: &str, arguments: Vec<Value>) -> Result<Value, String> {
        let tool = self.tool(name).ok_or_else(|| format!("`{name}` is not in aios.toml"))?;
        let call = self.run(name, tool.work.clone(), Arguments::Call(arguments), tool.timeout);
        self.runtime.block_on(call).map_err(|why| format!("the tool `{name}` failed: {why}"))
    }
}
