//! The release archive, and proof that each way to install works outside the checkout.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::checks::same;
use crate::product::{Aios, Project, copy_tracked, repository};
use crate::supplies::succeed;

const CONTENTS: [&str; 5] = ["CHANGELOG.md", "LICENSE", "README.md", "docs", "examples"];

pub fn archive() -> Result<()> {
    let name = format!("aios-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let (stage, elsewhere) = (tempfile::tempdir()?, tempfile::tempdir()?);
    for part in CONTENTS {
        copy_tracked(part, &stage.path().join(&name).join(part))?;
    }
    fs::copy(Aios::build("release", &["temporal"])?.0, stage.path().join(&name).join("aios"))?;
    let archive = repository().canonicalize()?.join(format!("target/{name}.tar.gz"));
    let tar = |folder: &Path, verb: &str| {
        let mut tar = Command::new("tar");
        succeed(
            tar.arg(verb).arg(&archive).args(["--owner=0", "--group=0", &name]).current_dir(folder),
        )
    };
    tar(stage.path(), "-czf")?;
    tar(elsewhere.path(), "-xzf")?;
    let unpacked = elsewhere.path().join(&name);
    works(&Aios(unpacked.join("aios")), &unpacked)?;
    println!("{} works, and is {} MB", archive.display(), archive.metadata()?.len() / 1_000_000);
    Ok(())
}

/// Of what is committed.
pub fn sources() -> Result<()> {
    let (root, checkout) = (tempfile::tempdir()?, repository().canonicalize()?);
    let cargo = |arguments: &[&str]| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(arguments).arg("--locked").arg("--target-dir").arg(checkout.join("target"));
        succeed(cargo.current_dir(&checkout))
    };
    let url = format!("file://{}", checkout.display());
    cargo(&["install", "--git", &url, "aios", "--root", &root.path().to_string_lossy()])?;
    copy_tracked("examples", &root.path().join("examples"))?;
    works(&Aios(root.path().join("bin/aios")), root.path())?;
    println!("`cargo install --git` works");
    cargo(&["package", "--workspace", "--exclude", "xtask", "--exclude", "aios-scripted"])?;
    println!("`cargo package` passes");
    Ok(())
}

/// With nothing on the PATH. `folder` holds the examples.
fn works(aios: &Aios, folder: &Path) -> Result<()> {
    let project = Project::new(aios, &[])?.env("PATH", "");
    ensure!(project.aios(&["init"])?.status.success(), "`aios init` failed");
    same!(project.run(&[])?["status"], "succeeded");
    let example = |name| folder.join("examples/ad-campaign").join(name).display().to_string();
    let arguments = [
        "run",
        &example("workflow.md"),
        "--inputs",
        &example("ready.yaml"),
        "--out",
        "ad",
        "--json",
    ];
    same!(project.json(&arguments)?["status"], "succeeded");
    ensure!(
        fs::read(project.path().join("ad/ad.svg"))? == fs::read(example("ad.svg"))?,
        "the ad differs"
    );
    Ok(())
}
