//! What the runner asks of an executor, and what it gets back.
//!
//! An executor does one try of one step. It never retries, caches or judges: the runner does.

mod executor;
mod request;

pub use executor::{BoxFuture, Executor, Failure, Outcome, Supervisor};
pub use request::{Arguments, Request, Script, Values, Work};
