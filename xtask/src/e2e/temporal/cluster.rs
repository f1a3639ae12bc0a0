//! A real Temporal server, a store, and a submitter and two workers, each in a folder of its own.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::e2e::World;
use crate::product::{Aios, Project};
use crate::supplies::Service;

/// The workers' own queues. Both also serve the default one.
const QUEUES: [&str; 2] = ["first", "second"];

pub const SECRET: &str = "hush-4815162342";

pub struct Cluster<'w> {
    pub submitter: Project<'w>,
    pub folders: [Project<'w>; 2],
    pub workers: Vec<Child>,
    pub address: String,
    pub shared: TempDir,
    aios: &'w Aios,
    temporal: PathBuf,
    server: Option<Service>,
}

impl<'w> Cluster<'w> {
    /// Each folder holds `source`, and the same `variables`. No worker is started yet.
    pub fn new(world: &'w World, source: &str, variables: &[(&str, &str)]) -> Result<Cluster<'w>> {
        let (aios, shared) = (world.with_temporal()?, tempfile::tempdir()?);
        let project = || {
            let store = shared.path().join("store");
            let project = Project::new(aios, &[])?
                .env("AIOS_STORE", &store.to_string_lossy())
                .env("SHARED", &shared.path().to_string_lossy());
            project.copy(source)?;
            anyhow::Ok(
                variables.iter().fold(project, |project, (name, value)| project.env(name, value)),
            )
        };
        let mut cluster = Cluster {
            submitter: project()?,
            folders: [project()?.env("API_TOKEN", SECRET), project()?.env("API_TOKEN", SECRET)],
            workers: Vec::new(),
            address: String::new(),
            temporal: world.supplies.conda_program(&["temporalio-cli"], "temporal")?,
            server: None,
            aios,
            shared,
        };
        cluster.start_server()?;
        Ok(cluster)
    }

    /// With two workers, on the workflows in `xtask/temporal`.
    pub fn usual(world: &'w World) -> Result<Cluster<'w>> {
        let mut cluster = Cluster::new(world, "xtask/temporal", &[])?;
        cluster.start_workers(2, 8)?;
        Ok(cluster)
    }

    /// One that was running is stopped first, and the new one has its port and its data.
    pub fn start_server(&mut self) -> Result<()> {
        let port = self.server.take().map(|earlier| earlier.port);
        let mut command = Command::new(&self.temporal);
        command.args([
            "server",
            "start-dev",
            "--ip",
            "127.0.0.1",
            "--headless",
            "--db-filename",
            "temporal.db",
            "--sqlite-pragma",
            "journal_mode=WAL",
        ]);
        let server = Service::start_at(
            port,
            self.shared.path(),
            |port| command.args(["--port", &port.to_string()]),
            |log| log.contains("Metrics:"),
        )?;
        (self.address, self.server) = (format!("127.0.0.1:{}", server.port), Some(server));
        Ok(())
    }

    pub fn start_workers(&mut self, count: usize, slots: usize) -> Result<()> {
        for (folder, queue) in self.folders.iter().zip(QUEUES).take(count) {
            let (mut command, log) =
                (folder.command(&self.aios.0), folder.path().join("worker.log"));
            command.args([
                "worker",
                "--temporal",
                &self.address,
                "--queue",
                "default",
                "--queue",
                queue,
                &format!("-j{slots}"),
            ]);
            self.workers.push(command.stdin(Stdio::null()).stderr(File::create(&log)?).spawn()?);
            wait_until("a worker", || {
                fs::read_to_string(&log).is_ok_and(|it| it.contains("serves"))
            })?;
        }
        Ok(())
    }

    pub fn kill_workers(&mut self) {
        for mut worker in self.workers.drain(..) {
            let _ = worker.kill().and_then(|()| worker.wait());
        }
    }

    /// The exit code and the report.
    pub fn run(&self, arguments: &[&str]) -> Result<(Option<i32>, Value)> {
        self.submitter.outcome(&[&["run", "--temporal", &self.address], arguments].concat())
    }

    pub fn start(&self, workflow: &str) -> Result<Child> {
        let mut command = self.submitter.command(&self.aios.0);
        command.args(["run", workflow, "--json", "--temporal", &self.address]);
        Ok(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?)
    }

    /// What Temporal's own command line prints.
    pub fn temporal(&self, arguments: &[&str]) -> Result<String> {
        let output = Command::new(&self.temporal)
            .args(arguments)
            .args(["--address", &self.address])
            .output()?;
        ensure!(output.status.success(), "{output:?}");
        Ok(String::from_utf8(output.stdout)?)
    }

    pub fn read_shared(&self, name: &str) -> String {
        fs::read_to_string(self.shared.path().join(name)).unwrap_or_default()
    }
}

impl Drop for Cluster<'_> {
    fn drop(&mut self) {
        self.kill_workers();
    }
}

pub fn wait_until(what: &str, is_so: impl Fn() -> bool) -> Result<()> {
    let started = Instant::now();
    while !is_so() {
        ensure!(started.elapsed() < Duration::from_secs(60), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
