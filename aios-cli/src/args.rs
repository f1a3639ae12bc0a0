//! The command line. These comments are its help text.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgAction, Parser, Subcommand, ValueEnum};
use unicode_normalization::UnicodeNormalization;

const EXIT_CODES: &str = "Exit codes: 0 succeeded; 1 failed; 2 nothing ran, because the call, the workflow \
    or the inputs are wrong; 130 interrupted.";

/// Runs typed Markdown workflows in the AIOS Task Format.
#[derive(Parser)]
#[command(name = "aios", version, after_help = EXIT_CODES)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    /// Act as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true, display_order = 100)]
    pub directory: Option<PathBuf>,
    /// Trace what the runner does; twice for more
    #[arg(short, long, action = ArgAction::Count, global = true, display_order = 100)]
    pub verbose: u8,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write aios.toml and a small workflow that runs at once
    Init(Init),
    /// Check files and folders, without running any of their code
    Validate(Validate),
    /// Draw a workflow, with its critical path and estimates
    Graph(Graph),
    /// Run a workflow file, one task file or a folder of tasks
    Run(Run),
    /// Carry on a run that failed or was interrupted
    Resume(Resume),
    /// List the project's runs, newest first
    Runs(Runs),
    /// Show a run's steps, checks and results
    Show(Show),
}

#[derive(clap::Args)]
pub struct Init {
    #[arg(value_name = "DIR", default_value = ".")]
    pub folder: PathBuf,
}

#[derive(clap::Args)]
pub struct Validate {
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// Make every departure from the specification an error
    #[arg(long)]
    pub strict: bool,
    #[arg(long, value_enum, default_value_t)]
    pub format: ValidateFormat,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum ValidateFormat {
    #[default]
    Human,
    Json,
}

#[derive(clap::Args)]
pub struct Graph {
    pub path: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    pub format: GraphFormat,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum GraphFormat {
    #[default]
    Text,
    Mermaid,
    Dot,
    Svg,
    Json,
}

#[derive(clap::Args)]
pub struct Run {
    pub path: PathBuf,
    /// Check the workflow and its inputs, and list the steps; run and write nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub running: Running,
}

#[derive(clap::Args)]
pub struct Resume {
    /// The run's id, or its start or end [default: the latest run]
    pub run: Option<String>,
    /// Run STEP again, and all that follows it; may be repeated
    #[arg(long, value_name = "STEP")]
    pub from: Vec<String>,
    #[command(flatten)]
    pub running: Running,
}

#[derive(clap::Args)]
pub struct Running {
    /// Give an input, read by its declared type; NAME=@FILE reads a file
    #[arg(short, long = "input", value_name = "NAME=VALUE", value_parser = name_and_value)]
    pub input: Vec<(String, String)>,
    /// Read inputs from a JSON, YAML or TOML file
    #[arg(long, value_name = "FILE")]
    pub inputs: Option<PathBuf>,
    /// Let N steps work at once [default: the number of processors]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Write `File (NAME)` outputs to DIR [default: the run's own folder]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Run cacheable steps again, and replace their entries
    #[arg(long)]
    pub no_cache: bool,
    /// Go past blocking checks written in prose, recording them as unchecked
    #[arg(long)]
    pub allow_unchecked: bool,
    /// Print the whole report as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct Runs {
    /// List at most N runs
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    pub limit: usize,
    /// Print the list as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct Show {
    /// The run's id, or its start or end [default: the latest run]
    pub run: Option<String>,
    /// Print the whole report as JSON
    #[arg(long)]
    pub json: bool,
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().nfc().collect(), value.to_owned()))
}
