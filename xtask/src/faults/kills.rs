//! `kill -9`, at any moment of the workflow in `xtask/faults`.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::{Duration, Instant};

use aios_scripted::{Response, Server};
use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use serde_json::Value;

use super::World;
use crate::checks::same;
use crate::product::{Project, items};

const RESULT: &str = r#"2,4,6,8 Twenty true {"signature":"signed"} entries: one"#;

/// After so many, a run is left to finish.
const MOST_KILLS_OF_A_RUN: usize = 8;

pub fn at_random(world: &World) -> Result<()> {
    let traces = tempfile::tempdir()?;
    let trace = traces.path().join("trace");
    let noted = trace.clone();
    let server = Server::new(move |_, _| {
        let _ = File::options().append(true).open(&noted).and_then(|mut it| it.write_all(b"3\n"));
        Response::says(r#"{"title": "Twenty"}"#).after(Duration::from_millis(10))
    });
    let mut killer = Killer { random: world.random(), longest: HashMap::new(), landed: 0 };
    let mut runs = 0;
    while killer.landed < world.kills {
        let project = Project::new(&world.aios, &[])?
            .asking(&server.url)
            .env("TRACE", &trace.to_string_lossy());
        project.copy("xtask/faults")?;
        fs::write(&trace, "")?;
        let mut trial = Trial { project, trace: trace.clone(), finished: HashMap::new() };
        runs += 1;
        trial.see_through(&mut killer, world).with_context(|| format!("in run {runs}"))?;
    }
    println!("        {} kills landed in {runs} runs", killer.landed);
    Ok(())
}

struct Killer {
    random: Rng,
    /// How long each command took when it first ran, unharmed.
    longest: HashMap<String, Duration>,
    landed: usize,
}

impl Killer {
    /// `None` if it was killed.
    fn call(
        &mut self,
        project: &Project,
        aios: &Path,
        arguments: &[&str],
        spares: bool,
    ) -> Result<Option<Output>> {
        let (started, mut command) = (Instant::now(), project.command(aios));
        let mut child = command
            .args(arguments)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        if let Some(longest) = self.longest.get(arguments[0]).filter(|_| !spares) {
            std::thread::sleep(longest.mul_f64(self.random.f64()));
            child.kill()?;
        }
        let output = child.wait_with_output()?;
        self.longest.entry(arguments[0].into()).or_insert(started.elapsed());
        self.landed += usize::from(output.status.code().is_none());
        Ok(output.status.code().map(|_| output))
    }
}

struct Trial<'w> {
    project: Project<'w>,
    trace: PathBuf,
    /// For each step that was seen to have finished, its tries and its lines in the trace.
    finished: HashMap<String, (Value, usize)>,
}

impl Trial<'_> {
    fn see_through(&mut self, killer: &mut Killer, world: &World) -> Result<()> {
        let (before, mut is_answered) = (killer.landed, false);
        loop {
            let spares = killer.landed - before >= MOST_KILLS_OF_A_RUN;
            let has_begun = self.look()?.is_some();
            let command: &[_] = if has_begun {
                &["resume", "--json"]
            } else {
                &["run", "workflow.md", "--json", "--out", "out"]
            };
            let Some(ended) = killer.call(&self.project, &world.aios.0, command, spares)? else {
                continue;
            };
            let report = self.look()?.context("there is no run")?;
            match ended.status.code() {
                Some(0) => return self.judge(&report),
                Some(3) if is_answered => bail!("the answer was lost"),
                Some(3) => {
                    let run = report["run_id"].as_str().unwrap_or_default();
                    let answer = ["answer", run, "5", "-i", "signature=signed"];
                    let answered = killer.call(&self.project, &world.aios.0, &answer, spares)?;
                    ensure!(answered.iter().all(|it| it.status.success()), "{answered:?}");
                    is_answered = answered.is_some();
                }
                _ => bail!("{}", String::from_utf8_lossy(&ended.stderr)),
            }
        }
    }

    /// The report, if a run has begun. What had finished must be as it was.
    fn look(&mut self) -> Result<Option<Value>> {
        let shown = self.project.aios(&["show", "--json"])?;
        if String::from_utf8_lossy(&shown.stderr).contains("there is no run") {
            ensure!(self.finished.is_empty(), "the run is gone");
            return Ok(None);
        }
        let report: Value =
            serde_json::from_slice(&shown.stdout).with_context(|| format!("{shown:?}"))?;
        ensure!(report["status"] != "running", "a dead run is shown as running");
        let trace = fs::read_to_string(&self.trace)?;
        for step in
            items(&report["steps"]).iter().flat_map(|it| items(&it["steps"]).iter().chain([it]))
        {
            let id = step["id"].as_str().unwrap_or_default();
            let now = (step["attempts"].clone(), trace.lines().filter(|it| *it == id).count());
            if step["status"] == "succeeded" || self.finished.contains_key(id) {
                let then = self.finished.entry(id.into()).or_insert(now.clone());
                ensure!(
                    *then == now && step["status"] == "succeeded",
                    "step {id} had finished, and ran again"
                );
            }
        }
        Ok(Some(report))
    }

    fn judge(&self, report: &Value) -> Result<()> {
        same!(report["outputs"]["result"], RESULT);
        same!(fs::read_to_string(self.project.path().join("out/title.txt"))?, "Twenty");
        same!(items(&report["steps"][4]["answers"]).len(), 1);
        let trace = fs::read_to_string(&self.trace)?;
        ensure!(!trace.contains("overlap"), "an old process ran beside its replacement");
        // This holds without trusting the journal.
        ensure!(
            trace.lines().is_sorted_by_key(|id| id.chars().next()),
            "a step ran after its dependent:\n{trace}"
        );
        Ok(())
    }
}
