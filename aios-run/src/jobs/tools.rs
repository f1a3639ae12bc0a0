//! What a check can call on: Tools and test programs, which the Worker executor runs.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use aios_plugin_api::{Arguments, Request, Supervisor, Work};
use aios_spec::StepId;
use aios_spec::model::ExecutorKind;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::execute::supervise;
use super::step_log::StepLog;
use super::{Jobs, Surroundings};

pub(super) struct Helper {
    around: Arc<Surroundings>,
    step_id: String,
    stop: CancellationToken,
    runtime: Handle,
}

impl Jobs<'_> {
    pub(super) fn helper(&self, id: StepId) -> Helper {
        let step_id = self.plan[id].task.id.value.clone();
        Helper {
            around: self.around.clone(),
            step_id,
            stop: self.stop.clone(),
            runtime: Handle::current(),
        }
    }
}

impl Helper {
    pub async fn run(
        &self,
        name: &str,
        work: &Work,
        arguments: Arguments,
        timeout: Duration,
    ) -> Result<Value, String> {
        let run_id = self.around.folder.id.clone();
        let request = Request {
            // Each call is a deed of its own, and its key also tells its processes from others.
            idempotency_key: format!("{run_id}-call-{:016x}", fastrand::u64(..)),
            run_id,
            step_id: self.step_id.clone(),
            task: name.to_owned(),
            attempt: 1,
            root: self.around.root.clone(),
            wants_result: matches!(work, Work::Script(_)),
            work: work.clone(),
            arguments,
        };
        let outcome =
            supervise(&self.around, ExecutorKind::Worker, request, &self.stop, Some(timeout)).await;
        outcome.result.map_err(|failure| failure.message)
    }
}

impl aios_js::Host for Helper {
    fn root(&self) -> &Path {
        &self.around.root
    }

    fn log(&self, line: &str) {
        StepLog::new(self.around.clone(), &self.step_id, self.stop.clone()).log(line.as_bytes());
    }

    fn is_stopped(&self) -> bool {
        self.stop.is_cancelled()
    }

    fn call_tool(&self, name: &str, arguments: Vec<Value>) -> Result<Value, String> {
        let tool =
            self.around.tools.get(name).ok_or_else(|| format!("`{name}` is not in aios.toml"))?;
        let call = self.run(name, &tool.work, Arguments::Call(arguments), tool.timeout);
        self.runtime.block_on(call).map_err(|why| format!("the tool `{name}` failed: {why}"))
    }
}
