//! `[providers]` and `[prices]`.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Deserializer};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    pub api: Option<Api>,
    pub base_url: Option<String>,
    /// The variable that holds its key.
    pub key_env: Option<String>,
    pub concurrency: Option<NonZeroU32>,
    pub requests_per_minute: Option<NonZeroU32>,
    /// For one call.
    #[serde(deserialize_with = "super::duration")]
    pub timeout: Duration,
    pub max_tokens: Option<NonZeroU32>,
    pub temperature: Option<f64>,
    /// Whether its API takes a JSON Schema. The prompt has the schema either way.
    pub schemas: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    OpenAi,
    Anthropic,
    OpenRouter,
    Ollama,
}

/// In US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    #[serde(deserialize_with = "dollars")]
    pub input: f64,
    #[serde(deserialize_with = "dollars")]
    pub output: f64,
    #[serde(default, deserialize_with = "dollars")]
    pub cached_input: Option<f64>,
    #[serde(default, deserialize_with = "dollars")]
    pub cache_write: Option<f64>,
}

impl Default for Provider {
    fn default() -> Provider {
        Provider {
            api: None,
            base_url: None,
            key_env: None,
            concurrency: None,
            requests_per_minute: None,
            timeout: Duration::from_secs(600),
            max_tokens: None,
            temperature: None,
            schemas: true,
        }
    }
}

fn dollars<'de, D: Deserializer<'de>, T: From<f64>>(deserializer: D) -> Result<T, D::Error> {
    match f64::deserialize(deserializer)? {
        amount if amount.is_finite() && amount >= 0.0 => Ok(amount.into()),
        _ => Err(serde::de::Error::custom("expected dollars for a million tokens, from 0")),
    }
}
