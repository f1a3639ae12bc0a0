//! `aios task` and `aios hook`

use std::path::PathBuf;

use clap::Subcommand;

const CLIENTS: [&str; 3] = ["claude", "codex", "gemini"];

#[derive(clap::Args)]
pub struct Task {
    #[command(subcommand)]
    pub command: TaskCommand,
    /// The task list [default: the nearest task-list.json, or the only one under planner-workflows/]
    #[arg(long, value_name = "FILE", global = true)]
    pub list: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum TaskCommand {
    /// Add one task or several, written in JSON or YAML
    Add {
        /// [default: stdin]
        file: Option<PathBuf>,
    },
    /// List the tasks
    List,
    /// Check every task of the list
    Validate,
    /// Start the first task that can be started, and show it; exit with 1 if there is none
    Next,
    /// Show a task and its contract
    Show { id: String },
    /// Freeze a task's contract, and note the state of the project's files
    Start {
        id: String,
        /// For a failed task: take a new baseline, as after a pull. Its verdicts will say so
        #[arg(long)]
        fresh: bool,
    },
    /// Print files, and record that they were read
    Read {
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
    },
    /// Add a note to a task, or change the fields of one that is not in progress
    Update {
        id: String,
        /// Add this to its notes
        #[arg(long, value_name = "TEXT")]
        note: Vec<String>,
        /// Set a field to a text, a JSON list or object, or the text of @FILE
        #[arg(long, value_name = "KEY=VALUE", value_parser = super::name_and_value)]
        set: Vec<(String, String)>,
    },
    /// Check a task's contract against the disk, and change nothing
    Verify {
        /// With --base it may be left out, for every task worked on since then
        id: Option<String>,
        /// Compare with this git revision, rather than with the task's start
        #[arg(long, value_name = "REV")]
        base: Option<String>,
    },
    /// Complete a task, if it has kept its contract
    Complete { id: String },
    /// Give a task up; a companion that fails sends its task back
    Fail {
        id: String,
        /// Why, for the task's notes
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
}

#[derive(Subcommand)]
pub enum Hook {
    /// Add the hooks to a client's settings in this project
    Install {
        #[arg(value_parser = CLIENTS)]
        client: String,
    },
    /// Take them out again
    Uninstall {
        #[arg(value_parser = CLIENTS)]
        client: String,
    },
    /// Answer one event of Claude Code, given on stdin
    Claude,
    /// Answer one event of Codex
    Codex,
    /// Answer one event of Gemini
    Gemini,
}
