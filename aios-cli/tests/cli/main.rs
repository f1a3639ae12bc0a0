//! Tests through the real binary, with real scripts, interpreters and journals.

mod agente;
mod architecture;
mod budget;
mod cache;
mod campaign;
mod checks;
mod clone;
mod commands;
mod data;
mod failures;
mod form;
mod graph;
mod humano;
mod inputs;
mod judges;
mod manual;
mod notifications;
mod plugins;
mod processes;
mod project;
mod providers;
mod replay;
mod resume;
mod rollback;
mod tools;
mod workers;
