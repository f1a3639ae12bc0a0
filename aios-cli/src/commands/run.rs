//! `aios run` and `aios resume`

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use aios_exec_worker::Worker;
use aios_run::{Executors, Given, Options, Report, Run, RunFolder, RunStatus, StepStatus, Store};
use aios_spec::model::ExecutorKind;
use aios_spec::{Disk, Files, Workflow};
use anyhow::{Context, bail};
use serde_json::{Value, json};

use unicode_normalization::UnicodeNormalization;

use crate::args::{self, Running};
use crate::draw::Drawing;
use crate::exit::Exit;
use crate::json::RunJson;
use crate::progress::Progress;
use crate::terminal::{self, Stream};
use crate::{load, signals, summary};

/// The embedded JavaScript engine recurses on the threads that run it.
const THREAD_STACK: usize = 8 << 20;

pub fn run(args::Run { path, dry_run, running }: args::Run) -> anyhow::Result<Exit> {
    let workflow = load::workflow(&path, load::is_error)?;
    let options = options(&running, &Options::default())?;
    let run = Run::prepare(&workflow, executors(&workflow), given(&running)?, options)?;
    if dry_run { rehearse(&workflow, running.json) } else { execute(run, &workflow, running.json) }
}

pub fn resume(args::Resume { run, from, running }: args::Resume) -> anyhow::Result<Exit> {
    let store = Store::nearest(&std::env::current_dir()?);
    let claim = store.find(run.as_deref())?.claim()?;
    let (report, changes_inputs) =
        (&claim.report, !running.input.is_empty() || running.inputs.is_some());
    if report.status == RunStatus::Succeeded && from.is_empty() && !changes_inputs {
        terminal::tell(
            "This run has succeeded already. To repeat a part of it, add `--from STEP`.\n",
        );
        return conclude(report, &claim.folder, store.root(), running.json);
    }
    let workflow = load::workflow(&store.root().join(&report.opening.workflow), load::is_error)?;
    let options = options(&running, &report.opening.options)?;
    let run = Run::prepare_resumed(
        &workflow,
        executors(&workflow),
        given(&running)?,
        options,
        claim,
        &from,
    )?;
    execute(run, &workflow, running.json)
}

fn executors(workflow: &Workflow) -> Executors {
    Executors::default().with(ExecutorKind::Worker, Worker::new(workflow.config.interpreters()))
}

/// A resumed run keeps the options that it began with, unless they are given anew.
fn options(running: &Running, earlier: &Options) -> anyhow::Result<Options> {
    let out = running
        .out
        .as_ref()
        .map(std::path::absolute)
        .transpose()
        .context("cannot use the `--out` folder")?;
    Ok(Options {
        jobs: running.jobs.map(usize::from).or(earlier.jobs),
        no_cache: running.no_cache || earlier.no_cache,
        allow_unchecked: running.allow_unchecked || earlier.allow_unchecked,
        out: out.or(earlier.out.clone()),
    })
}

fn given(running: &Running) -> anyhow::Result<Given> {
    let read = |path: &Path| -> anyhow::Result<Vec<(String, Value)>> {
        match aios_spec::data::parse(path, &Disk.read(path)?).map_err(anyhow::Error::msg)? {
            Value::Object(values) => {
                Ok(values.into_iter().map(|(name, it)| (name.nfc().collect(), it)).collect())
            }
            Value::Null => Ok(Vec::new()),
            _ => bail!("it should map each input's name to its value"),
        }
    };
    let values = running
        .inputs
        .as_ref()
        .map(|path| read(path).with_context(|| format!("cannot read {}", path.display())));
    let (texts, folder) = (running.input.clone(), std::env::current_dir()?);
    Ok(Given { values: values.transpose()?.unwrap_or_default(), texts, folder })
}

fn rehearse(workflow: &Workflow, as_json: bool) -> anyhow::Result<Exit> {
    let plan = &workflow.plan;
    if as_json {
        let steps = plan
            .order
            .iter()
            .map(|id| json!({ "id": *plan[*id].task.id, "task": *plan[*id].task.name }));
        terminal::print_json(
            &json!({ "dry_run": true, "estimate": plan.estimate(), "steps": Value::from_iter(steps) }),
        )?;
    } else {
        terminal::print_text(&Drawing::of(plan).text())?;
    }
    terminal::tell("The workflow and its inputs are in order. Nothing ran.\n");
    Ok(Exit::Succeeded)
}

fn execute(run: Run, workflow: &Workflow, as_json: bool) -> anyhow::Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_stack_size(THREAD_STACK)
        .build()?;
    let interrupt = runtime.block_on(async { signals::listen() })?;
    let progress = Arc::new(Progress::new());
    let ended = runtime.block_on(run.execute(progress.clone(), interrupt));
    progress.finish();
    // From here on steps may have run, so no failure may claim that nothing did.
    let concluded = ended.map_err(anyhow::Error::from).and_then(|(folder, report)| {
        mention_missing_notifiers(workflow, &report);
        conclude(&report, &folder, &workflow.root, as_json)
    });
    Ok(concluded.inspect_err(terminal::report_error).unwrap_or(Exit::Failed))
}

fn mention_missing_notifiers(workflow: &Workflow, report: &Report) {
    for id in workflow.plan.ids().filter(|id| report[*id].status == StepStatus::Failed) {
        let task = &workflow.plan[id].task;
        for channel in task.error_handling.notification.iter().filter(|channel| *channel != "log") {
            let message = format!(
                "{} asks for a notification by {channel}, which this version cannot send",
                task.label()
            );
            terminal::tell(&terminal::warning(&message));
        }
    }
}

fn conclude(
    report: &Report,
    folder: &RunFolder,
    root: &Path,
    as_json: bool,
) -> anyhow::Result<Exit> {
    let on_terminal = std::io::stdout().is_terminal();
    if as_json {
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
    Ok(report.status.into())
}
