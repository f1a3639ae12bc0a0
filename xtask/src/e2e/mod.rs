//! Checks against real programs that are too heavy to install for `cargo test`.

mod browser;
mod clients;
mod guests;
mod linters;
mod models;
mod reports;
mod services;
mod temporal;

use std::cell::OnceCell;
use std::path::PathBuf;

pub use clients::{Client, isolated};

use crate::checks::{Check, run_all};
use crate::product::Aios;
use crate::supplies::Supplies;

pub struct World {
    aios: Aios,
    with_temporal: OnceCell<Aios>,
    supplies: Supplies,
    /// A Python script that takes the model's folder and the GGUF file to write.
    converter: PathBuf,
    /// Other people's tasks.
    corpus: PathBuf,
}

impl World {
    fn with_temporal(&self) -> anyhow::Result<&Aios> {
        match self.with_temporal.get() {
            Some(built) => Ok(built),
            None => Aios::build("dev", &["temporal"])
                .map(|built| self.with_temporal.get_or_init(|| built)),
        }
    }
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
    ("Temporal runs the flagship example as one machine does", temporal::parity::flagship),
    ("Temporal retries, skips, nests and carries files between workers", temporal::parity::cases),
    ("Temporal never has a secret", temporal::parity::secrets),
    ("Temporal loses nothing with a worker", temporal::faults::lost_worker),
    (
        "Temporal keeps a review while the server and the workers restart",
        temporal::faults::restarts,
    ),
    ("Temporal ends a cancelled step's processes, and resumes", temporal::faults::cancelling),
    (
        "Temporal's workers refuse other files, and contracts are refused",
        temporal::faults::refusals,
    ),
    ("Temporal leaves newer files alone, and takes a reviewer's edit", temporal::faults::own_files),
    (
        "Temporal's run is not lost to another namespace, or by termination",
        temporal::faults::out_of_reach,
    ),
    ("Temporal carries a 20 MB value", temporal::scale::large_value),
    ("the tests of local runs pass on a cluster", temporal::parity::suite),
    ("a cluster does a chain", temporal::scale::chain),
    ("a cluster has its store in S3", temporal::parity::on_s3),
    ("a cluster does 5,000 items", temporal::scale::many_items),
    ("a cluster gains from a second worker", temporal::scale::throughput),
];

/// `binary` must have Temporal, if it is given.
pub fn run(
    binary: Option<PathBuf>,
    filters: &[String],
    converter: PathBuf,
    corpus: PathBuf,
) -> anyhow::Result<()> {
    let given = binary.map(|it| it.canonicalize()).transpose()?;
    let with_temporal = given.clone().map(Aios).map_or_else(OnceCell::new, OnceCell::from);
    let aios = given.map_or_else(|| Aios::build("dev", &[]), |it| Ok(Aios(it)))?;
    run_all(
        CHECKS,
        &World { aios, with_temporal, supplies: Supplies::default(), converter, corpus },
        filters,
    )
}
