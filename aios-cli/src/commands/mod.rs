//! One file for each subcommand.

mod answer;
mod graph;
mod history;
mod init;
mod run;
mod validate;

pub use answer::answer;
pub use graph::graph;
pub use history::{runs, show};
pub use init::init;
pub use run::{resume, run};
pub use validate::validate;
