//! The other tools that do the same work.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::product::{repository, write};
use crate::supplies::Supplies;

#[derive(Clone, Copy, Debug)]
pub enum Peer {
    Make,
    Ninja,
    Task,
    LangGraph,
    Dbos,
}

/// A shell script's name, and the one before it.
pub type Target = (&'static str, Option<usize>);

impl Peer {
    pub fn name(self) -> &'static str {
        ["make", "ninja", "go-task", "LangGraph", "DBOS"][self as usize]
    }

    /// The program and its arguments. It is installed if need be.
    pub fn command(self, supplies: &Supplies, jobs: usize) -> Result<(PathBuf, Vec<String>)> {
        let python = |name| {
            let script = repository().join("xtask/peers").join(name);
            anyhow::Ok((supplies.peers_python()?, vec![script.display().to_string()]))
        };
        let words = |text: String| text.split(' ').map(String::from).collect();
        Ok(match self {
            Peer::Make => ("make".into(), words(format!("-s -r -j{jobs}"))),
            Peer::Ninja => (
                supplies.conda_program(&["ninja=1.13"], "ninja")?,
                words(format!("--quiet -j{jobs}")),
            ),
            Peer::Task => (
                supplies.conda_program(&["go-task=3.51"], "task")?,
                words(format!("--silent --concurrency {jobs} all")),
            ),
            Peer::LangGraph => python("langgraph_chain.py")?,
            Peer::Dbos => python("dbos_chain.py")?,
        })
    }
}

/// The files by which make, ninja and go-task run every target.
pub fn write_build_files(folder: &Path, targets: &[Target]) -> Result<()> {
    let is_last = |at: &usize| targets.iter().all(|(_, need)| *need != Some(*at));
    let goals: Vec<_> = (0..targets.len()).filter(is_last).map(|at| format!("s{at}")).collect();
    let mut make = format!("all: {}\n", goals.join(" "));
    let mut ninja = String::from("rule sh\n  command = exec /bin/sh $script\n");
    let mut task = format!("version: '3'\ntasks:\n  all: {{ deps: [{}] }}\n", goals.join(", "));
    for (at, (script, need)) in targets.iter().enumerate() {
        let need = need.map(|it| format!("s{it}")).unwrap_or_default();
        writeln!(make, ".PHONY: s{at}\ns{at}: {need}\n\t/bin/sh {script}")?;
        writeln!(ninja, "build s{at}: sh {need}\n  script = {script}")?;
        writeln!(task, "  s{at}: {{ deps: [{need}], cmds: [/bin/sh {script}] }}")?;
    }
    write(folder, "Makefile", &make)?;
    write(folder, "build.ninja", &ninja)?;
    write(folder, "Taskfile.yml", &task)
}
