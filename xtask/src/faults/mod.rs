//! What a machine can do to a run: kill it, damage its data, or deny it what it needs.

mod chain;
mod damage;
mod kills;
mod limits;
mod shortages;

use std::process::Output;

use anyhow::{Result, ensure};
use fastrand::Rng;

use crate::checks::{Check, run_all};
use crate::product::Aios;

pub struct World {
    aios: Aios,
    /// How many kills must land. A tenth as many files are damaged, and disks filled.
    kills: usize,
    seed: u64,
}

const CHECKS: &[Check<World>] = &[
    ("a full disk stops a run, which then resumes", shortages::full_disk),
    ("a read-only folder is refused, and its runs can be shown", shortages::read_only),
    ("too few open files stop a run, which then resumes", shortages::open_files),
    ("a closed stdout or stderr loses nothing", shortages::closed_streams),
    ("an interpreter that dies is replaced", shortages::dying_interpreter),
    ("a damaged journal is refused, or gives the same result", damage::journal),
    ("a damaged cache is only a miss", damage::cache),
    ("a journal from a newer version is refused, and left as it is", damage::newer_journal),
    ("each limit is refused within 2 GiB of memory", limits::each),
    ("runs survive kills at random moments", kills::at_random),
];

pub fn run(aios: Aios, filters: &[String], kills: usize, seed: u64) -> Result<()> {
    run_all(CHECKS, &World { aios, kills, seed }, filters)
}

impl World {
    fn random(&self) -> Rng {
        Rng::with_seed(self.seed)
    }

    fn trials(&self) -> usize {
        self.kills.div_ceil(10)
    }
}

/// It must have ended by itself, in failure, and said one of these.
fn is_clear(output: &Output, causes: &[&str]) -> Result<()> {
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        matches!(output.status.code(), Some(1 | 2)) && causes.iter().any(|it| said.contains(it)),
        "it ended with {}, and said:\n{}",
        output.status,
        &said[..said.floor_char_boundary(2000)]
    );
    Ok(())
}
