//! `aios plugin build`

use std::env::consts::DLL_EXTENSION;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use aios_plugin_api::{Manifest, is_wasm};
use aios_spec::{Disk, Files};
use anyhow::{Context, bail, ensure};
use serde_json::Value;
use wasm_encoder::{ComponentSection, CustomSection};

use crate::exit::Exit;
use crate::terminal;

const TARGET: &str = "wasm32-unknown-unknown";

/// What a plugin in another language consists of.
const COMPONENT: &str = "component.wasm";
const MANIFEST: &str = "plugin.json";

pub fn build(folder: &Path, native: bool, out: Option<PathBuf>) -> anyhow::Result<Exit> {
    let plugin = match (folder.join("Cargo.toml").exists(), native) {
        (true, _) => match compile(folder, native)? {
            None => return Ok(Exit::Failed),
            Some(library) if native => library,
            Some(module) => wrap(&module).context("what Cargo built is no plugin")?,
        },
        (false, false) if folder.join(MANIFEST).exists() => stamp(folder)?,
        _ => bail!(
            "{} has no Cargo.toml, nor a {MANIFEST} for wasm; `aios plugin new DIR` starts a plugin",
            folder.display()
        ),
    };
    let mend =
        "end src/lib.rs with `aios_plugin::function!(NAME);` or `aios_plugin::rules!(NAME);`";
    let Manifest { name, version, .. } =
        Manifest::find(&plugin).map_err(|why| anyhow::anyhow!("{why}; {mend}"))?;
    let path = out.unwrap_or_else(|| {
        folder.join(format!("{name}.{}", if native { DLL_EXTENSION } else { "wasm" }))
    });
    // A run may have the old file mapped, so it is replaced and not written over.
    let replace = || {
        let partial = path.with_extension("partial");
        fs::File::create(&partial)?.write_all(&plugin)?;
        fs::rename(partial, &path)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))?;
    terminal::tell(&format!("Built {name} {version} as {}\n", path.display()));
    Ok(Exit::Succeeded)
}

/// `None` if Cargo has reported errors.
fn compile(folder: &Path, native: bool) -> anyhow::Result<Option<Vec<u8>>> {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--message-format=json-render-diagnostics"]);
    if !native {
        let asked = Command::new("rustc")
            .args(["--print", "target-libdir", "--target", TARGET])
            .current_dir(folder)
            .output();
        let library = String::from_utf8(asked.context("cannot start rustc; install Rust")?.stdout)?;
        ensure!(
            Path::new(library.trim()).exists(),
            "Rust cannot build wasm yet; run `rustup target add {TARGET}`"
        );
        cargo.args(["--target", TARGET]);
    }
    let built = cargo
        .current_dir(folder)
        .stderr(Stdio::inherit())
        .output()
        .context("cannot start cargo; install Rust")?;
    if !built.status.success() {
        return Ok(None);
    }
    let messages =
        serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>().flatten();
    let libraries = messages.filter(|it| {
        it["target"]["crate_types"].as_array().is_some_and(|types| types.contains(&"cdylib".into()))
    });
    let files =
        libraries.last().and_then(|it| it["filenames"].as_array().cloned()).unwrap_or_default();
    let mut files = files.iter().filter_map(Value::as_str);
    let file = files.find(|it| it.ends_with(if native { DLL_EXTENSION } else { ".wasm" }));
    Ok(Some(fs::read(
        file.context("Cargo built no library; set `crate-type = [\"cdylib\"]` under [lib]")?,
    )?))
}

fn wrap(module: &[u8]) -> anyhow::Result<Vec<u8>> {
    wit_component::ComponentEncoder::default().validate(true).module(module)?.encode()
}

/// Adds a manifest to a component that another language's tools have built.
fn stamp(folder: &Path) -> anyhow::Result<Vec<u8>> {
    let [manifest, component] = [MANIFEST, COMPONENT].map(|name| folder.join(name));
    let cannot_read = |path: &Path| format!("cannot read {}", path.display());
    let text = Disk.read(&manifest).with_context(|| cannot_read(&manifest))?;
    let manifest: Manifest = serde_json::from_str(&text).with_context(|| cannot_read(&manifest))?;
    let is_name = !manifest.name.is_empty()
        && manifest.name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    ensure!(is_name, "`{}` cannot name a plugin; use letters, digits and `-`", manifest.name);
    let mut plugin = fs::read(&component).with_context(|| cannot_read(&component))?;
    ensure!(is_wasm(&plugin), "{} is not wasm", component.display());
    CustomSection { name: "aios".into(), data: manifest.to_bytes().into() }
        .append_to_component(&mut plugin);
    Ok(plugin)
}
