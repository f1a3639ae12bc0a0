//! One file for each subcommand.

mod answer;
mod graph;
mod history;
mod init;
mod plugin;
mod run;
mod validate;

pub use answer::answer;
pub use graph::graph;
pub use history::{runs, show};
pub use init::init;
pub use plugin::plugin;
pub use run::{resume, run};
pub use validate::validate;
