//! `aios plugin new`

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};

use crate::exit::Exit;
use crate::terminal;

macro_rules! files {
    ($folder:literal: $($name:literal $(from $source:literal)?),*) => {
        [$(($name, files!(@read $folder $($source)? $name))),*]
    };
    (@read $folder:literal $source:literal $($name:literal)?) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), $folder, $source))
    };
}

/// Each plugin gets a copy, so that it builds with no more than the crates that anyone can fetch.
/// They are links to `plugins/guest`.
const SDK: [(&str, &str); 7] = files!("/starter/plugin/sdk/": "Cargo.toml" from "Cargo.toml.in",
    "wit/plugin.wit", "src/lib.rs", "src/host.rs", "src/native.rs", "src/rules.rs", "src/wasm.rs");

const PROJECT: [(&str, &str); 2] =
    files!("/starter/plugin/": "Cargo.toml" from "Cargo.toml.in", "aios.toml");
const FUNCTION: [(&str, &str); 2] =
    files!("/starter/plugin/function/": "src/lib.rs" from "lib.rs", "workflow.md");
const RULES: [(&str, &str); 2] =
    files!("/starter/plugin/rules/": "src/lib.rs" from "lib.rs", "workflow.md");

pub fn new(folder: &Path, rules: bool) -> anyhow::Result<Exit> {
    let (full, shown) = (std::path::absolute(folder)?, folder.display().to_string());
    let name = full.file_name().unwrap_or_default().to_string_lossy();
    let is_name = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c));
    ensure!(
        is_name,
        "`{name}` cannot name a plugin; use lower-case letters, digits and `-`, and start with a letter"
    );
    ensure!(
        !folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()),
        "{shown} is not empty"
    );

    let own = PROJECT
        .into_iter()
        .chain(if rules { RULES } else { FUNCTION })
        .chain([(".gitignore", "/target\n")]);
    let own = own.map(|(path, content)| (folder.join(path), content.replace("NAME", &name)));
    for (path, content) in
        own.chain(SDK.map(|(path, content)| (folder.join("sdk").join(path), content.into())))
    {
        let written = fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, content));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    let folder = shlex::try_quote(&shown)?;
    terminal::tell(&format!(
        "Wrote {shown}\nNext: aios plugin build {folder} && aios run {folder}/workflow.md\n"
    ));
    Ok(Exit::Succeeded)
}
