//! `aios run` and `aios resume`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use aios_contract::Foreman;
use aios_exec_agente::Agente;
use aios_exec_clone::Emulator;
use aios_exec_worker::Worker;
use aios_notify::Channels;
use aios_plugin_host::Host;
use aios_run::{Executors, Models, Options, Report, Run, RunFolder, RunStatus, Store};
use aios_spec::Workflow;
use aios_spec::model::ExecutorKind;
use anyhow::Context;
use serde_json::{Value, json};

use crate::args::{self, Reports, Running};
use crate::draw::Drawing;
use crate::exit::Exit;
use crate::json::RunJson;
use crate::progress::Progress;
use crate::terminal::{self, Stream};
use crate::{ci, form, load, runtime, signals, summary};

pub fn run(args::Run { path, dry_run, targets, running }: args::Run) -> anyhow::Result<Exit> {
    let options = Options { targets: targets.names, ..options(&running, &Options::default())? };
    let Some(workflow) = workflow(&path, &options, &[])? else {
        return nothing_left(running.reports.json);
    };
    let mut given = load::given(&running.values)?;
    if !dry_run && form::keyboard::is_at_hand() {
        form::ask_for_inputs(&workflow, &mut given);
    }
    let run = Run::prepare(&workflow, executors(&workflow, &options)?, given, options)?;
    if dry_run {
        rehearse(&workflow, running.reports.json)
    } else {
        execute(run, &workflow, &running)
    }
}

pub fn resume(args::Resume { run, from, running }: args::Resume) -> anyhow::Result<Exit> {
    let store = Store::nearest(&std::env::current_dir()?);
    let claim = store.find(run.as_deref())?.claim()?;
    let (report, values) = (&claim.report, &running.values);
    let changes_inputs = !values.input.is_empty() || values.inputs.is_some();
    if report.status == RunStatus::Succeeded && from.is_empty() && !changes_inputs {
        terminal::tell(
            "This run has succeeded already. To repeat a part of it, add `--from STEP`.\n",
        );
        return conclude(report, &claim.folder, store.root(), &running.reports);
    }
    let options = options(&running, &report.opening.options)?;
    let earlier: Vec<_> = report.steps.iter().map(|step| step.info.id.clone()).collect();
    let Some(workflow) =
        workflow(&store.root().join(&report.opening.workflow), &options, &earlier)?
    else {
        return nothing_left(running.reports.json);
    };
    let executors = executors(&workflow, &options)?;
    let run =
        Run::prepare_resumed(&workflow, executors, load::given(values)?, options, claim, &from)?;
    execute(run, &workflow, &running)
}

/// `None` for a task list with nothing left to do.
fn workflow(
    path: &Path,
    options: &Options,
    earlier: &[String],
) -> anyhow::Result<Option<Workflow>> {
    if !load::is_task_list(path) {
        return load::runnable(path, options).map(Some);
    }
    anyhow::ensure!(
        options.replay.is_none(),
        "a task list is proved against the disk, so it cannot be replayed"
    );
    load::list_as_workflow(path, earlier, &options.targets)
}

fn nothing_left(as_json: bool) -> anyhow::Result<Exit> {
    terminal::tell("Every task of the list is completed.\n");
    if as_json {
        terminal::print_json(
            &json!({ "run_id": null, "status": RunStatus::Succeeded, "outputs": {}, "cost_usd": 0.0, "steps": [] }),
        )?;
    }
    Ok(Exit::Succeeded)
}

fn executors(workflow: &Workflow, options: &Options) -> anyhow::Result<Executors> {
    let config = &workflow.config;
    let agente = Arc::new(Agente::new(config.clone(), options.jobs));
    if load::is_task_list(&workflow.path) {
        let model = Models::choose(workflow, options).first().cloned().unwrap_or_default();
        let foreman = Foreman::new(load::board(&workflow.path)?, agente, model)?;
        return Ok(Executors::default().with_plugin(Foreman::NAME, Arc::new(foreman)));
    }
    let plugins = Arc::new(Host::new(config.clone()));
    Ok(Executors::default()
        .with(ExecutorKind::Worker, Arc::new(Worker::new(config.interpreters())))
        .with(ExecutorKind::Clone, Arc::new(Emulator::new(agente.clone(), plugins.clone())))
        .with(ExecutorKind::Agente, agente)
        .with_plugin_host(plugins))
}

/// A resumed run keeps the options that it began with, unless they are given anew.
fn options(running: &Running, earlier: &Options) -> anyhow::Result<Options> {
    let path = |given: &Option<PathBuf>, earlier: &Option<PathBuf>| {
        let path = given.as_ref().or(earlier.as_ref()).map(std::path::absolute);
        path.transpose().context("an option has an empty path")
    };
    Ok(Options {
        jobs: running.jobs.map(usize::from).or(earlier.jobs),
        no_cache: running.no_cache || earlier.no_cache,
        allow_unchecked: running.allow_unchecked || earlier.allow_unchecked,
        out: path(&running.out, &earlier.out)?,
        model: running.model.clone().or(earlier.model.clone()),
        budget_usd: running.budget.map_or(earlier.budget_usd, |budget| budget.0),
        record: path(&running.record, &earlier.record)?,
        replay: path(&running.replay, &earlier.replay)?,
        targets: earlier.targets.clone(),
        locked: running.locked || earlier.locked,
    })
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

fn execute(run: Run, workflow: &Workflow, running: &Running) -> anyhow::Result<Exit> {
    let runtime = runtime::new()?;
    let interrupt = runtime.block_on(async { signals::listen() })?;
    let (caller, calls) = mpsc::channel();
    let has_forms = form::keyboard::is_at_hand();
    let progress = Arc::new(Progress::new(has_forms.then_some(caller), running.wait));
    let notifier = Arc::new(Channels(workflow.config.notify.clone()));
    let ended = std::thread::scope(|threads| {
        if has_forms {
            threads.spawn(|| form::attend(calls, workflow, &progress));
        }
        let ended = runtime.block_on(run.execute(progress.clone(), Some(notifier), interrupt));
        progress.close_forms();
        ended
    });
    progress.finish();
    // A look-up of a host's name, or a native plugin, cannot be stopped, and must not hold up the exit.
    runtime.shutdown_background();
    // From here on steps may have run, so no failure may claim that nothing did.
    let concluded = ended
        .map_err(anyhow::Error::from)
        .and_then(|(folder, report)| conclude(&report, &folder, &workflow.root, &running.reports));
    Ok(concluded.inspect_err(terminal::report_error).unwrap_or(Exit::Failed))
}

fn conclude(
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
