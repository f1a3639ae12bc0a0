//! The JavaScript inside a workflow: checks, conditions, fallbacks and inline `logic`.
//!
//! [`compile`] tells code from prose and rewrites it so that it means what its author meant.
//! [`evaluate`] runs the result in an embedded engine, under limits.

mod compile;
mod engine;
mod natives;
mod rewrite;
mod syntax;

pub use compile::{Compiled, Flaw, FlawKind, Form, Reading, compile};
pub use engine::{Binding, Error, Host, Job, Limits, evaluate, mentions};
pub use syntax::{free_names, is_identifier};
