//! A person's side of a run: its progress, its forms, Ctrl-C, and the closing words.

use std::io::IsTerminal;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::pin::Pin;
use std::sync::{Arc, mpsc};

use aios_run::{Report, RunFolder, RunStatus};
use aios_spec::Workflow;
use tokio::runtime::Runtime;

use crate::args::{Reports, Running};
use crate::exit::Exit;
use crate::json::RunJson;
use crate::progress::Progress;
use crate::terminal::{self, Stream};
use crate::{ci, form, signals, summary};

pub type Interrupt = Pin<Box<dyn Future<Output = ()>>>;

pub struct Session<'s> {
    pub runtime: Runtime,
    pub progress: Arc<Progress>,
    running: &'s Running,
    interrupt: Interrupt,
    /// `None` if nobody is at the terminal.
    calls: Option<mpsc::Receiver<form::Call>>,
}

impl<'s> Session<'s> {
    pub fn new(runtime: Runtime, running: &'s Running) -> anyhow::Result<Session<'s>> {
        let interrupt = Box::pin(runtime.block_on(async { signals::listen() })?);
        let (caller, calls) = form::keyboard::is_at_hand().then(mpsc::channel).unzip();
        let progress = Arc::new(Progress::new(caller, running.wait));
        Ok(Session { runtime, progress, running, interrupt, calls })
    }

    pub fn attend(
        self,
        workflow: &Workflow,
        run: impl AsyncFnOnce(Interrupt) -> anyhow::Result<(RunFolder, Report)>,
    ) -> Exit {
        let Session { runtime, progress, running, interrupt, calls } = self;
        let ended = std::thread::scope(|threads| {
            if let Some(calls) = calls {
                threads.spawn(|| form::attend(calls, workflow, &progress));
            }
            let ended = runtime.block_on(run(interrupt));
            progress.close_forms();
            ended
        });
        progress.finish();
        // A look-up of a host's name, or a native plugin, cannot be stopped, and must not hold up the exit.
        runtime.shutdown_background();
        // From here on steps may have run, so no failure may claim that nothing did.
        let concluded = ended.and_then(|(folder, report)| {
            conclude(&ManuallyDrop::new(report), &folder, &workflow.root, &running.reports)
        });
        concluded.inspect_err(terminal::report_error).unwrap_or(Exit::Failed)
    }
}

pub fn conclude(
    report: &Report,
    folder: &RunFolder,
    root: &Path,
    reports: &Reports,
) -> anyhow::Result<Exit> {
    let on_terminal = std::io::stdout().is_terminal();
    if reports.json {
        terminal::print_json(&RunJson::of(report, folder))?;
    } else if report.status == RunStatus::Succeeded
        && let Some(results) = summary::results(report)
    {
        terminal::print_text(&if on_terminal {
            format!("\n{}", terminal::plain(&results))
        } else {
            results
        })?;
    }
    terminal::tell(&format!("\n{}", summary::closing(report, folder, root, Stream::Stderr)));
    ci::write_reports(report, root, reports).map(|()| report.status.into())
}
