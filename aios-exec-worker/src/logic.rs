//! Inline `logic`, in the embedded engine.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use aios_js::{Binding, Host, Job, Limits};
use aios_plugin_api::{Arguments, Failure, Request, Supervisor, Work};
use serde_json::Value;

/// Logic is a step, not a check: only the step's own timeout limits its time.
const LIMITS: Limits = Limits { time: None, memory: 2 << 30 };

pub async fn run(request: Request, supervisor: Arc<dyn Supervisor>) -> Result<Value, Failure> {
    let (Work::Logic { body, names }, Arguments::Inputs(inputs)) =
        (request.work, request.arguments)
    else {
        return Err(Failure::permanent("`logic` takes a step's inputs"));
    };
    let host = Arc::new(StepHost { root: request.root, supervisor });
    let bind = |name: String| {
        let binding = match inputs.get(&name) {
            Some(value) => Binding::Value(value.clone()),
            None if name == "inputs" => Binding::object(&inputs),
            None => Binding::Undefined,
        };
        (name, binding)
    };
    let job = Job { body, scope: names.into_iter().map(bind).collect(), limits: LIMITS, host };
    aios_js::run(job).await.map_err(|error| Failure::transient(error.to_string()))
}

struct StepHost {
    root: PathBuf,
    supervisor: Arc<dyn Supervisor>,
}

impl Host for StepHost {
    fn root(&self) -> &Path {
        &self.root
    }

    fn log(&self, line: &str) {
        self.supervisor.log(format!("{line}\n").as_bytes());
    }

    fn is_stopped(&self) -> bool {
        self.supervisor.is_stopped()
    }
}
