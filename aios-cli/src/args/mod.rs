//! The command line. These comments are its help text.

mod tasks;
mod temporal;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Parser, Subcommand, ValueEnum};
use unicode_normalization::UnicodeNormalization;

pub use tasks::{Hook, Task, TaskCommand};
pub use temporal::{Cancel, Server, Worker};

const EXIT_CODES: &str = "Exit codes: 0 succeeded; 1 failed; 2 nothing ran, because the call, the workflow \
    or the inputs are wrong; 3 waiting for a person; 130 interrupted.";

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
#[command(defer = true)]
pub enum Command {
    /// Write aios.toml and a small workflow that runs at once
    Init(Init),
    /// Check files and folders, without running any of their code
    Validate(Validate),
    /// Say what a diagnostic's code means, and how to mend it
    Explain {
        /// [default: list them all]
        code: Option<String>,
    },
    /// Bring tasks from version 2 of the format to version 3
    Migrate(Migrate),
    /// Write aios.lock, with the version and hash of all that the workflows refer to
    Lock {
        #[arg(value_name = "PATH", default_value = ".")]
        paths: Vec<PathBuf>,
    },
    /// Draw a workflow, with its critical path and estimates
    Graph(Graph),
    /// Run a workflow file, one task file, a folder of tasks or a task list
    Run(Run),
    /// Carry on a run that failed, was interrupted or has been answered
    Resume(Resume),
    /// Answer a step that is waiting for a person
    Answer(Answer),
    /// List the project's runs, newest first
    Runs(Runs),
    /// Show a run's steps, checks and results
    Show(Show),
    /// Serve a local page on which to watch runs and answer reviews
    Serve {
        /// Listen on this port of the loopback address [default: any free one]
        #[arg(long, default_value_t, hide_default_value = true)]
        port: u16,
    },
    /// Do the steps of this project's runs on Temporal
    Worker(Worker),
    /// Cancel a run on Temporal
    Cancel(Cancel),
    /// Remove old runs and cache entries, but no run that is live or waits for a person
    Clean(Clean),
    /// Work through a task list, whose tasks are done only when the disk says so
    Task(Task),
    /// Hold a coding agent to its task's contract while it works
    #[command(subcommand)]
    Hook(Hook),
    /// Write, build and look at plugins
    #[command(subcommand)]
    Plugin(Plugin),
    /// Print a script of completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum Plugin {
    /// Start a plugin in Rust, with a workflow to try it in
    New {
        /// Its last part names the plugin
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Write rules for a Clone, rather than a step's executor
        #[arg(long)]
        rules: bool,
    },
    /// Build a plugin's folder into one file
    Build {
        #[arg(value_name = "DIR", default_value = ".")]
        folder: PathBuf,
        /// Build a native library, which runs with no sandbox
        #[arg(long)]
        native: bool,
        /// Write it to FILE [default: NAME.wasm or NAME.so in DIR]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Show what a plugin's file says of itself
    Inspect {
        file: PathBuf,
        /// Print it as JSON
        #[arg(long)]
        json: bool,
    },
    /// List the plugins in aios.toml, with what each may do
    List {
        /// Print the list as JSON
        #[arg(long)]
        json: bool,
    },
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
    /// Show every problem in full, however often its kind comes
    #[arg(long)]
    pub all: bool,
    /// First make the mends that are safe, in the files themselves
    #[arg(long)]
    pub fix: bool,
    /// Also fail if anything differs from aios.lock
    #[arg(long)]
    pub locked: bool,
}

#[derive(clap::Args)]
pub struct Migrate {
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// Change the files, rather than show a diff
    #[arg(long)]
    pub write: bool,
}

#[derive(clap::Args)]
pub struct Targets {
    /// Take only this task or step, and what it needs; may be repeated
    #[arg(long = "target", value_name = "TASK")]
    pub names: Vec<String>,
}

#[derive(clap::Args)]
pub struct Reports {
    /// Write the steps and their checks to FILE, as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Add a summary in Markdown to FILE
    #[arg(long, value_name = "FILE")]
    pub summary: Option<PathBuf>,
    /// Write the page of `aios serve` for this run to FILE
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Print the whole report as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum ValidateFormat {
    #[default]
    Human,
    Json,
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(clap::Args)]
pub struct Graph {
    pub path: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    pub format: GraphFormat,
    #[command(flatten)]
    pub targets: Targets,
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
    pub targets: Targets,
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
pub struct Answer {
    /// The run's id, or its start or end
    pub run: String,
    /// The step's number, or its task's name
    pub step: String,
    #[command(flatten)]
    pub values: Values,
    /// Record the answer as NAME's [default: the user's login]
    #[arg(long, value_name = "NAME")]
    pub by: Option<String>,
    /// Answer only if the step is still asking the question with this id
    #[arg(long, value_name = "ID")]
    pub question: Option<String>,
    #[command(flatten)]
    pub server: Server,
}

#[derive(clap::Args)]
pub struct Values {
    /// Give a value, read by its declared type; NAME=@FILE reads a file
    #[arg(short, long = "input", value_name = "NAME=VALUE", allow_hyphen_values = true, value_parser = name_and_value)]
    pub input: Vec<(String, String)>,
    /// Read values from a JSON, YAML or TOML file
    #[arg(long, value_name = "FILE")]
    pub inputs: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Running {
    #[command(flatten)]
    pub values: Values,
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
    /// Use this model for every step; commas part it from those to fall back on
    #[arg(long, value_name = "PROVIDER/NAME")]
    pub model: Option<String>,
    /// Call no model once the run has cost this much; `none` lifts a run's budget
    #[arg(long, value_name = "USD", value_parser = budget)]
    pub budget: Option<Budget>,
    /// Save what models and people answer in FILE, as YAML or JSON
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Take the outputs of the steps in FILE from there, and call nobody for them
    #[arg(long, value_name = "FILE")]
    pub replay: Option<PathBuf>,
    /// Stay until `aios answer` has answered, rather than exit with 3
    #[arg(long)]
    pub wait: bool,
    /// Refuse to run if anything differs from aios.lock
    #[arg(long)]
    pub locked: bool,
    #[command(flatten)]
    pub server: Server,
    /// Leave the run to Temporal, and print its id
    #[arg(long, conflicts_with_all = ["wait", "junit", "summary", "html"])]
    pub detach: bool,
    #[command(flatten)]
    pub reports: Reports,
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
    #[command(flatten)]
    pub server: Server,
    #[command(flatten)]
    pub reports: Reports,
}

#[derive(clap::Args)]
pub struct Clean {
    /// Remove what was last written longer ago than this
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = age)]
    pub older_than: Duration,
    /// Keep the latest N runs, however old
    #[arg(long, value_name = "N", default_value_t = 10)]
    pub keep: usize,
    /// List the runs that would go, and remove nothing
    #[arg(long)]
    pub dry_run: bool,
}

fn age(text: &str) -> Result<Duration, &'static str> {
    aios_spec::exact_duration(text).ok_or("write a time with its unit, such as 30d or 12h")
}

/// In US dollars.
#[derive(Clone, Copy)]
pub struct Budget(pub Option<f64>);

fn budget(text: &str) -> Result<Budget, &'static str> {
    match text.trim().trim_start_matches('$').parse::<f64>() {
        Ok(usd) if usd.is_finite() && usd >= 0.0 => Ok(Budget(Some(usd))),
        _ if text == "none" => Ok(Budget(None)),
        _ => Err("write an amount in US dollars, such as 2.50"),
    }
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().nfc().collect(), value.to_owned()))
}
