//! `run`, `resume`, `show`, `answer` and `cancel`, for a run on Temporal.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use aios_run::remote::Mirror;
use aios_run::{Claim, Error, Observer, Record, Report, Run, RunFolder, RunStatus, Store};
use aios_spec::Workflow;
use aios_temporal::{Archive, Client};
use anyhow::{Context, Result, ensure};
use tokio::runtime::Runtime;

use crate::args::{Cancel, Running};
use crate::exit::Exit;
use crate::json::RunJson;
use crate::session::{Session, conclude};
use crate::terminal::{self, Stream};
use crate::{load, runtime, summary};

/// How long the workers are given to take an answer up.
const PATIENCE: Duration = Duration::from_secs(5);

/// A file in the run's folder. After an answer, the next resume says what came of it, as it does for a
/// local run, and does not at once try a failed step again.
const ANSWERED: &str = "answered";

pub fn submit(run: Run, workflow: &Workflow, running: &Running) -> Result<Exit> {
    let (runtime, client) = connect(run.options().temporal.as_deref(), &workflow.root)?;
    let session = Session::new(runtime, running)?;
    let mirror = session.runtime.block_on(client.submit(run, workflow, session.progress.clone()));
    follow(session, &client, mirror?, workflow, running)
}

/// Follows the run if it is still under way, and else gives it back for a new sitting.
pub fn carry_on(
    claim: Claim,
    workflow: &Workflow,
    running: &Running,
    has_changes: bool,
) -> Result<Result<Exit, Box<Claim>>> {
    let (run_id, earlier) = (&claim.folder.id, &claim.report.opening.options.temporal);
    let (runtime, client) =
        connect(running.server.temporal.as_deref().or(earlier.as_deref()), &workflow.root)?;
    let was_answered = fs::remove_file(claim.folder.path.join(ANSWERED)).is_ok();
    match claim.report.is_under_way() {
        false if was_answered && !has_changes && claim.report.status != RunStatus::Cancelled => {
            return conclude(&claim.report, &claim.folder, &workflow.root, &running.reports)
                .map(Ok);
        }
        false => return Ok(Err(claim.into())),
        true => {}
    }
    if !runtime.block_on(client.is_running(run_id))? {
        let mut mirror = client.archive.mirror(claim, Arc::new(Quiet))?;
        // It has ended only just now, and there is nothing more to wait for.
        if !runtime.block_on(client.archive.catch_up(&mut mirror))? {
            return Ok(Err(mirror.close()?.into()));
        }
        return follow(Session::new(runtime, running)?, &client, mirror, workflow, running).map(Ok);
    }
    ensure!(
        !has_changes,
        "the run is under way, so nothing about it can change; first `aios cancel {run_id}`"
    );
    let session = Session::new(runtime, running)?;
    let mirror = client.archive.mirror(claim, session.progress.clone())?;
    follow(session, &client, mirror, workflow, running).map(Ok)
}

fn follow(
    session: Session,
    client: &Client,
    mut mirror: Mirror,
    workflow: &Workflow,
    running: &Running,
) -> Result<Exit> {
    if running.detach {
        let run_id = &mirror.folder().id;
        session.progress.finish();
        terminal::tell(&format!(
            "Next: aios show {run_id}{}\n",
            summary::project_flag(&workflow.root)
        ));
        match running.reports.json {
            true => terminal::print_json(&RunJson::of(mirror.report(), mirror.folder()))?,
            false => terminal::print_text(&format!("{run_id}\n"))?,
        }
        return Ok(Exit::Succeeded);
    }
    Ok(session.attend(workflow, async |interrupt| {
        let followed = client.follow(&mut mirror, workflow, interrupt).await;
        let Claim { folder, report, .. } = mirror.close()?;
        let _ = fs::remove_file(folder.path.join(ANSWERED));
        Ok(followed.map(|()| (folder, report))?)
    }))
}

pub fn catch_up(store: &Store, run_id: &str) -> Result<RunFolder> {
    let archive = Archive::of(store.root(), load::config(store.root())?)?;
    runtime::new()?.block_on(async {
        let is_known =
            store.run(run_id.into()).last_written().is_some() || archive.has_run(run_id).await?;
        ensure!(is_known, "the store has no run `{run_id}`; give its whole id");
        let folder = store.make_run(run_id.into())?;
        refresh(&archive, &folder).await.map(|()| folder)
    })
}

async fn refresh(archive: &Archive, folder: &RunFolder) -> Result<()> {
    let Some(mut mirror) = mirror(archive, folder)? else { return Ok(()) };
    archive.catch_up(&mut mirror).await?;
    Ok(mirror.close().map(drop)?)
}

/// `None` while another process here follows the run, and so keeps its journal up to date.
fn mirror(archive: &Archive, folder: &RunFolder) -> Result<Option<Mirror>> {
    match folder.clone().claim_any() {
        Err(Error::Refused(_)) => Ok(None),
        claim => Ok(Some(archive.mirror(claim?, Arc::new(Quiet))?)),
    }
}

/// Returns once the run has taken the answer up, or has had time enough to.
pub fn send_answer(
    folder: &RunFolder,
    workflow: &Workflow,
    address: &str,
    question: &str,
) -> Result<()> {
    let unsent =
        || format!("the answer is recorded here, and `aios resume {}` will send it", folder.id);
    let (runtime, client) = connect(Some(address), &workflow.root).with_context(unsent)?;
    fs::write(folder.path.join(ANSWERED), "")?;
    runtime.block_on(async {
        let started = Instant::now();
        ensure!(
            client.is_running(&folder.id).await.with_context(unsent)?,
            "Temporal no longer runs it; {}",
            unsent()
        );
        client
            .send_replies(folder, &folder.report()?, workflow, &mut HashSet::new())
            .await
            .with_context(unsent)?;
        let is_to_come = |report: Report| {
            report.is_under_way() && report.open_questions().any(|(_, it)| it.id == question)
        };
        while started.elapsed() < PATIENCE && is_to_come(folder.report()?) {
            tokio::time::sleep(Duration::from_millis(50)).await;
            refresh(&client.archive, folder).await?;
        }
        Ok(())
    })
}

pub fn cancel(Cancel { run, server }: Cancel) -> Result<Exit> {
    let store = Store::nearest(&std::env::current_dir()?);
    let folder = super::find(&store, Some(&run), server.temporal.as_deref())?;
    let report = folder.report()?;
    let address = server.temporal.as_ref().or(report.opening.options.temporal.as_ref());
    let address = address
        .context("that run is not on Temporal; Ctrl-C or SIGTERM cancels one on this machine")?;
    ensure!(
        report.is_under_way(),
        "the run {} has ended already, as `{}`",
        folder.id,
        report.status
    );
    let (runtime, client) = connect(Some(address), store.root())?;
    match mirror(&client.archive, &folder)? {
        Some(mut mirror) => {
            runtime.block_on(client.stop(&mut mirror))?;
            let report = mirror.close()?.report;
            if !report.is_under_way() {
                terminal::tell(&summary::closing(&report, &folder, store.root(), Stream::Stderr));
            }
        }
        None => runtime.block_on(client.cancel(&folder.id))?,
    }
    Ok(Exit::Succeeded)
}

fn connect(address: Option<&str>, root: &Path) -> Result<(Runtime, Client)> {
    let (runtime, config) = (runtime::new()?, load::config(root)?);
    let client = runtime
        .block_on(Client::connect(address.unwrap_or_default(), Archive::of(root, config)?))?;
    Ok((runtime, client))
}

/// For catching up with what nobody is watching.
struct Quiet;

impl Observer for Quiet {
    fn record(&self, _: &Record, _: &Report) {}

    fn log(&self, _: &str, _: &str) {}

    fn warn(&self, message: &str) {
        terminal::tell(&terminal::warning(message));
    }
}
