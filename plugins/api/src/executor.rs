//! The trait that executors implement.

use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::{Charge, Failure, Outcome, Request, Work};

pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Something that is held until it is dropped, such as a place within an executor's own limits.
pub type Turn = Box<dyn Send>;

pub trait Executor: Send + Sync {
    /// Says what this machine lacks for `work`, without running any of the user's code.
    fn prepare(&self, _work: &Work, _root: &Path) -> Result<(), String> {
        Ok(())
    }

    /// Says why the cost of `work` will not be known. A run with a budget is then refused.
    fn prepare_to_charge(&self, _work: &Work) -> Result<(), String> {
        Ok(())
    }

    /// Whatever shapes the result of `work` and is not in the workflow's files, for the cache key.
    fn fingerprint(&self, _work: &Work) -> Option<String> {
        None
    }

    /// `work` is about to be asked for, so whatever is slow to start may start, but none of the user's code.
    fn warm_up(&self, _work: &Work, _run_id: &str, _root: &Path) {}

    /// The wait for a turn, if `work` needs one. The step's timeout starts only after it.
    fn queue(&self, _work: &Work) -> Option<BoxFuture<'static, Turn>> {
        None
    }

    /// Does one try. Once the supervisor says stop, it ends all that it started, then returns.
    fn execute(&self, request: Request, supervisor: Arc<dyn Supervisor>) -> BoxFuture<'_, Outcome>;

    /// Lets go of whatever was kept warm between steps.
    fn finish(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// The runner's side of one try.
pub trait Supervisor: Send + Sync {
    /// Takes log output in pieces of any size.
    fn log(&self, bytes: &[u8]);
    /// The end of the log, with secrets masked, for an error message.
    fn last_lines(&self) -> String;
    fn is_stopped(&self) -> bool;
    /// Completes when the try times out or the run is cancelled.
    fn stopped(&self) -> BoxFuture<'_, ()>;
    /// Keeps the try's timeout from running until what it gives is dropped, for a wait in a queue.
    fn stop_clock(&self) -> Turn;
    /// `text` with secrets masked, and then cut to about `limit` bytes.
    fn mask(&self, text: &str, limit: usize) -> String;
    /// Asks whether the budget allows one more paid call.
    fn may_spend(&self) -> Result<(), Failure>;
    /// Records a call's cost at once, so that it counts however the try ends.
    fn charge(&self, charge: Charge);
    /// Calls one of the step's tools, or the `part` of one that is a whole MCP server. The result
    /// is text, with secrets masked.
    fn call_tool<'c>(
        &'c self,
        name: &'c str,
        part: Option<&'c str>,
        arguments: Map<String, Value>,
    ) -> BoxFuture<'c, Result<String, String>>;
}
