//! Checks and measurements that do not belong in `cargo test`.

mod bench;
mod corpus;
mod product;

use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time the release build, beside `make` where it can do the same work
    Bench {
        /// Only the cases whose name contains this
        filter: Option<String>,
        /// How many times to run each tool
        #[arg(long, default_value_t = 11)]
        rounds: usize,
    },
    /// Check against the specification and real files, which are not part of this repository
    Corpus {
        /// The folder that holds `spec/` and `corpus/`
        #[arg(default_value = "../shared")]
        folder: PathBuf,
    },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench { filter, rounds } => bench::run(filter.as_deref().unwrap_or_default(), rounds),
        Task::Corpus { folder } => corpus::run(&folder),
    }
}
