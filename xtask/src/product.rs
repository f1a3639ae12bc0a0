//! Builds the `aios` binary, and calls it as a user would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use serde_json::Value;

pub struct Aios(pub PathBuf);

impl Aios {
    pub fn build(profile: &str) -> anyhow::Result<Aios> {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            "build",
            "--quiet",
            "--message-format=json-render-diagnostics",
            "--profile",
            profile,
        ]);
        let built = cargo
            .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(built.status.success(), "aios does not build");
        let mut messages =
            serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>().flatten();
        let binary = messages.find_map(|message| message["executable"].as_str().map(PathBuf::from));
        Ok(Aios(binary.context("cargo named no binary")?))
    }

    /// What the command prints as JSON, whatever its exit code.
    pub fn json(&self, folder: &Path, arguments: &[&str]) -> anyhow::Result<Value> {
        let output = Command::new(&self.0).args(arguments).current_dir(folder).output()?;
        let complaint = || {
            format!(
                "aios {arguments:?} printed no JSON:\n{}",
                String::from_utf8_lossy(&output.stderr)
            )
        };
        serde_json::from_slice(&output.stdout).with_context(complaint)
    }
}

pub fn write(folder: &Path, name: &str, content: &str) -> anyhow::Result<()> {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap_or(folder))?;
    Ok(fs::write(path, content)?)
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
