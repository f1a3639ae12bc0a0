//! Run data that is no longer as it was written.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use super::{World, chain, is_clear};
use crate::product::Project;

/// Where SQLite keeps `user_version`.
const VERSION_BYTE: usize = 63;

pub fn journal(world: &World) -> Result<()> {
    let (mut random, mut refused) = (world.random(), 0);
    for _ in 0..world.trials() {
        let project = chain::stopped(world)?;
        let path = journal_of(&project)?;
        fs::write(&path, damaged(fs::read(&path)?, &mut random))?;
        let resumed = project.aios(&["resume"])?;
        if resumed.status.success() {
            chain::has_succeeded(&resumed)?;
        } else {
            is_clear(&resumed, &["journal.db"])?;
            refused += 1;
            chain::has_succeeded(&project.aios(&["run", "workflow.md"])?)?;
        }
    }
    println!("        {refused} of {} were refused", world.trials());
    ensure!(refused > 0, "no damage was noticed");
    Ok(())
}

pub fn cache(world: &World) -> Result<()> {
    let project = chain::project(world, "**Performance:**\n- cacheable: true")?;
    let run = || chain::has_succeeded(&project.aios(&["run", "workflow.md"])?);
    run()?;
    let path = project.path().join(".aios/cache.db");
    let (sound, mut random) = (fs::read(&path)?, world.random());
    (0..world.trials()).try_for_each(|_| {
        fs::write(&path, damaged(sound.clone(), &mut random))?;
        run()
    })
}

pub fn newer_journal(world: &World) -> Result<()> {
    let project = chain::stopped(world)?;
    let path = journal_of(&project)?;
    let mut bytes = fs::read(&path)?;
    bytes[VERSION_BYTE] += 1;
    fs::write(&path, &bytes)?;
    for command in ["resume", "show"] {
        is_clear(&project.aios(&[command])?, &["upgrade aios"])?;
    }
    project.aios(&["clean", "--older-than", "0s", "--keep", "0"])?;
    ensure!(fs::read(&path)? == bytes, "it was changed");
    Ok(())
}

/// Cut short, with a block wiped, or with a few bits turned, which most often leaves valid JSON.
fn damaged(mut bytes: Vec<u8>, random: &mut Rng) -> Vec<u8> {
    let at = random.usize(1..bytes.len());
    match random.u8(..4) {
        0 => bytes.truncate(at),
        1 => bytes.iter_mut().skip(at).take(512).for_each(|byte| *byte = 0),
        _ => {
            for _ in 0..4 {
                let at = random.usize(..bytes.len());
                bytes[at] ^= 1;
            }
        }
    }
    bytes
}

fn journal_of(project: &Project) -> Result<PathBuf> {
    let run = project.path().join(".aios/runs").read_dir()?.next().context("there is no run")??;
    Ok(run.path().join("journal.db"))
}
