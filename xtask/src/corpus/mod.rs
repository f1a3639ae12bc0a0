//! Checks against other people's files, which are read where they lie and never copied in.

mod examples;
mod real_workflow;

use std::path::Path;

use anyhow::{Context, ensure};

use crate::product::Aios;

type Check = fn(&Aios, &Path) -> anyhow::Result<()>;

const CHECKS: [(&str, Check); 4] = [
    ("the specification's four examples fill the model", examples::fill_the_model),
    ("its Worker example runs unchanged, and is then cached", examples::worker_runs),
    ("the real workflow has its steps and dependencies", real_workflow::has_its_graph),
    ("the real workflow's faults are reported, and no others", real_workflow::has_its_faults),
];

pub fn run(folder: &Path) -> anyhow::Result<()> {
    let folder =
        folder.canonicalize().with_context(|| format!("cannot find {}", folder.display()))?;
    let aios = Aios::build("dev")?;
    let mut failed = 0;
    for (name, check) in CHECKS {
        match check(&aios, &folder) {
            Ok(()) => println!("ok      {name}"),
            Err(error) => {
                println!("FAILED  {name}: {error:#}");
                failed += 1;
            }
        }
    }
    println!("{} passed, {failed} failed", CHECKS.len() - failed);
    ensure!(failed == 0, "the corpus checks failed");
    Ok(())
}

/// Like `assert_eq!`, so that one failure does not hide the other checks.
macro_rules! same {
    ($actual:expr, $expected:expr) => {
        match (&$actual, &$expected) {
            (actual, expected) => {
                anyhow::ensure!(
                    actual == expected,
                    "{} is {actual:?}, not {expected:?}",
                    stringify!($actual)
                )
            }
        }
    };
}
use same;
