//! Times whole processes with default settings, in turns, and checks the result of each.

mod cases;
mod hooks;
mod peers;
mod scale;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use crate::product::{Aios, cache_home, repository};
use crate::supplies::Supplies;
use cases::Case;
use peers::Peer;

const VALIDATING: &str = "Validating 171 real tasks in 152 files";

/// If a project has this file, it is what a program reads.
const STDIN: &str = "stdin.log";

pub fn run(aios: Aios, filter: &str, rounds: usize) -> anyhow::Result<()> {
    let supplies = Supplies::default();
    let bench = Bench { aios, path: path_with(&supplies.peers_python()?)?, supplies };
    println!("| Work | aios | Others, and their time over that of aios |\n|---|--:|---|");
    // It comes first, as it takes half as long again right after the cases with a server.
    let corpus = repository().join("../shared/corpus");
    if VALIDATING.contains(filter) && corpus.exists() {
        println!("| {VALIDATING} | {} |  |", millis(bench.validating(&corpus, rounds.max(1))?));
    }
    for case in cases::all().iter().filter(|case| case.name.contains(filter)) {
        let times = bench.measure(case, rounds.max(1)).with_context(|| case.name.clone())?;
        let beside = |(peer, time): (&Peer, &Duration)| {
            format!("{} {} ({:.2})", peer.name(), millis(*time), time.div_duration_f64(times[0]))
        };
        let others: Vec<_> = case.peers.iter().zip(&times[1..]).map(beside).collect();
        println!("| {} | {} | {} |", case.name, millis(times[0]), others.join(", "));
    }
    if hooks::NAME.contains(filter) {
        for (name, time) in bench.hooks(rounds.max(1))? {
            println!("| {name} | {} |  |", millis(time));
        }
    }
    if scale::NAME.contains(filter) {
        bench.scale(rounds.div_ceil(3).max(1))?;
    }
    Ok(())
}

struct Bench {
    supplies: Supplies,
    aios: Aios,
    path: OsString,
}

impl Bench {
    /// The medians for aios and then for each peer, after one round that is not counted.
    fn measure(&self, case: &Case, rounds: usize) -> anyhow::Result<Vec<Duration>> {
        let project = tempfile::tempdir()?;
        let folder = project.path();
        (case.write)(folder)?;
        let ours = ["run".into(), "workflow.md".into(), format!("-j{}", case.jobs)];
        let mut tools = vec![(self.aios.0.clone(), ours.into())];
        for peer in case.peers {
            tools.push(peer.command(&self.supplies, case.jobs)?);
        }
        let mut times = vec![Vec::new(); tools.len()];
        for round in 0..=rounds {
            for ((program, arguments), times) in tools.iter().zip(&mut times) {
                let (time, printed) = self.time(program, arguments, folder)?;
                (case.check)(folder, &printed, round)?;
                times.push(time);
            }
        }
        Ok(times.into_iter().filter_map(median).collect())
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
        Ok(median((0..=rounds * 10).map(once).collect::<anyhow::Result<_>>()?).unwrap_or_default())
    }

    /// Progress goes to a file, as it does in CI.
    fn time(
        &self,
        program: &Path,
        arguments: &[impl AsRef<OsStr>],
        folder: &Path,
    ) -> anyhow::Result<(Duration, String)> {
        let log = folder.join("progress.log");
        // With a bare name, starting it would copy this process first.
        let mut command = Command::new(which::which(program)?);
        command
            .args(arguments)
            .current_dir(folder)
            .stdin(std::fs::File::open(folder.join(STDIN)).map_or(Stdio::null(), Stdio::from))
            .stderr(std::fs::File::create(&log)?);
        // Cargo points the loader at its own folders, which would slow every process that starts.
        command.env("PATH", &self.path).env_remove("LD_LIBRARY_PATH").env_remove("AIOS_MODEL");
        command.env("XDG_CACHE_HOME", cache_home()).env("PYTHONPATH", folder);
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

/// So that aios has the very interpreter that its peers have.
fn path_with(python: &Path) -> anyhow::Result<OsString> {
    let rest = std::env::var_os("PATH").unwrap_or_default();
    Ok(std::env::join_paths(
        [python.with_file_name("")].into_iter().chain(std::env::split_paths(&rest)),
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
