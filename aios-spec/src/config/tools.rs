//! `[tools]` and `[mcp]`.

use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::{Words, duration};
use crate::types::Type;

#[derive(Debug, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub(crate) struct ToolConfig {
    pub script: Option<Spanned<String>>,
    pub version: Option<Spanned<String>>,
    pub language: Option<String>,
    #[serde(default)]
    pub mode: Mode,
    #[serde(default = "default_timeout", deserialize_with = "duration")]
    pub timeout: Duration,
    pub description: Option<String>,
    #[serde(default, deserialize_with = "object_type")]
    pub parameters: Option<Type>,
    pub plugin: Option<Spanned<String>>,
    pub mcp: Option<Spanned<String>>,
    /// What the server calls it.
    pub name: Option<String>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    #[default]
    Module,
    Process,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct McpServer {
    #[serde(default)]
    pub command: Words,
    /// `NAME` passes a variable on to the command, and `NAME=VALUE` sets one.
    #[serde(default)]
    pub env: Vec<String>,
    pub url: Option<String>,
    /// The variable that holds the bearer token for `url`.
    pub token_env: Option<String>,
    #[serde(default = "default_timeout", deserialize_with = "duration")]
    pub timeout: Duration,
}

impl<'de> Deserialize<'de> for ToolConfig {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<ToolConfig, D::Error> {
        let tool = ToolConfig::deserialize(deserializer)?;
        let has_one = [&tool.script, &tool.plugin, &tool.mcp].into_iter().flatten().count() == 1;
        has_one
            .then_some(tool)
            .ok_or_else(|| Error::custom("a tool needs one of `script`, `plugin` and `mcp`"))
    }
}

impl<'de> Deserialize<'de> for McpServer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<McpServer, D::Error> {
        let server = McpServer::deserialize(deserializer)?;
        let has_one = server.command.0.is_empty() == server.url.is_some();
        has_one
            .then_some(server)
            .ok_or_else(|| Error::custom("a server needs either `command` or `url`"))
    }
}

fn default_timeout() -> Duration {
    Duration::from_secs(60)
}

fn object_type<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Type>, D::Error> {
    let written = String::deserialize(deserializer)?;
    let (ty, _) = crate::types::parse(&written).map_err(Error::custom)?;
    match ty {
        Type::Object { .. } if !ty.is_named() => Ok(Some(ty)),
        _ => Err(Error::custom(
            "expected an object of built-in types, such as \"object { city: string }\"",
        )),
    }
}
