//! Checks against real programs that are too heavy to install for `cargo test`.

mod models;
mod services;
mod supplies;

use std::path::PathBuf;

use crate::checks::{Check, run_all};
use crate::product::Aios;
use supplies::Supplies;

pub struct World {
    aios: Aios,
    supplies: Supplies,
}

const CHECKS: &[Check<World>] = &[
    ("email goes through an SMTP server with STARTTLS and a password", services::email),
    ("a model calls MCP servers over stdio and HTTP", services::mcp),
    ("llama-server answers, judges and is replayed", models::llama),
    ("Ollama answers, and refuses what it would have to cut", models::ollama),
];

pub fn run(filters: &[String], converter: PathBuf) -> anyhow::Result<()> {
    run_all(
        CHECKS,
        &World { aios: Aios::build("dev")?, supplies: Supplies::new(converter) },
        filters,
    )
}
