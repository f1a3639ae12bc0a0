//! Tests through the real binary, with real scripts, interpreters and journals.

mod architecture;
mod cache;
mod checks;
mod commands;
mod data;
mod failures;
mod graph;
mod inputs;
mod manual;
mod processes;
mod project;
mod resume;
mod rollback;
mod workers;
