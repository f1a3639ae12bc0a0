//! One file for each subcommand.

mod answer;
mod clean;
mod explain;
mod graph;
mod history;
mod hook;
mod init;
mod lock;
mod plugin;
mod rewrite;
mod run;
mod serve;
mod task;
mod validate;

pub use answer::answer;
pub use clean::clean;
pub use explain::explain;
pub use graph::graph;
pub use history::{runs, show};
pub use hook::{answer_event, hook, is_a_hook_event};
pub use init::init;
pub use lock::lock;
pub use plugin::plugin;
pub use rewrite::migrate;
pub use run::{resume, run};
pub use serve::serve;
pub use task::task;
pub use validate::validate;
