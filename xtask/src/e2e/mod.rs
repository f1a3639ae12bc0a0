//! Checks against real programs that are too heavy to install for `cargo test`.

mod guests;
mod models;
mod services;

use std::path::PathBuf;

use crate::checks::{Check, run_all};
use crate::product::Aios;
use crate::supplies::Supplies;

pub struct World {
    aios: Aios,
    supplies: Supplies,
    /// A Python script that takes the model's folder and the GGUF file to write.
    converter: PathBuf,
}

const CHECKS: &[Check<World>] = &[
    ("email goes through an SMTP server with STARTTLS and a password", services::email),
    ("a model calls MCP servers over stdio and HTTP", services::mcp),
    ("a plugin in Rust builds and runs, as wasm and native", guests::rust),
    ("a plugin in Python builds and runs", guests::python),
    ("llama-server answers, judges and is replayed", models::llama),
    ("Ollama answers, and refuses what it would have to cut", models::ollama),
];

pub fn run(filters: &[String], converter: PathBuf) -> anyhow::Result<()> {
    run_all(
        CHECKS,
        &World { aios: Aios::build("dev")?, supplies: Supplies::default(), converter },
        filters,
    )
}
