//! The `aios` command: arguments in, words and an exit code out. It holds no run policy.

mod allocator;
mod args;
mod ci;
mod commands;
mod draw;
mod executors;
mod exit;
mod form;
mod json;
mod load;
mod manual;
mod progress;
mod question;
mod remote;
mod runtime;
mod session;
mod signals;
mod summary;
mod terminal;
mod words;

use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Parser};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::args::{Args, Command};
use crate::exit::Exit;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    if commands::is_a_hook_event(&arguments) {
        return ExitCode::from(commands::answer_event() as u8);
    }
    let exit = dispatch(Args::parse_from(arguments)).unwrap_or_else(|error| {
        terminal::report_error(&error);
        Exit::NothingRan
    });
    ExitCode::from(exit as u8)
}

fn dispatch(args: Args) -> anyhow::Result<Exit> {
    if args.verbose > 0 {
        let level = if args.verbose == 1 { Level::DEBUG } else { Level::TRACE };
        let tracer = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            .with_ansi(console::colors_enabled_stderr())
            .with_timer(tracing_subscriber::fmt::time::uptime());
        // Libraries would trace whole messages and addresses, with no secret masked.
        tracing_subscriber::registry()
            .with(tracer)
            .with(Targets::new().with_target("aios", level))
            .init();
    }
    if let Some(folder) = &args.directory {
        std::env::set_current_dir(folder)
            .with_context(|| format!("cannot enter {}", folder.display()))?;
    }
    match args.command {
        Command::Init(args) => commands::init(&args),
        Command::Validate(args) => commands::validate(&args),
        Command::Explain { code } => commands::explain(code.as_deref()),
        Command::Migrate(args) => commands::migrate(&args),
        Command::Lock { paths } => commands::lock(&paths),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "aios", &mut script);
            terminal::print(|stdout| stdout.write_all(&script)).map(|()| Exit::Succeeded)
        }
        Command::Graph(args) => commands::graph(&args),
        Command::Run(args) => commands::run(args),
        Command::Resume(args) => commands::resume(args),
        Command::Answer(args) => commands::answer(args),
        Command::Plugin(command) => commands::plugin(command),
        Command::Task(args) => commands::task(args),
        Command::Hook(command) => commands::hook(command),
        Command::Serve { port } => commands::serve(port),
        Command::Worker(args) => remote::worker(args),
        Command::Cancel(args) => remote::cancel(args),
        Command::Clean(args) => commands::clean(&args),
        Command::Runs(args) => commands::runs(&args),
        Command::Show(args) => commands::show(&args),
    }
}
