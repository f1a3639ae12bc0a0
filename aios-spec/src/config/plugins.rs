//! `[plugins]`: where each is, and all that it may do.

use std::path::PathBuf;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// The default is what rules get that have no table.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PluginConfig {
    pub path: PathBuf,
    /// It is a native library, which nothing confines.
    pub native: bool,
    #[serde(deserialize_with = "super::duration")]
    pub timeout: Duration,
    pub memory_mib: u16,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// `NAME`, for the scheme's usual port, or `NAME:PORT`.
    #[serde(deserialize_with = "hosts")]
    pub hosts: Vec<String>,
    pub env: Vec<String>,
}

impl PluginConfig {
    /// In bytes.
    pub fn memory(&self) -> usize {
        usize::from(self.memory_mib) << 20
    }
}

impl Default for PluginConfig {
    fn default() -> PluginConfig {
        PluginConfig {
            path: PathBuf::new(),
            native: false,
            timeout: Duration::from_secs(30),
            memory_mib: 256,
            read: Vec::new(),
            write: Vec::new(),
            hosts: Vec::new(),
            env: Vec::new(),
        }
    }
}

fn hosts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let hosts = Vec::<String>::deserialize(deserializer)?;
    match hosts.iter().find(|host| host.contains(['/', '*', ' '])) {
        Some(odd) => Err(Error::custom(format!("`{odd}` is no host; write `NAME` or `NAME:PORT`"))),
        None => Ok(hosts),
    }
}
