//! Checks against other people's files, which are read where they lie and never copied in.

mod example_runs;
mod examples;
mod real_tasks;
mod real_workflow;

use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::checks::{Check, run_all};
use crate::product::Aios;

pub struct Corpus {
    aios: Aios,
    folder: PathBuf,
}

const CHECKS: &[Check<Corpus>] = &[
    ("the specification's four examples fill the model", examples::fill_the_model),
    ("its Worker example runs unchanged, and is then cached", example_runs::worker),
    ("its Agente example runs unchanged", example_runs::agente),
    ("its Humano example runs unchanged", example_runs::humano),
    ("its Clone example runs unchanged, and with wasm rules", example_runs::clone),
    ("the real workflow has its steps and dependencies", real_workflow::has_its_graph),
    ("the real workflow's faults are reported, and no others", real_workflow::has_its_faults),
    ("the real workflow runs to its end under --replay", real_workflow::is_replayed),
    ("all 171 real tasks are read, with all their inputs and outputs", real_tasks::are_read_whole),
    ("their faults are reported, and what is no fault is not", real_tasks::have_their_faults),
    ("--fix and migrate change nothing in them the second time", real_tasks::settle),
];

pub fn run(aios: Aios, folder: &Path) -> anyhow::Result<()> {
    let folder =
        folder.canonicalize().with_context(|| format!("cannot find {}", folder.display()))?;
    run_all(CHECKS, &Corpus { aios, folder }, &[])
}
