//! A machine that denies a run what it needs. Mounts are made in a namespace of their own.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Output};

use anyhow::{Context, Result, ensure};

use super::{World, chain, is_clear};
use crate::checks::same;
use crate::product::{Project, each};

/// A run that had not begun is begun again.
const CARRY_ON: &str =
    r#"if "$0" show >/dev/null 2>&1; then "$0" resume; else "$0" run workflow.md; fi"#;

pub fn full_disk(world: &World) -> Result<()> {
    let (mut random, mut stopped) = (world.random(), 0);
    for _ in 0..world.trials() {
        let (project, size) = (chain::project(world, "")?, 4 * random.u32(1..50));
        let script = format!(
            r#"mkdir .aios && mount -t tmpfs -o size={size}k tmpfs .aios || exit
            "$0" run workflow.md >/dev/null 2>said; echo $? >code
            mount -o remount,size=64m .aios; {CARRY_ON}"#
        );
        let causes = ["disk is full", "No space left"];
        stopped += recovers(&project, &["unshare", "-rm"], &script, &causes)
            .with_context(|| format!("with {size} KiB"))?;
    }
    ensure!(stopped > 0, "the disk was never full");
    Ok(())
}

pub fn open_files(world: &World) -> Result<()> {
    let mut stopped = 0;
    for limit in 4..=28 {
        let project = chain::project(world, "")?;
        let script = format!(
            r#"prlimit --nofile={limit} "$0" run workflow.md >/dev/null 2>said; echo $? >code; {CARRY_ON}"#
        );
        stopped += recovers(&project, &["env"], &script, &["Too many open files"])
            .with_context(|| format!("with {limit} files"))?;
    }
    ensure!(stopped > 0, "there were always enough");
    Ok(())
}

/// `script` leaves how its first run ended in `code` and `said`. Gives 1 if that was stopped.
fn recovers(project: &Project, wrapper: &[&str], script: &str, causes: &[&str]) -> Result<usize> {
    chain::has_succeeded(&project.shell(wrapper, script)?)?;
    chain::never_went_back(project)?;
    let code: i32 = fs::read_to_string(project.path().join("code"))?.trim().parse()?;
    if code != 0 {
        let (status, stderr) =
            (ExitStatus::from_raw(code << 8), fs::read(project.path().join("said"))?);
        is_clear(&Output { status, stdout: Vec::new(), stderr }, causes)?;
    }
    Ok(usize::from(code != 0))
}

pub fn read_only(world: &World) -> Result<()> {
    let project = chain::stopped(world)?;
    let frozen = |command: &str| {
        let script = format!(r#"mount --bind -o ro . . && cd "$PWD" && "$0" {command}"#);
        project.shell(&["unshare", "-rm"], &script)
    };
    for command in ["run workflow.md", "resume"] {
        is_clear(&frozen(command)?, &["Read-only file system"])?;
    }
    let shown = frozen("show")?;
    ensure!(String::from_utf8_lossy(&shown.stdout).contains("11 succeeded"), "{shown:?}");
    chain::has_succeeded(&project.aios(&["resume"])?)?;
    chain::never_went_back(&project)
}

pub fn closed_streams(world: &World) -> Result<()> {
    for streams in [">&-", "2>&-", "| true", "2>&1 | true", ">/dev/full", "2>/dev/full"] {
        let project = chain::project(world, "")?;
        let ran = project.shell(&["env"], &format!(r#""$0" run workflow.md {streams}"#))?;
        if streams == ">/dev/full" {
            is_clear(&ran, &["No space left"])?;
        } else {
            ensure!(ran.status.success(), "with {streams}: {ran:?}");
        }
        same!(project.json(&["show", "--json"])?["outputs"]["text"], chain::result());
    }
    Ok(())
}

pub fn dying_interpreter(world: &World) -> Result<()> {
    let python = "import os\ndef work(inputs):\n    if os.environ['AIOS_ATTEMPT'] == '1':\n        os.kill(os.getpid(), 9)\n";
    let node =
        "exports.work = () => { if (process.env.AIOS_ATTEMPT == 1) process.kill(process.pid, 9) }";
    for (name, script) in [("work.py", python), ("work.cjs", node)] {
        let step = format!("task: work()\nresponsavel_type: Worker\n**Scripts:**\n- {name}\n");
        let project = Project::new(&world.aios, &[("workflow.md", &step), (name, script)])?;
        is_clear(
            &project.aios(&["run", "workflow.md"])?,
            &["the interpreter was killed by signal 9"],
        )?;
        project.write("workflow.md", &(step + "**Error Handling:**\n- strategy: retry\n"))?;
        let report = project.run(&[])?;
        same!(report["status"], "succeeded");
        same!(each(&report["steps"], "attempts"), [2]);
    }
    Ok(())
}
