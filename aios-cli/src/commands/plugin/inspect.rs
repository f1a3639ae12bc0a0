//! `aios plugin inspect` and `aios plugin list`. Neither runs any of a plugin's code.

use std::path::Path;

use aios_plugin_api::{Manifest, is_wasm};
use aios_run::Store;
use aios_spec::config::PluginConfig;
use aios_spec::{Disk, Files};
use anyhow::Context;
use serde::Serialize;
use serde_json::{Value, json};

use crate::exit::Exit;
use crate::{load, terminal};

#[derive(Serialize)]
struct Description {
    #[serde(flatten)]
    manifest: Manifest,
    kind: &'static str,
    bytes: usize,
}

impl Description {
    fn of(file: &Path) -> anyhow::Result<Description> {
        let bytes = Disk.read_bytes(file)?;
        let manifest = Manifest::find(&bytes).map_err(anyhow::Error::msg)?;
        Ok(Description {
            manifest,
            kind: if is_wasm(&bytes) { "wasm" } else { "native" },
            bytes: bytes.len(),
        })
    }
}

impl std::fmt::Display for Description {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Description { manifest: Manifest { name, version, role, api }, kind, bytes } = self;
        write!(
            formatter,
            "{name} {version}: {role}, {kind}, API {api}, {} KiB",
            bytes.div_ceil(1024)
        )
    }
}

pub fn inspect(file: &Path, as_json: bool) -> anyhow::Result<Exit> {
    let description =
        Description::of(file).with_context(|| format!("cannot use {}", file.display()))?;
    match as_json {
        true => terminal::print_json(&description),
        false => terminal::print_text(&terminal::plain(&format!("{description}\n"))),
    }?;
    Ok(Exit::Succeeded)
}

pub fn list(as_json: bool) -> anyhow::Result<Exit> {
    let store = Store::nearest(&std::env::current_dir()?);
    let config = load::config(store.root())?;
    let found: Vec<_> = config
        .plugins
        .iter()
        .map(|(name, it)| (name, it, Description::of(&store.root().join(&it.path))))
        .collect();
    if as_json {
        let row = |(name, settings, description): &(_, &PluginConfig, anyhow::Result<_>)| {
            let PluginConfig { path, read, write, hosts, env, .. } = settings;
            let (plugin, error) =
                (description.as_ref().ok(), description.as_ref().err().map(ToString::to_string));
            json!({ "name": name, "path": path, "plugin": plugin, "error": error, "read": read, "write": write, "hosts": hosts, "env": env })
        };
        terminal::print_json(&Value::from_iter(found.iter().map(row)))?;
    } else if found.is_empty() {
        terminal::tell(&format!("There is no [plugins] table for {}.\n", store.root().display()));
    } else {
        let lines = found.iter().map(|(name, settings, description)| {
            let what = description
                .as_ref()
                .map_or_else(|error| format!("cannot be used: {error}"), ToString::to_string);
            format!("{name}  {}\n  {what}\n  {}\n", settings.path.display(), reach(settings))
        });
        terminal::print_text(&terminal::plain(&lines.collect::<String>()))?;
    }
    Ok(if found.iter().all(|(.., description)| description.is_ok()) {
        Exit::Succeeded
    } else {
        Exit::Failed
    })
}

fn reach(PluginConfig { native, read, write, hosts, env, .. }: &PluginConfig) -> String {
    let paths = |folders: &[std::path::PathBuf]| {
        folders.iter().map(|it| it.display().to_string()).collect()
    };
    let grants = [
        ("reads", paths(read)),
        ("writes", paths(write)),
        ("reaches", hosts.clone()),
        ("sees", env.clone()),
    ];
    let granted: Vec<_> = grants
        .iter()
        .filter(|(_, it)| !it.is_empty())
        .map(|(verb, it)| format!("{verb} {}", it.join(", ")))
        .collect();
    match granted.as_slice() {
        _ if *native => "not sandboxed".into(),
        [] => "no files, hosts or variables".into(),
        _ => granted.join("; "),
    }
}
