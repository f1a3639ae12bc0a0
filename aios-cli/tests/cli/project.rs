//! A project in a temporary folder, and ways to run `aios` in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use aios_scripted::Server;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::on_temporal::Worker;

const OUTSIDE: [&str; 7] =
    ["AIOS_", "ANTHROPIC_", "OLLAMA_", "OPENAI_", "OPENROUTER_", "SLACK_", "SMTP_"];

pub struct Project {
    worker: Worker,
    folder: TempDir,
    environment: Vec<(String, String)>,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A Worker step. `rest` is what follows its header.
pub fn step(id: &str, task: &str, rest: &str) -> String {
    let header = format!(
        "task: {task}()\nresponsável: Tests\nresponsavel_type: Worker\natomic_layer: Config"
    );
    let empty = ["**Entrada:**", "**Saída:**"].into_iter().filter(|title| !rest.contains(title));
    let empty: String = empty.map(|title| format!("{title} N/A\n")).collect();
    format!("## Step {id}: Test\n\n{header}\n{}\n{empty}\n", rest.trim_matches('\n'))
}

pub fn agente(id: &str, task: &str, rest: &str) -> String {
    step(id, task, rest).replacen("Worker", "Agente", 1)
}

pub fn humano(id: &str, task: &str, rest: &str) -> String {
    step(id, task, rest).replacen("Worker", "Humano", 1)
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

impl Project {
    pub fn empty() -> Project {
        Project {
            worker: Worker::default(),
            folder: tempfile::tempdir().unwrap(),
            environment: Vec::new(),
        }
    }

    pub fn of(steps: &[String]) -> Project {
        Project::empty().with("workflow.md", &steps.concat())
    }

    pub fn with(self, name: &str, content: &str) -> Project {
        self.write(name, content);
        self
    }

    /// Copies a file, or all that a folder holds, from the repository.
    pub fn copy(self, source: &str, name: &str) -> Project {
        let source = repository().join(source);
        let files = WalkDir::new(&source).into_iter().filter_entry(|it| it.file_name() != ".aios");
        for file in files.flatten().filter(|it| it.file_type().is_file()) {
            let target = self.path(name).join(file.path().strip_prefix(&source).unwrap());
            let target = PathBuf::from_iter(target.components());
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            fs::copy(file.path(), target).unwrap();
        }
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Project {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Its model is `openai/test`, at `server`.
    pub fn asking(self, server: &Server) -> Project {
        self.env("AIOS_MODEL", "openai/test").env("OPENAI_BASE_URL", &format!("{}/v1", server.url))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} has no {old:?}");
        self.write(name, &text.replacen(old, new, 1));
    }

    /// Empty if the file is not there.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn run_folder(&self, report: &Value) -> PathBuf {
        self.path(".aios/runs").join(report["run_id"].as_str().unwrap())
    }

    /// Whether any byte of the run data holds `text`.
    pub fn has_stored(&self, text: &str) -> bool {
        let search = Command::new("grep").args(["-rqF", text]).arg(self.path(".aios")).status();
        search.unwrap().success()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_aios"));
        command
            .args(arguments)
            .current_dir(self.path(""))
            .env("PWD", self.path(""))
            .env("NO_COLOR", "1")
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        // No test may reach a real provider or channel, whatever the developer has set.
        for (name, _) in
            std::env::vars().filter(|(name, _)| OUTSIDE.iter().any(|it| name.starts_with(it)))
        {
            command.env_remove(name);
        }
        command.envs(self.environment.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if arguments.first() == Some(&"run") {
            self.worker.take_over(&mut command, || self.command(&[]));
        }
        command
    }

    pub fn start(&self, arguments: &[&str]) -> Child {
        self.command(arguments).spawn().unwrap()
    }

    pub fn aios(&self, arguments: &[&str]) -> Ran {
        finish(self.start(arguments))
    }

    pub fn run(&self, options: &[&str]) -> Ran {
        self.aios(&[&["run", "workflow.md", "--json"], options].concat())
    }

    pub fn resume(&self, options: &[&str]) -> Ran {
        self.aios(&[&["resume", "--json"], options].concat())
    }

    /// Answers a step of the latest run. Each of `values` is `NAME=VALUE`.
    pub fn answer(&self, step: &str, values: &[&str]) -> Ran {
        let report = self.aios(&["show", "--json"]).json();
        let mut arguments = vec!["answer", report["run_id"].as_str().unwrap(), step];
        arguments.extend(values.iter().flat_map(|value| ["-i", value]));
        self.aios(&arguments)
    }

    pub fn wait_for_question(&self) {
        wait_until("a question", || self.aios(&["show", "--json"]).stdout.contains("aios answer"));
    }

    pub fn wait_for(&self, name: &str) -> String {
        wait_until(name, || self.read(name).ends_with('\n'));
        self.read(name)
    }
}

pub fn finish(child: Child) -> Ran {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        code: output.status.code().unwrap_or(-1),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

pub fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// The limit only keeps a broken test from hanging.
pub fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(60), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        let tail =
            &self.stderr[self.stderr.floor_char_boundary(self.stderr.len().saturating_sub(4000))..];
        assert_eq!(self.code, code, "stderr:\n{tail}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(self.stderr.contains(text), "{text:?} is not in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON; stderr:\n{}", self.stderr))
    }

    /// The result and the judge of each of a step's checks, as in `passed by model`.
    #[track_caller]
    pub fn verdicts(&self, step: usize) -> Vec<String> {
        let word = |check: &Value| {
            let words = [&check["result"], &check["by"]].into_iter().filter_map(Value::as_str);
            words.collect::<Vec<_>>().join(" by ")
        };
        self.each("checks")[step].as_array().unwrap().iter().map(word).collect()
    }

    /// One field of every step.
    #[track_caller]
    pub fn each(&self, field: &str) -> Vec<Value> {
        self.json()["steps"].as_array().unwrap().iter().map(|step| step[field].clone()).collect()
    }

    #[track_caller]
    pub fn statuses(&self) -> Vec<Value> {
        self.each("status")
    }

    #[track_caller]
    pub fn outputs(&self) -> Value {
        self.json()["outputs"].take()
    }
}
