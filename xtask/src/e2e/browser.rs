//! The page, in a real browser. The steps are in `xtask/browser`.

use std::process::Command;

use anyhow::{Context, Result};

use super::World;
use crate::product::repository;
use crate::supplies::succeed;

pub fn page(world: &World) -> Result<()> {
    let chromium =
        which::which("chromium").context("install Chromium, such as Debian's `chromium`")?;
    succeed(
        Command::new("node")
            .args(["--test", "--test-timeout=120000"])
            .arg(repository().join("xtask/browser/page.test.cjs"))
            .env("NODE_PATH", world.supplies.node_modules("browser")?)
            .env("AIOS", &world.aios.0)
            .env("CHROMIUM", chromium),
    )
}
