//! Starts processes so that everything they start can be ended with them.
//!
//! A tree has a process group, which is quick to signal, and a mark in its environment, which
//! finds the processes that left the group and those that outlived a crashed runner.

mod marks;
mod tree;

pub use marks::end_marked;
pub use tree::Tree;
