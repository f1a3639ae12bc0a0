//! Starts processes so that everything they start can be ended with them.
//!
//! A tree has a process group, which is quick to signal, and a mark in its environment, which
//! finds the processes that left the group and those that outlived a crashed runner.

mod child;
mod command;
mod marks;
mod pipes;
mod tree;

pub use command::Command;
pub use marks::end_marked;
pub use pipes::{pipe_from_child, pipe_to_child};
pub use tree::Tree;
