//! What goes wrong between machines.

use std::fs;
use std::process::Child;

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::cluster::{Cluster, wait_until};
use crate::checks::same;
use crate::e2e::World;
use crate::product::each;

pub fn lost_worker(world: &World) -> Result<()> {
    for signal in [Signal::KILL, Signal::TERM] {
        let cluster = Cluster::usual(world)?;
        let run = cluster.start("stuck.md")?;
        let (sleeper, worker) = stuck(&cluster)?;
        let worker = cluster
            .workers
            .iter()
            .find(|it| it.id().to_string() == worker)
            .context("no worker has it")?;
        kill_process(Pid::from_child(worker), signal)?;
        let report = finish(run, 0)?;
        same!(each(&report["steps"], "attempts"), [1, 1]);
        let trace = cluster.read_shared("trace");
        let [first, second, again] = trace.lines().collect::<Vec<_>>()[..] else {
            anyhow::bail!("the trace is {trace}")
        };
        ensure!(first.starts_with("1 1 ") && second == again, "the trace is {trace}");
        wait_until("the old process to end", || is_gone(&sleeper))?;
    }
    Ok(())
}

pub fn restarts(world: &World) -> Result<()> {
    let mut cluster = Cluster::usual(world)?;
    let (code, report) = cluster.run(&["review.md", "--detach"])?;
    same!(code, Some(0));
    let run = report["run_id"].as_str().unwrap_or_default();
    wait_until("the question", || {
        cluster.submitter.json(&["show", "--json"]).is_ok_and(|it| it["status"] == "waiting")
    })?;
    cluster.kill_workers();
    cluster.start_server()?;
    // It is answered from a folder that has never seen the run, while no worker is up.
    let answered = cluster.folders[1].aios(&[
        "answer",
        run,
        "2",
        "-i",
        "note=good",
        "--temporal",
        &cluster.address,
    ])?;
    ensure!(answered.status.success(), "{answered:?}");
    cluster.start_workers(2, 8)?;
    let (code, report) = cluster.submitter.outcome(&["resume", "--wait"])?;
    same!((code, report["outputs"]["result"].as_str()), (Some(0), Some("Ride on: good")));
    same!(each(&report["steps"], "attempts"), [1, 1, 1]);
    Ok(())
}

pub fn cancelling(world: &World) -> Result<()> {
    let cluster = Cluster::usual(world)?;
    for is_by_command in [false, true] {
        let _ = fs::remove_file(cluster.shared.path().join("stuck"));
        let run = cluster.start("stuck.md")?;
        let (sleeper, _) = stuck(&cluster)?;
        if is_by_command {
            let shown = cluster.submitter.json(&["show", "--json"])?;
            let cancelled = cluster
                .submitter
                .aios(&["cancel", shown["run_id"].as_str().unwrap_or_default()])?;
            ensure!(cancelled.status.success(), "{cancelled:?}");
        } else {
            kill_process(Pid::from_child(&run), Signal::INT)?;
        }
        let report = finish(run, 130)?;
        same!(each(&report["steps"], "status"), ["succeeded", "cancelled"]);
        ensure!(is_gone(&sleeper), "a process outlived its step");
        let (code, report) = cluster.submitter.outcome(&["resume"])?;
        same!(code, Some(0));
        same!(each(&report["steps"], "attempts"), [1, 2]);
    }
    Ok(())
}

pub fn refusals(world: &World) -> Result<()> {
    let cluster = Cluster::usual(world)?;
    let (script, arguments) = (
        fs::read_to_string(cluster.submitter.path().join("write.sh"))?,
        ["files.md", "-i", "draft=draft.txt"],
    );
    cluster.submitter.write("draft.txt", "ours")?;
    cluster.folders[0].write("write.sh", "#!/bin/sh\ntouch ran\n")?;
    cluster.folders[0].write("draft.txt", "theirs")?;
    let (code, report) = cluster.run(&arguments)?;
    ensure!(
        code == Some(1)
            && report["error"].to_string().contains("does not have write.sh as submitted"),
        "{report}"
    );
    ensure!(!cluster.folders[0].path().join("ran").exists(), "the other script ran");
    cluster.folders[0].write("write.sh", &script)?;
    same!(cluster.submitter.outcome(&["resume"])?.1["outputs"]["text"], "OURS");
    let kept = cluster.folders[0].shell(&["env"], "cat .aios/runs/*/displaced/*/draft.txt")?;
    same!(kept.stdout, b"theirs");

    // An answer outlasts a worker's refusal.
    let run = cluster.run(&["review.md"])?.1["run_id"].take();
    let review = fs::read_to_string(cluster.submitter.path().join("review.md"))?;
    let give_workers =
        |text: &str| cluster.folders.iter().try_for_each(|it| it.write("review.md", text));
    give_workers("")?;
    cluster.submitter.aios(&[
        "answer",
        run.as_str().unwrap_or_default(),
        "2",
        "-i",
        "note=kept",
    ])?;
    same!(cluster.submitter.outcome(&["resume"])?.0, Some(1));
    give_workers(&review)?;
    same!(cluster.submitter.outcome(&["resume"])?.1["outputs"]["result"], "Ride on: kept");

    let contract = "task: edit()\nresponsavel_type: Worker\nlogic: return\n**Contract:**\n- files_expected: [{ path: a, op: create }]\n";
    cluster.submitter.write("contract.md", contract)?;
    let refused = cluster.start("contract.md")?.wait_with_output()?;
    ensure!(
        refused.status.code() == Some(2)
            && String::from_utf8(refused.stderr)?.contains("proved against one disk"),
        "it was not refused"
    );
    Ok(())
}

pub fn own_files(world: &World) -> Result<()> {
    let cluster = Cluster::usual(world)?;
    let (project, read) =
        (&cluster.submitter, |name| fs::read_to_string(cluster.submitter.path().join(name)));
    let submit = |text: &str, options: &[&str]| {
        project.write("draft.txt", text)?;
        let draft = format!("draft={}", project.path().join("draft.txt").display());
        let (_, report) =
            cluster.run(&[&["files.md", "-i", &draft, "--out", "out"], options].concat())?;
        anyhow::Ok(report["run_id"].as_str().unwrap_or_default().to_owned())
    };
    let old = submit("old", &["--detach"])?;
    wait_until("its end", || {
        cluster.temporal(&["workflow", "list"]).is_ok_and(|it| it.contains("Completed"))
    })?;
    submit("new", &[])?;
    same!(project.outcome(&["resume", &old])?.0, Some(0));
    same!(
        [read("draft.txt")?, read("letter.txt")?, read("out/letter.txt")?],
        ["new", "NEW", "NEW"]
    );

    // A reviewer who touches the file up is asked again, about that.
    let run = cluster.run(&["signing.md", "-i", "draft=draft.txt"])?.1["run_id"].take();
    let answer =
        || project.aios(&["answer", run.as_str().unwrap_or_default(), "1", "-i", "signed=yes"]);
    project.write("draft.txt", "edited")?;
    same!(answer()?.status.code(), Some(2));
    same!(project.outcome(&["resume"])?.0, Some(3));
    same!(answer()?.status.code(), Some(0));
    same!(project.outcome(&["resume"])?.1["outputs"]["text"], "edited");
    Ok(())
}

pub fn out_of_reach(world: &World) -> Result<()> {
    let cluster = Cluster::usual(world)?;
    let run = cluster.run(&["review.md"])?.1["run_id"].take();
    let (run, project) = (run.as_str().unwrap_or_default(), &cluster.submitter);
    let elsewhere =
        project.shell(&["env", "TEMPORAL_NAMESPACE=temporal-system"], r#""$0" resume"#)?;
    ensure!(
        String::from_utf8(elsewhere.stderr)?.contains("is in the namespace `default`"),
        "it was not refused"
    );
    let astray = project.shell(&["env", "AIOS_STORE=other"], &format!(r#""$0" cancel {run}"#))?;
    ensure!(
        String::from_utf8(astray.stderr)?.contains("is not in the store"),
        "another store was taken"
    );
    cluster.temporal(&["workflow", "terminate", "-w", run])?;
    let answered = project.aios(&["answer", run, "2", "-i", "note=late"])?;
    ensure!(
        String::from_utf8(answered.stderr)?.contains("no longer runs it"),
        "the answer seemed to be sent"
    );
    project.aios(&["cancel", run])?;
    same!(project.json(&["show", "--json"])?["status"], "cancelled");
    same!(project.outcome(&["resume"])?.1["outputs"]["result"], "Ride on: late");
    Ok(())
}

/// The ids of the process that `stuck.sh` waits for, and of its worker.
fn stuck(cluster: &Cluster) -> Result<(String, String)> {
    wait_until("the step", || cluster.read_shared("stuck").ends_with('\n'))?;
    let ids = cluster.read_shared("stuck");
    ids.trim().split_once(' ').map(|(one, other)| (one.into(), other.into())).context("no ids")
}

fn is_gone(process: &str) -> bool {
    fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default().is_empty()
}

fn finish(run: Child, code: i32) -> Result<Value> {
    let output = run.wait_with_output()?;
    ensure!(output.status.code() == Some(code), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}
