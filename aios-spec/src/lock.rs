//! `aios.lock`: the version and the content of everything that workflows refer to.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use aios_plugin_api::{Manifest, Work};
use serde::{Deserialize, Serialize};

use crate::analysis::{Analysis, Workflow};
use crate::check::version_declared_in;
use crate::diagnostic::{Code, Diagnostic};
use crate::files::Files;

pub const LOCK_FILE: &str = "aios.lock";

const VERSION: u32 = 1;

/// It is stored: change it only by adding fields with defaults.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    version: u32,
    /// By their paths from the root.
    #[serde(default)]
    files: BTreeMap<String, Pin>,
    /// What `aios.toml` says of each. A tool's script is among the files.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    tools: BTreeMap<String, Pin>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Pin {
    version: Option<String>,
    hash: String,
}

impl Default for Lock {
    fn default() -> Lock {
        Lock { version: VERSION, files: BTreeMap::new(), tools: BTreeMap::new() }
    }
}

impl Lock {
    pub fn parse(text: &str) -> Result<Lock, String> {
        let table: toml::Table =
            text.parse().map_err(|error: toml::de::Error| error.to_string())?;
        match table.get("version").and_then(toml::Value::as_integer) {
            Some(version) if version > VERSION.into() => {
                Err(format!("it is in format {version}; upgrade aios"))
            }
            _ => table.try_into().map_err(|error| error.to_string()),
        }
    }

    pub fn to_text(&self) -> Result<String, String> {
        toml::to_string(self)
            .map(|text| format!("# Written by `aios lock`.\n{text}"))
            .map_err(|error| error.to_string())
    }

    pub fn of(
        Workflow { plan, config, root, .. }: &Workflow,
        files: &dyn Files,
    ) -> Result<Lock, String> {
        let mut lock = Lock::default();
        for step in plan.all_steps() {
            for path in &step.files {
                // An agent file may be above the root, and the lock must hold in any checkout.
                let name = pathdiff::diff_paths(root.join(path), root)
                    .unwrap_or(path.clone())
                    .display()
                    .to_string();
                if let Entry::Vacant(place) = lock.files.entry(name) {
                    let bytes = files
                        .read_bytes(&root.join(path))
                        .map_err(|error| format!("cannot read {}: {error}", place.key()))?;
                    place.insert(Pin::of_file(path, &bytes));
                }
            }
            for tool in step.tools.iter() {
                let server = if let Work::Mcp(it) = &tool.work {
                    config
                        .mcp
                        .get(&it.server)
                        .map(|server| (&it.tool, &server.command.0, &server.url))
                } else {
                    None
                };
                let script = if let Work::Script(it) = &tool.work { Some(&it.path) } else { None };
                let plugin = if let Work::Plugin(it) = &tool.work { Some(&it.path) } else { None };
                let version = config
                    .tools
                    .get(&tool.name)
                    .and_then(|it| Some(it.version.as_ref()?.get_ref().clone()));
                let definition = serde_json::json!([server, script, plugin]).to_string();
                lock.tools
                    .insert(tool.name.clone(), Pin { version, hash: hash(definition.as_bytes()) });
            }
        }
        Ok(lock)
    }

    pub fn extend(&mut self, newer: Lock) {
        self.files.extend(newer.files);
        self.tools.extend(newer.tools);
    }

    pub fn count(&self) -> usize {
        self.files.len() + self.tools.len()
    }

    /// Each way in which `now` differs from what this lock allows.
    fn drift(&self, now: &Lock, exists: impl Fn(&str) -> bool) -> Vec<String> {
        let gone = self
            .files
            .keys()
            .filter(|name| !exists(name))
            .map(|name| format!("{name} is locked, and is gone"));
        let files = now.files.iter().map(|(name, pin)| (name.clone(), self.files.get(name), pin));
        let tools = now
            .tools
            .iter()
            .map(|(name, pin)| (format!("the tool `{name}`"), self.tools.get(name), pin));
        let describe = |(what, locked, now): (String, Option<&Pin>, &Pin)| {
            let version = |pin: &Pin| {
                pin.version.as_ref().map_or("no version".into(), |it| format!("version {it}"))
            };
            Some(match locked {
                None => format!("{what} is not in {LOCK_FILE}"),
                Some(locked) if locked == now => return None,
                Some(locked) if locked.version != now.version => {
                    format!("{what} has {}, and is locked at {}", version(now), version(locked))
                }
                Some(_) if now.version.is_some() => {
                    format!("{what} has changed, and still says {}", version(now))
                }
                Some(_) => format!("{what} has changed since it was locked"),
            })
        };
        files.chain(tools).filter_map(describe).chain(gone).collect()
    }
}

impl Analysis<'_> {
    /// `--locked`: reports whatever the workflows use that is not as their project's lock has it.
    pub fn check_locks(&mut self) {
        let mut roots = BTreeMap::<_, Vec<_>>::new();
        self.workflows.iter().for_each(|it| roots.entry(&it.root).or_default().push(it));
        for (root, workflows) in roots {
            let (path, mut now) = (root.join(LOCK_FILE), Lock::default());
            // A file that cannot be read has been reported.
            workflows
                .iter()
                .filter_map(|it| Lock::of(it, self.files).ok())
                .for_each(|it| now.extend(it));
            let drift = match self
                .files
                .read(&path)
                .map_err(|error| error.to_string())
                .and_then(|text| Lock::parse(&text))
            {
                Ok(lock) => lock.drift(&now, |name| self.files.kind(&root.join(name)).is_some()),
                Err(_) if self.files.kind(&path).is_none() => {
                    vec![format!("there is no {LOCK_FILE}")]
                }
                Err(why) => vec![format!("cannot read {LOCK_FILE}: {why}")],
            };
            let span = self.sources.add(&path, Default::default());
            self.diagnostics.extend(drift.into_iter().map(|what| {
                Diagnostic::new(Code::LockDrift, span, what)
                    .help("if that is meant, run `aios lock`")
            }));
        }
    }
}

impl Pin {
    /// A checkout may change a text's line ends, which is no drift.
    fn of_file(path: &Path, bytes: &[u8]) -> Pin {
        match str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) {
            Some(text) => {
                let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
                Pin {
                    version: version_declared_in(path, &text).map(String::from),
                    hash: hash(text.as_bytes()),
                }
            }
            None => Pin {
                version: Manifest::find(bytes).ok().map(|it| it.version.to_string()),
                hash: hash(bytes),
            },
        }
    }
}

fn hash(bytes: &[u8]) -> String {
    format!("blake3:{}", blake3::hash(bytes))
}
