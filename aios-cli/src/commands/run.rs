//! `aios run` and `aios resume`

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aios_notify::Channels;
use aios_run::{Options, Run, RunStatus, Store};
use aios_spec::Workflow;
use anyhow::Context;
use serde_json::{Value, json};

use crate::args::{self, Running};
use crate::draw::Drawing;
use crate::exit::Exit;
use crate::session::{Session, conclude};
use crate::{executors, form, load, remote, runtime, terminal};

pub fn run(args::Run { path, dry_run, targets, running }: args::Run) -> anyhow::Result<Exit> {
    let options = Options { targets: targets.names, ..options(&running, &Options::default())? };
    let Some(workflow) = workflow(&path, &options, &[])? else {
        return nothing_left(running.reports.json);
    };
    let mut given = load::given(&running.values)?;
    if !dry_run && form::keyboard::is_at_hand() {
        form::ask_for_inputs(&workflow, &mut given);
    }
    let run = Run::prepare(&workflow, executors::of(&workflow, &options)?, given, options)?;
    if dry_run {
        rehearse(&workflow, running.reports.json)
    } else {
        execute(run, &workflow, &running)
    }
}

pub fn resume(args::Resume { run, from, running }: args::Resume) -> anyhow::Result<Exit> {
    let store = Store::nearest(&std::env::current_dir()?);
    let mut claim =
        remote::find(&store, run.as_deref(), running.server.temporal.as_deref())?.claim()?;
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
    if options.temporal.is_some() {
        let is_the_same = options
            == Options { temporal: options.temporal.clone(), ..report.opening.options.clone() };
        match remote::carry_on(
            claim,
            &workflow,
            &running,
            changes_inputs || !from.is_empty() || !is_the_same,
        )? {
            Ok(exit) => return Ok(exit),
            Err(idle) => claim = *idle,
        }
    }
    let executors = executors::of(&workflow, &options)?;
    let run =
        Run::prepare_resumed(&workflow, executors, load::given(values)?, options, claim, &from)?;
    execute(run, &workflow, &running)
}

/// `None` for a task list with nothing left to do. Freeing it piece by piece would only delay the exit.
fn workflow(
    path: &Path,
    options: &Options,
    earlier: &[String],
) -> anyhow::Result<Option<ManuallyDrop<Workflow>>> {
    if !load::is_task_list(path) {
        return Ok(Some(ManuallyDrop::new(load::runnable(path, options)?)));
    }
    anyhow::ensure!(
        options.replay.is_none(),
        "a task list is proved against the disk, so it cannot be replayed"
    );
    anyhow::ensure!(
        options.temporal.is_none(),
        "a task list is proved against one disk, so it cannot run on Temporal"
    );
    Ok(load::list_as_workflow(path, earlier, &options.targets)?.map(ManuallyDrop::new))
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

/// A resumed run keeps the options that it began with, unless they are given anew.
fn options(running: &Running, earlier: &Options) -> anyhow::Result<Options> {
    let path = |given: &Option<PathBuf>, earlier: &Option<PathBuf>| {
        let path = given.as_ref().or(earlier.as_ref()).map(std::path::absolute);
        path.transpose().context("an option has an empty path")
    };
    let temporal = running.server.temporal.clone().or(earlier.temporal.clone());
    anyhow::ensure!(temporal.is_some() || !running.detach, "`--detach` needs `--temporal ADDRESS`");
    Ok(Options {
        temporal,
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
    if run.options().temporal.is_some() {
        return remote::submit(run, workflow, running);
    }
    let session = Session::new(runtime::new()?, running)?;
    let (progress, notifier) =
        (session.progress.clone(), Arc::new(Channels(workflow.config.notify.clone())));
    Ok(session.attend(workflow, async |interrupt| {
        Ok(run.execute(progress, Some(notifier), interrupt).await?)
    }))
}
