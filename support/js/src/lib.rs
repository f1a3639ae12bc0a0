//! The JavaScript inside a workflow: checks, conditions, fallbacks and inline `logic`.
//!
//! [`compile`] tells code from prose and rewrites it so that it means what its author meant.
//! [`run`] and [`evaluate`] run the result in an embedded engine, under limits.

mod binding;
mod compile;
mod dispatch;
mod engine;
mod natives;
mod near_code;
mod plain;
mod rewrite;
mod shapes;
mod slips;
mod syntax;

pub use binding::Binding;
pub use compile::{Compiled, Flaw, FlawKind, Form, Reading, compile};
pub use dispatch::run;
pub use engine::{Error, Host, Job, Limits, TEST_LIBRARY, evaluate};
pub use syntax::{Outline, is_identifier, outline};
