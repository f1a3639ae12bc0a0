//! Checks against real programs that are too heavy to install for `cargo test`.

mod browser;
mod clients;
mod guests;
mod linters;
mod models;
mod reports;
mod services;

use std::path::PathBuf;

pub use clients::{Client, isolated};

use crate::checks::{Check, run_all};
use crate::product::Aios;
use crate::supplies::Supplies;

pub struct World {
    aios: Aios,
    supplies: Supplies,
    /// A Python script that takes the model's folder and the GGUF file to write.
    converter: PathBuf,
    /// Other people's tasks.
    corpus: PathBuf,
}

const CHECKS: &[Check<World>] = &[
    ("email goes through an SMTP server with STARTTLS and a password", services::email),
    ("a model calls MCP servers over stdio and HTTP", services::mcp),
    ("a plugin in Rust builds and runs, as wasm and native", guests::rust),
    ("a plugin in Python builds and runs", guests::python),
    ("each layer's linters pass good code and fail bad code", linters::checkers),
    ("Claude Code is held to its contract", |world| clients::check(world, Client::Claude)),
    ("Codex is held to its contract", |world| clients::check(world, Client::Codex)),
    ("Gemini is held to its contract", |world| clients::check(world, Client::Gemini)),
    ("llama-server answers, judges and is replayed", models::llama),
    ("three unchanged real tasks run on a real model", models::real_tasks),
    ("SARIF and JUnit fit their schemas", reports::fit_their_schemas),
    ("Chromium watches a run, rejects, approves and sees it finish", browser::page),
    ("Ollama answers, and refuses what it would have to cut", models::ollama),
];

pub fn run(filters: &[String], converter: PathBuf, corpus: PathBuf) -> anyhow::Result<()> {
    run_all(
        CHECKS,
        &World { aios: Aios::build("dev", &[])?, supplies: Supplies::default(), converter, corpus },
        filters,
    )
}
