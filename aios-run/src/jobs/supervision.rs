//! What an executor may ask of the runner during a try.

use std::sync::Arc;

use aios_plugin_api::{Arguments, BoxFuture, Cause, Charge, Failure, Supervisor, Turn, Work};
use aios_spec::types::Schemas;
use aios_spec::{Disk, Files};
use serde_json::{Map, Value};

use super::caller::Caller;
use super::clock::Clock;
use super::step_log::StepLog;

/// More would crowd all else out of a model's context.
const LONGEST_TOOL_RESULT: usize = 256 * 1024;

pub(super) struct Supervision {
    caller: Caller,
    log: StepLog,
    clock: Arc<Clock>,
}

impl Supervision {
    pub fn new(caller: Caller, clock: Arc<Clock>) -> Supervision {
        Supervision { log: StepLog::new(caller.around.clone(), &caller.step_id), caller, clock }
    }

    async fn run_tool(
        &self,
        name: &str,
        part: Option<&str>,
        arguments: Map<String, Value>,
    ) -> Result<Value, String> {
        let Caller { around, step, .. } = &self.caller;
        let tool = self.caller.tool(name).ok_or_else(|| format!("there is no tool `{name}`"))?;
        if let Some(parameters) = &tool.parameters {
            let mut exists = |path: &str, kind| {
                around.is_open_to_models(path) && Disk.kind(&around.root.join(path)) == Some(kind)
            };
            let checked =
                parameters.check(&arguments.clone().into(), &Schemas::default(), &mut exists);
            checked.map_err(|why| format!("the object of arguments {why}"))?;
        }
        let mut work = tool.work.clone();
        if let Work::Mcp(mcp) = &mut work {
            mcp.tool = mcp.tool.take().or(part.map(String::from));
        }
        if tool.is_paid {
            around.meter.charge(*step, Charge::default());
        }
        let arguments = arguments.into_iter().map(|(name, value)| (name, Arc::new(value)));
        self.caller.run(name, work, Arguments::Inputs(arguments.collect()), tool.timeout).await
    }
}

impl Supervisor for Supervision {
    fn log(&self, bytes: &[u8]) {
        self.log.write(bytes);
    }

    fn last_lines(&self) -> String {
        self.log.last_lines()
    }

    fn is_stopped(&self) -> bool {
        self.caller.stop.is_cancelled()
    }

    fn stopped(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.caller.stop.cancelled())
    }

    fn stop_clock(&self) -> Turn {
        self.clock.pause()
    }

    fn mask(&self, text: &str, limit: usize) -> String {
        self.caller.around.secrets.mask(text, limit).into_owned()
    }

    fn may_spend(&self) -> Result<(), Failure> {
        self.caller
            .around
            .meter
            .objection()
            .map_or(Ok(()), |why| Err(Failure::new(Cause::Withheld, why)))
    }

    fn charge(&self, charge: Charge) {
        self.caller.around.meter.charge(self.caller.step, charge);
    }

    fn call_tool<'c>(
        &'c self,
        name: &'c str,
        part: Option<&'c str>,
        arguments: Map<String, Value>,
    ) -> BoxFuture<'c, Result<String, String>> {
        Box::pin(async move {
            let masked = |text: &str| self.mask(text, LONGEST_TOOL_RESULT);
            match self.run_tool(name, part, arguments).await {
                Ok(Value::String(text)) => Ok(masked(&text)),
                Ok(other) => Ok(masked(&other.to_string())),
                Err(why) => Err(masked(&why)),
            }
        })
    }
}
