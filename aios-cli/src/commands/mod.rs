//! One file for each subcommand.

mod answer;
mod graph;
mod history;
mod hook;
mod init;
mod plugin;
mod run;
mod task;
mod validate;

pub use answer::answer;
pub use graph::graph;
pub use history::{runs, show};
pub use hook::{answer_event, hook, is_a_hook_event};
pub use init::init;
pub use plugin::plugin;
pub use run::{resume, run};
pub use task::task;
pub use validate::validate;
