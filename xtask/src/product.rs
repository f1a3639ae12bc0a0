//! Builds the `aios` binary, and calls it as a user would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, ensure};
use serde_json::Value;
use tempfile::TempDir;

pub struct Aios(pub PathBuf);

impl Aios {
    pub fn build(profile: &str, features: &[&str]) -> anyhow::Result<Aios> {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--quiet", "--message-format=json-render-diagnostics"]);
        cargo.args(["--profile", profile, "--features", &features.join(",")]);
        let built = cargo.current_dir(repository()).stderr(Stdio::inherit()).output()?;
        ensure!(built.status.success(), "aios does not build");
        let mut messages =
            serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>().flatten();
        let binary = messages.find_map(|message| message["executable"].as_str().map(PathBuf::from));
        let binary = binary.context("cargo named no binary")?;
        // It is kept apart, as a build with other features would take its place.
        let kept = binary.with_file_name(["xtask-with", &features.concat()].join("-")).join("aios");
        fs::create_dir_all(kept.with_file_name(""))?;
        let _ = fs::remove_file(&kept);
        fs::hard_link(binary, &kept)?;
        Ok(Aios(kept))
    }

    /// The one at `given`, or else a build with that profile.
    pub fn chosen(given: Option<PathBuf>, profile: &str) -> anyhow::Result<Aios> {
        given.map_or_else(|| Aios::build(profile, &[]), |it| Ok(Aios(it.canonicalize()?)))
    }

    /// What the command prints as JSON, whatever its exit code.
    pub fn json(&self, folder: &Path, arguments: &[&str]) -> anyhow::Result<Value> {
        printed_json(Command::new(&self.0).args(arguments).current_dir(folder).output()?)
    }
}

/// Files in a temporary folder. `aios` sees no variable there of ours but PATH.
pub struct Project<'a> {
    aios: &'a Aios,
    folder: TempDir,
    environment: Vec<(String, String)>,
}

impl<'a> Project<'a> {
    pub fn new(aios: &'a Aios, files: &[(&str, &str)]) -> anyhow::Result<Project<'a>> {
        let project = Project { aios, folder: tempfile::tempdir()?, environment: Vec::new() };
        let project =
            project.env("PATH", &std::env::var("PATH")?).env("XDG_CACHE_HOME", &cache_home());
        files.iter().try_for_each(|(name, content)| project.write(name, content))?;
        Ok(project)
    }

    pub fn env(mut self, name: &str, value: &str) -> Project<'a> {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// For a project that needs Cargo as it is set up here.
    pub fn with_our_environment(mut self) -> Project<'a> {
        self.environment.splice(..0, std::env::vars());
        self
    }

    /// Its model is at `url`, which speaks chat completions.
    pub fn asking(self, url: &str) -> Project<'a> {
        self.env("AIOS_MODEL", "openai/test").env("OPENAI_BASE_URL", url)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, content: &str) -> anyhow::Result<()> {
        write(self.path(), name, content)
    }

    /// Takes in what a folder of the repository holds.
    pub fn copy(&self, folder: &str) -> anyhow::Result<()> {
        copy_tracked(folder, self.path())
    }

    /// `script` knows aios as `$0`. `wrapper` is a program that runs another, with its options.
    pub fn shell(&self, wrapper: &[&str], script: &str) -> anyhow::Result<Output> {
        let mut command = self.command(wrapper[0].as_ref());
        command.args(&wrapper[1..]).args(["sh", "-c", script]).arg(&self.aios.0);
        command.output().with_context(|| format!("cannot start {}", wrapper[0]))
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path()).env_clear().envs(self.environment.clone());
        command
    }

    pub fn aios(&self, arguments: &[&str]) -> anyhow::Result<Output> {
        Ok(self.command(&self.aios.0).args(arguments).output()?)
    }

    pub fn json(&self, arguments: &[&str]) -> anyhow::Result<Value> {
        printed_json(self.aios(arguments)?)
    }

    /// The exit code, and the report that `--json` gives.
    pub fn outcome(&self, arguments: &[&str]) -> anyhow::Result<(Option<i32>, Value)> {
        let output = self.aios(&[arguments, &["--json"]].concat())?;
        Ok((output.status.code(), printed_json(output)?))
    }

    pub fn run(&self, options: &[&str]) -> anyhow::Result<Value> {
        self.json(&[&["run", "workflow.md", "--json"], options].concat())
    }
}

fn printed_json(output: Output) -> anyhow::Result<Value> {
    let complaint =
        || format!("aios printed no JSON:\n{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).with_context(complaint)
}

pub fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

/// Copies a file or a folder of the repository, without what git ignores.
pub fn copy_tracked(source: &str, target: &Path) -> anyhow::Result<()> {
    let source = repository().join(source);
    for entry in ignore::Walk::new(&source) {
        let file = entry?.into_path();
        if file.is_file() {
            let copy = PathBuf::from_iter(&target.join(file.strip_prefix(&source)?));
            fs::create_dir_all(copy.parent().unwrap_or(target))?;
            fs::copy(file, copy)?;
        }
    }
    Ok(())
}

/// So that compiled plugins stay out of the developer's own cache.
pub fn cache_home() -> String {
    repository().join("target/tmp").display().to_string()
}

/// One field of every item.
pub fn each<'v>(list: &'v Value, field: &str) -> Vec<&'v Value> {
    items(list).iter().map(|item| &item[field]).collect()
}

pub fn write(folder: &Path, name: &str, content: &str) -> anyhow::Result<()> {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap_or(folder))?;
    Ok(fs::write(path, content)?)
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A list of one task, `T1`, with these fields and this command under VERIFICATION.
pub fn task_list(mut fields: Value, command: &str) -> String {
    let sections = "READ FIRST\nCURRENT STATE\nWORK ITEMS\nACCEPTANCE CRITERIA\nOUTPUT LOCATION\nTASK MANAGEMENT";
    fields["task_id"] = "T1".into();
    fields["description"] =
        format!("{sections}\n{}\nVERIFICATION\n$ {command}", "Work. ".repeat(140)).into();
    if fields["layer"].is_null() {
        fields["layer"] = "test".into();
    }
    format!("[{fields}]")
}
