//! Times whole processes with default settings, in turns, and checks the result of each.

mod cases;
mod hooks;

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use crate::product::{Aios, cache_home, repository};
use cases::Case;

const VALIDATING: &str = "Validating 171 real tasks in 152 files";

/// If a project has this file, it is what a program reads.
const STDIN: &str = "stdin.log";

pub fn run(filter: &str, rounds: usize) -> anyhow::Result<()> {
    let bench = Bench { aios: Aios::build("release")?, path: path_without_shims()? };
    println!("| Work | aios | make | Ratio |\n|---|--:|--:|--:|");
    for case in cases::all().iter().filter(|case| case.name.contains(filter)) {
        let (aios, make) = bench.measure(case, rounds.max(1)).with_context(|| case.name.clone())?;
        let beside =
            make.map(|make| format!("{} | {:.2}", millis(make), aios.div_duration_f64(make)));
        println!("| {} | {} | {} |", case.name, millis(aios), beside.unwrap_or(" | ".into()));
    }
    let corpus = repository().join("../shared/corpus");
    if VALIDATING.contains(filter) && corpus.exists() {
        println!("| {VALIDATING} | {} |  |  |", millis(bench.validating(&corpus, rounds.max(1))?));
    }
    if hooks::NAME.contains(filter) {
        for (name, time) in bench.hooks(rounds.max(1))? {
            println!("| {name} | {} |  |  |", millis(time));
        }
    }
    Ok(())
}

struct Bench {
    aios: Aios,
    path: OsString,
}

impl Bench {
    /// The medians for aios and for make, after one round that is not counted.
    fn measure(&self, case: &Case, rounds: usize) -> anyhow::Result<(Duration, Option<Duration>)> {
        let project = tempfile::tempdir()?;
        let folder = project.path();
        (case.write)(folder)?;
        let jobs = format!("-j{}", case.jobs);
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for round in 0..=rounds {
            let (time, printed) =
                self.time(&self.aios.0, &["run", "workflow.md", &jobs], folder)?;
            (case.check)(folder, &printed, round)?;
            ours.push(time);
            if folder.join("Makefile").exists() {
                let (time, printed) = self.time(Path::new("make"), &["-s", "-r", &jobs], folder)?;
                (case.check)(folder, &printed, round)?;
                theirs.push(time);
            }
        }
        Ok((median(ours).unwrap_or_default(), median(theirs)))
    }

    fn validating(&self, corpus: &Path, rounds: usize) -> anyhow::Result<Duration> {
        let once = |_| {
            let started = Instant::now();
            let output = Command::new(&self.aios.0)
                .arg("validate")
                .arg(corpus)
                .env_remove("LD_LIBRARY_PATH")
                .output()?;
            let time = started.elapsed();
            ensure!(
                String::from_utf8(output.stdout)?.contains("Checked 171 steps"),
                "not every task was read"
            );
            Ok(time)
        };
        Ok(median((0..=rounds).map(once).collect::<anyhow::Result<_>>()?).unwrap_or_default())
    }

    /// Progress goes to a file, as it does in CI.
    fn time(
        &self,
        program: &Path,
        arguments: &[&str],
        folder: &Path,
    ) -> anyhow::Result<(Duration, String)> {
        let log = folder.join("progress.log");
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(folder)
            .stdin(std::fs::File::open(folder.join(STDIN)).map_or(Stdio::null(), Stdio::from))
            .stderr(std::fs::File::create(&log)?);
        // Cargo points the loader at its own folders, which would slow every process that starts.
        command.env("PATH", &self.path).env_remove("LD_LIBRARY_PATH").env_remove("AIOS_MODEL");
        command.env("XDG_CACHE_HOME", cache_home());
        let started = Instant::now();
        let output =
            command.output().with_context(|| format!("cannot start {}", program.display()))?;
        let time = started.elapsed();
        ensure!(
            output.status.success(),
            "{} failed:\n{}",
            program.display(),
            std::fs::read_to_string(log)?
        );
        Ok((time, String::from_utf8(output.stdout)?))
    }
}

/// A version manager's shim can take 100 ms to find Python, so the real one goes first.
fn path_without_shims() -> anyhow::Result<OsString> {
    let script = "import os, sys; print(os.path.dirname(sys.executable), end='')";
    let found =
        Command::new("python3").args(["-c", script]).output().context("cannot start python3")?;
    let rest = std::env::var_os("PATH").unwrap_or_default();
    Ok(std::env::join_paths(
        [String::from_utf8(found.stdout)?.into()].into_iter().chain(std::env::split_paths(&rest)),
    )?)
}

fn median(mut times: Vec<Duration>) -> Option<Duration> {
    let counted = times.get_mut(1..)?;
    counted.sort();
    counted.get(counted.len() / 2).copied()
}

fn millis(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1000.0)
}
