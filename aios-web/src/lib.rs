//! The page of `aios serve` and of `--html`.
//!
//! `view` turns a report into JSON, and the scripts in `page/` draw that. The [`Server`] hands it out
//! as it changes; a [`snapshot`] holds it all in one file. Nothing here runs a step.

mod answering;
mod guard;
mod page;
mod server;
mod shelf;
mod snapshot;
mod view;

use aios_run::Report;
use aios_spec::Workflow;

pub use server::Server;
pub use snapshot::snapshot;

/// What the page needs of the program that serves it. Errors are shown to the person at the page.
pub trait Project: Send + Sync + 'static {
    /// The run's workflow, as it is now.
    fn workflow(&self, run: &Report) -> Result<Workflow, String>;

    /// Whose name answers are recorded under.
    fn user(&self) -> String;

    /// Returns when the run has stopped again. It is an error only if nothing ran.
    fn resume(&self, run_id: &str) -> Result<(), String>;
}
