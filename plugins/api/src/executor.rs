//! The trait that executors implement.

use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Request, Work};

pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

pub trait Executor: Send + Sync {
    /// Says what this machine lacks for `work`, without running any of the user's code.
    fn prepare(&self, work: &Work, root: &Path) -> Result<(), String>;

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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub result: Result<Value, Failure>,
    /// What the try cost, even if it failed. `None` means unknown, not free.
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    /// Another try cannot help.
    pub permanent: bool,
}

impl Failure {
    pub fn transient(message: impl Into<String>) -> Failure {
        Failure { message: message.into(), permanent: false }
    }

    pub fn permanent(message: impl Into<String>) -> Failure {
        Failure { message: message.into(), permanent: true }
    }
}
