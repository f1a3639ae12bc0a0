//! Checks and measurements that do not belong in `cargo test`.

mod bench;
mod checks;
mod corpus;
mod dist;
mod e2e;
mod faults;
mod plugins;
mod product;
mod supplies;

use std::path::PathBuf;

use clap::Parser;

use crate::product::Aios;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time the release build, beside other tools where they can do the same work
    Bench {
        /// Only the cases whose name contains this
        filter: Option<String>,
        /// How many times to run each tool
        #[arg(long, default_value_t = 11)]
        rounds: usize,
        /// Time this binary, rather than build one
        #[arg(long, value_name = "FILE")]
        binary: Option<PathBuf>,
    },
    /// Kill runs, damage their data and starve them, and see that nothing is lost
    Faults {
        /// Only the checks whose name contains one of these
        filters: Vec<String>,
        /// How many kills must land
        #[arg(long, default_value_t = 1000)]
        kills: usize,
        #[arg(long, default_value_t = 1)]
        seed: u64,
        /// Use this binary, rather than build one
        #[arg(long, value_name = "FILE")]
        binary: Option<PathBuf>,
    },
    /// Build the release archive in `target`, and try it
    Dist {
        /// Try `cargo install --git` and `cargo package` instead
        #[arg(long)]
        sources: bool,
    },
    /// Check against the specification and real files, which are not part of this repository
    Corpus {
        /// The folder that holds `spec/` and `corpus/`
        #[arg(default_value = "../shared")]
        folder: PathBuf,
        /// Use this binary, rather than build one
        #[arg(long, value_name = "FILE")]
        binary: Option<PathBuf>,
    },
    /// Rebuild the sample plugins whose wasm is committed
    Plugins,
    /// Check against real servers, linters and coding agents, which it installs
    E2e {
        /// Only the checks whose name contains one of these
        filters: Vec<String>,
        /// A Python script that converts the test model's folder to a GGUF file
        #[arg(long, default_value = "../shared/tools/smollm_to_gguf.py")]
        converter: PathBuf,
        /// The folder of real tasks
        #[arg(long, default_value = "../shared/corpus")]
        corpus: PathBuf,
        /// Use this binary rather than build one. It must have Temporal, and be called `aios`
        #[arg(long, value_name = "FILE")]
        binary: Option<PathBuf>,
    },
    /// The part of `e2e` that runs with no network
    #[command(hide = true)]
    Isolated { client: e2e::Client, aios: PathBuf, program: PathBuf },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench { filter, rounds, binary } => bench::run(
            Aios::chosen(binary, "release")?,
            filter.as_deref().unwrap_or_default(),
            rounds,
        ),
        Task::Faults { filters, kills, seed, binary } => {
            faults::run(Aios::chosen(binary, "release")?, &filters, kills, seed)
        }
        Task::Dist { sources: false } => dist::archive(),
        Task::Dist { sources: true } => dist::sources(),
        Task::Corpus { folder, binary } => corpus::run(Aios::chosen(binary, "dev")?, &folder),
        Task::Isolated { client, aios, program } => e2e::isolated(client, aios, &program),
        Task::Plugins => plugins::rebuild(),
        Task::E2e { filters, converter, corpus, binary } => {
            e2e::run(binary, &filters, converter, corpus)
        }
    }
}
