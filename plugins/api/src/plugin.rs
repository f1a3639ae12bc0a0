//! A plugin, and what it says of itself.

use std::path::PathBuf;

use semver::Version;
use serde::{Deserialize, Serialize};

/// The newest version of the plugin API that this aios speaks.
pub const API_VERSION: Version = Version::new(1, 0, 0);

const MARK: &str = "aios-plugin-manifest\n";
const LONGEST_MANIFEST: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Plugin {
    /// Its name in `aios.toml`, or the one it was registered under. Rules may have only a path.
    pub name: Option<String>,
    /// Relative to the project root.
    pub path: PathBuf,
}

impl Plugin {
    /// A plugin that the embedding program has registered has none.
    pub fn file(&self) -> Option<PathBuf> {
        Some(self.path.clone()).filter(|path| !path.as_os_str().is_empty())
    }
}

/// It lies as plain text among a plugin's bytes, so that it is read without running any of them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub name: String,
    pub version: Version,
    pub role: Role,
    pub api: Version,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// A step's executor, or a tool.
    Function,
    Rules,
}

impl Manifest {
    /// The last one counts, so that a file can be stamped anew.
    pub fn find(bytes: &[u8]) -> Result<Manifest, String> {
        let found = memchr::memmem::rfind_iter(bytes, MARK).find_map(|at| {
            let rest = &bytes[at..bytes.len().min(at + LONGEST_MANIFEST)];
            let text = str::from_utf8(&rest[..memchr::memchr(0, rest)?]).ok()?;
            let entry =
                |key: &str| text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
            let api = entry("api")?.parse().ok()?;
            let known = || {
                let (name, version) = (entry("name")?.to_owned(), entry("version")?.parse().ok()?);
                let role = serde_json::from_value(entry("role")?.into()).ok()?;
                Some(Manifest { name, version, role, api: Version::clone(&api) })
            };
            // A newer API may have roles that this one has not heard of.
            check_api(&api).map(|()| known()).transpose()
        });
        found.unwrap_or_else(|| {
            Err("it has no plugin manifest; build it with `aios plugin build`".into())
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let Manifest { name, version, role, api } = self;
        format!("{MARK}api={api}\nrole={role}\nname={name}\nversion={version}\n\0").into_bytes()
    }
}

pub fn is_wasm(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\0asm")
}

fn check_api(api: &Version) -> Result<(), String> {
    let mend = match api {
        _ if (api.major, api.minor) > (API_VERSION.major, API_VERSION.minor) => "upgrade aios",
        _ if api.major < API_VERSION.major => {
            "rebuild the plugin with the `sdk` folder that `aios plugin new` now writes"
        }
        _ => return Ok(()),
    };
    Err(format!("it is written for plugin API {api}, and this aios has {API_VERSION}; {mend}"))
}

impl std::fmt::Display for Role {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
