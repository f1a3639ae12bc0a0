//! `aios.toml`.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::diagnostic::{Code, Diagnostic};
use crate::files::Files;
use crate::source::{Span, Spanned};

pub const CONFIG_FILE: &str = "aios.toml";

/// The nearest folder, from `folder` upwards, that has an `aios.toml`.
pub fn find_root<'p>(folder: &'p Path, files: &dyn Files) -> Option<&'p Path> {
    folder.ancestors().find(|folder| files.kind(&folder.join(CONFIG_FILE)).is_some())
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Environment variables whose values are masked in logs and errors.
    pub secrets: Vec<String>,
    config: toml::Table,
    pub(crate) tools: BTreeMap<String, ToolConfig>,
    interpreters: HashMap<String, Command>,
    #[serde(skip)]
    span: Span,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolConfig {
    pub script: toml::Spanned<String>,
    pub version: Option<toml::Spanned<String>>,
    pub language: Option<String>,
    #[serde(default)]
    pub mode: Mode,
    #[serde(default = "default_tool_timeout", deserialize_with = "duration")]
    pub timeout: Duration,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    #[default]
    Module,
    Process,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected a program, or a list of a program and its arguments")]
enum Command {
    Program(String),
    Words(Vec<String>),
}

impl Config {
    pub(crate) fn parse(text: &str, span: Span) -> Result<Config, Diagnostic> {
        let config: Config = toml::from_str(text).map_err(|error| {
            Diagnostic::new(
                Code::BadConfig,
                span.part(error.span().unwrap_or(0..0)),
                error.message(),
            )
        })?;
        Ok(Config { span, ..config })
    }

    /// The value under `[config]` for a run input; `a.b` reaches into a table.
    pub fn value(&self, name: &str) -> Option<Value> {
        let nested = || {
            let mut path = name.split('.');
            let first = self.config.get(path.next()?)?;
            path.try_fold(first, |value, key| value.get(key))
        };
        self.config.get(name).or_else(nested).map(crate::data::from_toml)
    }

    /// The command for each language that has one set.
    pub fn interpreters(&self) -> HashMap<String, Vec<String>> {
        let words = |command: &Command| match command {
            Command::Program(program) => vec![program.clone()],
            Command::Words(words) => words.clone(),
        };
        self.interpreters.iter().map(|(name, command)| (name.clone(), words(command))).collect()
    }

    pub(crate) fn spanned(&self, text: &toml::Spanned<String>) -> Spanned<String> {
        Spanned { value: text.get_ref().clone(), span: self.span.part(text.span()) }
    }
}

fn default_tool_timeout() -> Duration {
    Duration::from_secs(60)
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    crate::read::exact_duration(&String::deserialize(deserializer)?)
        .ok_or_else(|| serde::de::Error::custom("expected a duration with a unit, such as \"30s\""))
}
