//! What the runner asks of an executor, and what it gets back.
//!
//! An executor does one try of one step. It never retries, caches or judges: the runner does.

mod executor;
mod judging;
mod outcome;
mod plugin;
mod prompt;
mod request;
mod rulebook;

pub use executor::{BoxFuture, Executor, Supervisor, Turn};
pub use judging::{Judgement, check_name};
pub use outcome::{Cause, Charge, Failure, Outcome, Tokens};
pub use plugin::{API_VERSION, Manifest, Plugin, Role, is_wasm};
pub use prompt::{Correction, McpTool, Offer, Prompt};
pub use request::{Arguments, Request, Script, Values, Work};
pub use rulebook::{Rule, Rulebook, Rules, VerdictPlace};
