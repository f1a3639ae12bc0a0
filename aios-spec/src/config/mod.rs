//! `aios.toml`.

mod contracts;
mod levels;
mod models;
mod notify;
mod plugins;
mod tools;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub use contracts::{Agent, Checker, Companion, Contracts};
pub use models::{Api, Price, Provider};
pub use notify::{Email, Hook, Notify, Security};
pub use plugins::PluginConfig;
pub use tools::McpServer;
pub(crate) use tools::{Mode, ToolConfig};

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
    secrets: Vec<String>,
    /// The first choice, then those to fall back on.
    pub model: Words,
    /// How often one try may go back to the model with tools' results.
    pub max_tool_rounds: Option<u32>,
    config: toml::Table,
    pub(crate) tools: BTreeMap<String, ToolConfig>,
    pub mcp: BTreeMap<String, McpServer>,
    pub plugins: BTreeMap<String, PluginConfig>,
    interpreters: HashMap<String, Words>,
    pub providers: BTreeMap<String, Provider>,
    /// By `PROVIDER/NAME`, or `PROVIDER/*`.
    pub prices: BTreeMap<String, Price>,
    pub notify: Notify,
    pub contracts: Contracts,
    layers: BTreeMap<String, contracts::WrittenLayer>,
    pub checkers: BTreeMap<String, Checker>,
    pub companions: BTreeMap<String, Companion>,
    pub agents: BTreeMap<String, Agent>,
    pub temporal: Temporal,
    pub(crate) levels: levels::Levels,
    #[serde(skip)]
    span: Span,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Temporal {
    /// A folder, or `s3://BUCKET/PREFIX`.
    pub store: Option<String>,
}

/// A list, which needs no brackets if it has one item.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "WrittenWords")]
pub struct Words(pub Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, or a list of strings")]
enum WrittenWords {
    One(String),
    Several(Vec<String>),
}

impl From<WrittenWords> for Words {
    fn from(written: WrittenWords) -> Words {
        match written {
            WrittenWords::One(word) => Words(vec![word]),
            WrittenWords::Several(words) => Words(words),
        }
    }
}

impl Config {
    pub(crate) fn parse(text: &str, span: Span) -> Result<Config, Diagnostic> {
        let refuse = |range, message| Diagnostic::new(Code::BadConfig, span.part(range), message);
        let config: Config = toml::from_str(text)
            .map_err(|error| refuse(error.span().unwrap_or(0..0), error.message().to_owned()))?;
        let mut servers = config.tools.values().filter_map(|tool| tool.mcp.as_ref());
        match servers.find(|server| !config.mcp.contains_key(server.get_ref())) {
            Some(unknown) => Err(refuse(unknown.span(), format!("there is no `[mcp.{unknown}]`"))),
            None => Ok(Config { span, ..config }),
        }
    }

    /// The environment variables whose values are masked: those listed, and those that hold keys.
    pub fn secret_variables(&self) -> Vec<String> {
        let Notify { slack, webhook, email, .. } = &self.notify;
        let keys = self.providers.values().map(|provider| &provider.key_env);
        let tokens = self.mcp.values().map(|server| &server.token_env);
        let named = keys.chain(tokens).chain([&slack.url_env, &webhook.url_env]);
        let passwords = email.iter().map(|email| &email.password_env);
        named.flatten().chain(passwords).chain(&self.secrets).cloned().collect()
    }

    /// The value under `[config]` for a run input; `a.b` reaches into a table.
    pub fn value(&self, name: &str) -> Option<Value> {
        let nested = || {
            let mut path = name.split('.');
            let first = self.config.get(path.next()?)?;
            path.try_fold(first, |value, key| value.get(key))
        };
        let decomposed = || {
            self.config.iter().find(|(key, _)| crate::data::composed(key) == name).map(|(_, it)| it)
        };
        self.config.get(name).or_else(nested).or_else(decomposed).map(crate::data::from_toml)
    }

    /// The command for each language that has one set.
    pub fn interpreters(&self) -> HashMap<String, Vec<String>> {
        self.interpreters.iter().map(|(name, words)| (name.clone(), words.0.clone())).collect()
    }

    pub(crate) fn spanned(&self, text: &toml::Spanned<String>) -> Spanned<String> {
        Spanned { value: text.get_ref().clone(), span: self.span.part(text.span()) }
    }
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    crate::read::exact_duration(&String::deserialize(deserializer)?)
        .ok_or_else(|| serde::de::Error::custom("expected a duration with a unit, such as \"30s\""))
}
