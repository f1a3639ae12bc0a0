//! Where a provider is, and how to be let in.

use std::sync::OnceLock;

use aios_spec::config::{self, Api};
use aios_spec::{Config, closest};
use reqwest::{Client, RequestBuilder, Url};

use crate::limits::Limits;
use crate::wire::{Anthropic, ChatCompletions, Dialect, Ollama};

struct BuiltIn {
    name: &'static str,
    api: Api,
    address: &'static str,
    address_variable: &'static str,
    key_variables: &'static [&'static str],
}

const BUILT_IN: [BuiltIn; 4] = [
    BuiltIn {
        name: "openai",
        api: Api::OpenAi,
        address: "https://api.openai.com/v1",
        address_variable: "OPENAI_BASE_URL",
        key_variables: &["OPENAI_API_KEY"],
    },
    BuiltIn {
        name: "anthropic",
        api: Api::Anthropic,
        address: "https://api.anthropic.com",
        address_variable: "ANTHROPIC_BASE_URL",
        key_variables: &["ANTHROPIC_API_KEY", BEARER_FOR_ANTHROPIC],
    },
    BuiltIn {
        name: "openrouter",
        api: Api::OpenRouter,
        address: "https://openrouter.ai/api/v1",
        address_variable: "OPENROUTER_BASE_URL",
        key_variables: &["OPENROUTER_API_KEY"],
    },
    BuiltIn {
        name: "ollama",
        api: Api::Ollama,
        address: "http://127.0.0.1:11434",
        address_variable: "OLLAMA_HOST",
        key_variables: &["OLLAMA_API_KEY"],
    },
];

const BEARER_FOR_ANTHROPIC: &str = "ANTHROPIC_AUTH_TOKEN";
const OLLAMA_PORT: u16 = 11434;

pub struct Provider {
    pub name: String,
    pub api: Api,
    pub settings: config::Provider,
    pub endpoint: Url,
    /// It is the maker's own service, and not something that speaks like it.
    pub is_official: bool,
    pub limits: Limits,
    /// Where its address is set, or could be.
    pub address_setting: String,
    key_variable: Option<String>,
    key: Option<String>,
    client: OnceLock<Result<Client, String>>,
}

impl Provider {
    pub fn find(name: &str, config: &Config, jobs: Option<usize>) -> Result<Provider, String> {
        let built_in = BUILT_IN.iter().find(|it| it.name.eq_ignore_ascii_case(name));
        let name = built_in.map_or(name, |it| it.name);
        let defined = config.providers.get(name);
        if built_in.is_none() && defined.is_none() {
            return Err(unknown(name, config));
        }
        let settings = defined.cloned().unwrap_or_default();
        let api = settings.api.or(built_in.map(|it| it.api)).unwrap_or(Api::OpenAi);

        let from_environment = built_in.and_then(|it| variable(it.address_variable));
        let address_setting = match built_in {
            Some(it) if from_environment.is_some() || settings.base_url.is_none() => {
                it.address_variable.to_owned()
            }
            _ => format!("`base_url` under [providers.{name}] in aios.toml"),
        };
        let address = from_environment.or(settings.base_url.clone());
        let endpoint =
            address.as_deref().or(built_in.map(|it| it.address)).and_then(|it| endpoint(it, api));
        let endpoint = endpoint.ok_or_else(|| {
            format!("set {address_setting} to an address that starts with http:// or https://")
        })?;

        let usual = built_in.map_or(&[][..], |it| it.key_variables);
        let usual = usual.iter().find(|it| variable(it).is_some()).or(usual.first());
        let key_variable = settings.key_env.clone().or(usual.map(|it| (*it).to_owned()));
        let is_at =
            |it: &BuiltIn| Url::parse(it.address).is_ok_and(|it| it.origin() == endpoint.origin());
        Ok(Provider {
            name: name.to_owned(),
            api,
            is_official: api != Api::Ollama && BUILT_IN.iter().any(is_at),
            endpoint,
            limits: Limits::new(&settings, api, jobs),
            settings,
            address_setting,
            key: key_variable.as_deref().and_then(variable),
            key_variable,
            client: OnceLock::new(),
        })
    }

    pub fn dialect(&self) -> &'static dyn Dialect {
        dialect(self.api)
    }

    /// A server of one's own may want no key, unless `aios.toml` names one for it.
    pub fn check_key(&self) -> Result<(), String> {
        let wants_one = self.is_official || self.settings.key_env.is_some();
        match &self.key {
            None if wants_one => Err(format!("{} needs a key; {}", self.name, self.mend_for_key())),
            Some(key) if !key.chars().all(|c| c.is_ascii_graphic()) => Err(format!(
                "the key for {} has a character that no key has; {}",
                self.name,
                self.mend_for_key()
            )),
            _ => Ok(()),
        }
    }

    pub fn mend_for_key(&self) -> String {
        match (&self.key_variable, &self.key) {
            (Some(variable), Some(_)) => format!("check {variable}"),
            (Some(variable), None) => format!("set {variable}"),
            (None, _) => format!(
                "name its variable as `key_env` under [providers.{}] in aios.toml",
                self.name
            ),
        }
    }

    /// Its address without any password, path or query, which may be secret.
    pub fn origin(&self) -> String {
        self.endpoint.origin().ascii_serialization()
    }

    /// All calls share one client, and so its connections.
    pub fn post(&self) -> Result<RequestBuilder, String> {
        self.check_key()?;
        let client = self.client.get_or_init(|| aios_http::client(&self.endpoint)).as_ref()?;
        let mut request = client.post(self.endpoint.clone()).timeout(self.settings.timeout);
        let is_anthropic = self.api == Api::Anthropic;
        if is_anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        Ok(match &self.key {
            Some(key)
                if is_anthropic && self.key_variable.as_deref() != Some(BEARER_FOR_ANTHROPIC) =>
            {
                request.header("x-api-key", key)
            }
            Some(key) => request.bearer_auth(key),
            None => request,
        })
    }
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn dialect(api: Api) -> &'static dyn Dialect {
    match api {
        Api::OpenAi | Api::OpenRouter => &ChatCompletions,
        Api::Anthropic => &Anthropic,
        Api::Ollama => &Ollama,
    }
}

/// People give an address with or without its `/v1`, and Ollama's with no scheme or port at all.
fn endpoint(address: &str, api: Api) -> Option<Url> {
    let is_bare = api == Api::Ollama && !address.contains("://");
    let mut url =
        aios_http::parse_url(&if is_bare { format!("http://{address}") } else { address.into() })?;
    if is_bare && url.port().is_none() && !address.ends_with(":80") {
        url.set_port(Some(OLLAMA_PORT)).ok()?;
    }
    let path = dialect(api).path();
    let base = url.path().trim_end_matches('/').trim_end_matches(path);
    let base = if matches!(api, Api::Anthropic | Api::Ollama) {
        base.trim_end_matches("/v1")
    } else {
        base
    };
    url.set_path(&format!("{base}{path}"));
    Some(url)
}

fn unknown(name: &str, config: &Config) -> String {
    let known =
        BUILT_IN.iter().map(|it| it.name).chain(config.providers.keys().map(String::as_str));
    match closest(name, known) {
        Some(meant) => format!("there is no provider `{name}`; did you mean `{meant}`?"),
        None => format!(
            "there is no provider `{name}`; use openai, anthropic, openrouter or ollama, or add \
             `[providers.{name}]` with a `base_url` to aios.toml"
        ),
    }
}
