//! What a build with no Temporal says instead.

use aios_run::{Claim, Run, RunFolder, Store};
use aios_spec::Workflow;
use anyhow::{Result, bail};

use crate::args::{Cancel, Running, Worker};
use crate::exit::Exit;

fn absent<T>() -> Result<T> {
    bail!(
        "this aios was built without Temporal; install it with `--features temporal`, or use the release archive"
    )
}

pub fn submit(_: Run, _: &Workflow, _: &Running) -> Result<Exit> {
    absent()
}

pub fn carry_on(_: Claim, _: &Workflow, _: &Running, _: bool) -> Result<Result<Exit, Box<Claim>>> {
    absent()
}

pub fn catch_up(_: &Store, _: &str) -> Result<RunFolder> {
    absent()
}

pub fn send_answer(_: &RunFolder, _: &Workflow, _: &str, _: &str) -> Result<()> {
    absent()
}

pub fn cancel(_: Cancel) -> Result<Exit> {
    absent()
}

pub fn worker(_: Worker) -> Result<Exit> {
    absent()
}
