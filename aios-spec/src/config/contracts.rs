//! `[contracts]`, `[layers]`, `[checkers]`, `[companions]` and `[agents]`.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Config, Words};
use crate::diagnostic::closest;

/// Each layer, with its checkers and its companions.
const LAYERS: [(&str, &[&str], &[&str]); 5] = [
    ("schema", &["migration-journal"], &["validator"]),
    ("service", &["complexity", "async"], &["validator", "silent-failure-hunter"]),
    ("route", &["async"], &["validator", "test-creator"]),
    ("component", &["react-query"], &["validator", "ui-tester"]),
    ("test", &[], &["validator"]),
];

/// A task freezes it, so it is stored: change it only by adding fields with defaults.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Contracts {
    /// Patterns as in `.gitignore`, for files that may change in any task.
    pub ignore: Vec<String>,
    /// For one command or checker.
    #[serde(deserialize_with = "super::duration", serialize_with = "in_milliseconds")]
    pub timeout: Duration,
    pub max_complexity: NonZeroU32,
    /// For each task of `aios run LIST`.
    pub max_attempts: NonZeroU32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenLayer {
    checkers: Option<Vec<String>>,
    companions: Option<Vec<String>>,
}

#[derive(Default)]
pub struct Layer {
    pub checkers: Vec<String>,
    pub companions: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checker {
    /// The task's files are added to it.
    pub command: Vec<String>,
    /// Only files with one of these are checked, if there are any.
    #[serde(default)]
    pub extensions: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Companion {
    pub prompt: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// In place of a known client's program, or the whole command of any other.
    pub command: Words,
    /// They follow those that make a known client run headless.
    pub args: Vec<String>,
}

impl Config {
    /// What `aios.toml` does not say of a built-in layer stays as it is.
    pub fn layer(&self, name: &str) -> Result<Layer, String> {
        let built_in = LAYERS.iter().find(|(known, ..)| *known == name);
        let written = self
            .layers
            .iter()
            .find_map(|(known, layer)| known.eq_ignore_ascii_case(name).then_some(layer));
        if built_in.is_none() && written.is_none() {
            let known: Vec<_> = LAYERS
                .iter()
                .map(|(name, ..)| *name)
                .chain(self.layers.keys().map(String::as_str))
                .collect();
            let meant = closest(name, &known)
                .map(|meant| format!(" did you mean `{meant}`?"))
                .unwrap_or_default();
            return Err(format!(
                "unknown layer `{name}`;{meant} use one of {}, or add `[layers.{name}]` to aios.toml",
                known.join(", ")
            ));
        }
        let (_, checkers, companions) = built_in.copied().unwrap_or_default();
        let WrittenLayer { checkers: own_checkers, companions: own_companions } =
            written.cloned().unwrap_or_default();
        let or_usual = |own: Option<_>, usual: &[&str]| {
            own.unwrap_or_else(|| usual.iter().map(|it| (*it).to_owned()).collect())
        };
        let layer = Layer {
            checkers: or_usual(own_checkers, checkers),
            companions: or_usual(own_companions, companions),
        };

        let is_checker = |it: &&String| {
            self.checkers.get(*it).is_some_and(|it| !it.command.is_empty())
                || LAYERS.iter().any(|(_, known, _)| known.contains(&it.as_str()))
        };
        let is_companion = |it: &&String| {
            self.companions.contains_key(*it)
                || LAYERS.iter().any(|(.., known)| known.contains(&it.as_str()))
        };
        match (
            layer.checkers.iter().find(|it| !is_checker(it)),
            layer.companions.iter().find(|it| !is_companion(it)),
        ) {
            (Some(unknown), _) => Err(format!(
                "the layer `{name}` needs `[checkers.{unknown}]`, with a `command`, in aios.toml"
            )),
            (_, Some(unknown)) => Err(format!(
                "the layer `{name}` needs `[companions.{unknown}]`, with a `prompt`, in aios.toml"
            )),
            _ => Ok(layer),
        }
    }
}

impl Default for Contracts {
    fn default() -> Contracts {
        Contracts {
            ignore: Vec::new(),
            timeout: Duration::from_secs(600),
            max_complexity: const { NonZeroU32::new(10).unwrap() },
            max_attempts: const { NonZeroU32::new(3).unwrap() },
        }
    }
}

fn in_milliseconds<S: serde::Serializer>(
    time: &Duration,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{}ms", time.as_millis()))
}
