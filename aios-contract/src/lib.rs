//! Task contracts: a task is done only when the disk says so.
//!
//! A [`Session`] is one frozen contract with its baseline and its ledger. A [`Board`] opens and
//! closes sessions for the rows of a task list, the [`hook`]s guard them while an agent works, and
//! a workflow step opens one of its own.

mod board;
mod checkers;
mod description;
mod error;
mod foreman;
mod history;
pub mod hook;
mod ledger;
mod list;
mod program;
mod project;
mod row;
mod session;
mod terms;
mod tree;
mod verify;

pub use board::{Board, Completion};
pub use error::Error;
pub use foreman::Foreman;
pub use project::Project;
pub use row::{Row, Status};
pub use session::Session;
pub use terms::Terms;
pub use verify::{Clause, Holding, Verdict};
