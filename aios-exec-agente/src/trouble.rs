//! A provider's errors: whether another try can help, and what a person should do.

use std::time::Duration;

use aios_plugin_api::{Cause, Failure, Supervisor};
use aios_spec::config::Api;
use reqwest::StatusCode;
use serde_json::Value;

use crate::model::Model;
use crate::provider::Provider;

/// In an error's code or words, these mean money, even under the status for a rate limit.
const OUT_OF_CREDIT: [&str; 8] = [
    "insufficient quota",
    "credit balance",
    "insufficient credits",
    "billing error",
    "billing hard limit",
    "spend limit",
    "spend cap",
    "api usage limits",
];

const ABOUT_THE_SCHEMA: [&str; 5] =
    ["response format", "json schema", "output config", "output format", "structured output"];

/// A run that is asked to wait longer is better resumed.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

const LONGEST_WORDS: usize = 1000;

pub struct Trouble {
    status: u16,
    /// For people.
    words: String,
    /// The whole error, in lower case and with `_` as a space.
    searchable: String,
    retry_after: Option<Duration>,
}

impl Trouble {
    /// OpenRouter reports some errors under status 200, with the true one inside.
    pub fn find(
        status: StatusCode,
        body: &Value,
        retry_after: Option<Duration>,
    ) -> Option<Trouble> {
        let body = body.get(0).unwrap_or(body);
        let choice = &body["choices"][0];
        let stated = [&body["error"], &choice["error"]].into_iter().find(|error| !error.is_null());
        let status = match stated {
            _ if !status.is_success() => status.as_u16(),
            None if choice["finish_reason"] != "error" => return None,
            _ => stated
                .and_then(|it| it["code"].as_u64()?.try_into().ok())
                .filter(|it| *it >= 400)
                .unwrap_or(502),
        };
        let error = stated.unwrap_or(body);
        let sentence =
            [&error["message"], &error["detail"], error].into_iter().find_map(Value::as_str);
        let words = match sentence.map(str::trim) {
            Some(page) if page.starts_with('<') => String::new(),
            Some(sentence) => {
                Vec::from_iter([sentence].into_iter().chain(error["metadata"]["raw"].as_str()))
                    .join(": ")
            }
            None if choice.is_object() && stated.is_none() => String::new(),
            None => error.to_string(),
        };
        Some(Trouble {
            status,
            words,
            searchable: error.to_string().to_lowercase().replace('_', " "),
            retry_after,
        })
    }

    pub fn explain(self, model: &Model, supervisor: &dyn Supervisor) -> Failure {
        let (provider, status) = (&*model.provider, self.status);
        let Provider { name, address_setting, .. } = provider;
        let said = if self.words.is_empty() {
            format!("({status})")
        } else {
            format!("({status}: {})", supervisor.mask(&self.words, LONGEST_WORDS))
        };
        let mentions =
            |phrases: &[&str]| phrases.iter().any(|phrase| self.searchable.contains(phrase));
        let ban = |message: String| model.ban.get_or_init(|| Failure::permanent(message)).clone();
        Failure::permanent(match status {
            401 => {
                return ban(format!("{name} refused the key {said}; {}", provider.mend_for_key()));
            }
            _ if status == 402 || mentions(&OUT_OF_CREDIT) => {
                return ban(format!(
                    "the account at {name} has no credit left {said}; add credit or raise its limit, then resume"
                ));
            }
            408 | 409 | 429 | 500.. => match self.retry_after {
                Some(wait) if wait > LONGEST_WAIT => {
                    format!(
                        "{name} asks to be left alone for {} minutes {said}; resume after that",
                        wait.as_secs() / 60
                    )
                }
                retry_after => {
                    provider.limits.hold_off(retry_after.unwrap_or_default());
                    let state = if status == 429 {
                        "is limiting the rate of calls"
                    } else {
                        "is in trouble"
                    };
                    return Failure::new(
                        Cause::Unavailable { retry_after },
                        format!("{name} {state} {said}"),
                    );
                }
            },
            300..=399 => format!(
                "{} sends calls elsewhere ({status}); set {address_setting} to where they belong",
                provider.origin()
            ),
            403 => format!(
                "{name} does not allow this call {said}; check that the key may use {model}"
            ),
            404 if provider.api == Api::Ollama => {
                format!("{name} does not have {} {said}; run `ollama pull {0}`", model.name)
            }
            _ if mentions(&ABOUT_THE_SCHEMA)
                || (status == 404 && mentions(&["requested parameters"])) =>
            {
                format!(
                    "{model} does not take this schema {said}; set `schemas = false` under [providers.{name}] in aios.toml"
                )
            }
            404 => format!(
                "{name} does not know {} {said}; check the model's name, and {address_setting}",
                model.name
            ),
            _ => format!("{name} refused the call {said}"),
        })
    }
}

pub fn no_reply(provider: &Provider, error: reqwest::Error) -> Failure {
    let (Provider { name, address_setting, settings, .. }, origin) = (provider, provider.origin());
    let message = match (error.is_connect(), error.is_timeout(), aios_http::describe(error)) {
        (true, _, why) if provider.is_official => {
            format!("cannot reach {name} at {origin}: {why}; check the network, and any proxy")
        }
        (true, _, why) => format!(
            "cannot reach {name} at {origin}: {why}; start the server there, or check {address_setting}"
        ),
        (_, true, _) => format!(
            "{name} did not answer within {:?}; to wait longer, set `timeout` under [providers.{name}] in aios.toml",
            settings.timeout
        ),
        (.., why) => format!("the connection to {name} broke: {why}"),
    };
    Failure::new(Cause::Unavailable { retry_after: None }, message)
}

pub fn not_a_reply(provider: &Provider) -> Failure {
    let Provider { name, address_setting, .. } = provider;
    match provider.is_official {
        true => Failure::new(
            Cause::Unavailable { retry_after: None },
            format!("{name} sent an empty reply"),
        ),
        false => Failure::permanent(format!(
            "what {} sent is no model's reply; check {address_setting}",
            provider.origin()
        )),
    }
}
