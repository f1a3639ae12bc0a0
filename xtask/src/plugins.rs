//! Rebuilds the sample plugins whose wasm is committed.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::product::{Aios, repository};
use crate::supplies::Supplies;

/// Each sample, and the folder where it is used.
const SAMPLES: [(&str, &str); 4] = [
    ("probe", "plugins/samples/probe"),
    ("atom-rules", "examples/ad-campaign/plugins"),
    ("layout-rules", "examples/ad-campaign/plugins"),
    ("typeset", "examples/ad-campaign/plugins"),
];

pub fn rebuild() -> Result<()> {
    let (aios, root) = (Aios::build("dev", &[])?, repository().canonicalize()?);
    // A panic's message names source files, and where this machine keeps them is nobody's business.
    let cargo_home = std::env::var_os("CARGO_HOME")
        .map(Into::into)
        .or(std::env::home_dir().map(|it| it.join(".cargo")));
    let registries = cargo_home
        .unwrap_or_default()
        .join("registry/src")
        .read_dir()?
        .flatten()
        .map(|it| it.path());
    let flags: Vec<_> = registries
        .chain([root.clone()])
        .map(|it| format!("--remap-path-prefix={}=.", it.display()))
        .collect();
    let path = Supplies::default().path_with_wasm_rust()?;
    for (sample, place) in SAMPLES {
        let mut build = Command::new(&aios.0);
        build.args([
            "plugin",
            "build",
            &format!("plugins/samples/{sample}"),
            "--out",
            &format!("{place}/{sample}.wasm"),
        ]);
        build
            .current_dir(&root)
            .env("PATH", &path)
            .env("CARGO_TARGET_DIR", root.join("target/plugins"));
        ensure!(
            build.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).status()?.success(),
            "{sample} does not build"
        );
    }
    Ok(())
}
