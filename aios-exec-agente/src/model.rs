//! From `PROVIDER/NAME` to a model.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use aios_plugin_api::{Charge, Failure};
use aios_spec::Config;
use aios_spec::config::{Api, Price};

use crate::price;
use crate::provider::Provider;
use crate::wire::Usage;

const NO_MODEL: &str = "no model is set; add `--model PROVIDER/NAME`, set AIOS_MODEL, or put \
    `model = \"PROVIDER/NAME\"` at the top of aios.toml (PROVIDER is openai, anthropic, openrouter or ollama)";

pub struct Model {
    pub provider: Arc<Provider>,
    /// What the provider calls it.
    pub name: String,
    price: Option<Price>,
    /// A refusal that would meet every further call of this run, which is therefore not made.
    pub ban: OnceLock<Failure>,
}

pub struct Catalogue {
    config: Arc<Config>,
    jobs: Option<usize>,
    known: Mutex<HashMap<String, Arc<Model>>>,
}

impl Catalogue {
    pub fn new(config: Arc<Config>, jobs: Option<usize>) -> Catalogue {
        Catalogue { config, jobs, known: Mutex::default() }
    }

    pub fn model(&self, written: &str) -> Result<Arc<Model>, String> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(model) = known.get(written) {
            return Ok(model.clone());
        }
        if written.is_empty() {
            return Err(NO_MODEL.into());
        }
        let (provider, name) = written
            .split_once('/')
            .filter(|(provider, name)| !provider.is_empty() && !name.is_empty())
            .ok_or_else(|| format!("the model `{written}` should be written PROVIDER/NAME, such as `ollama/llama3.2`"))?;
        let provider = Provider::find(provider, &self.config, self.jobs)?;
        // Its models share its limits.
        let shared = known.values().map(|it| &it.provider).find(|it| it.name == provider.name);
        let provider = shared.cloned().unwrap_or_else(|| Arc::new(provider));
        let price = price::of(&self.config, &provider.name, name);
        let model =
            Arc::new(Model { provider, name: name.to_owned(), price, ban: OnceLock::new() });
        known.insert(written.to_owned(), model.clone());
        Ok(model)
    }
}

impl Model {
    pub fn check_price(&self) -> Result<(), String> {
        if self.price.is_some() || self.provider.api == Api::OpenRouter {
            return Ok(());
        }
        Err(price::missing(&self.to_string()))
    }

    /// The same name at another address is another model.
    pub fn fingerprint(&self) -> String {
        let Provider { endpoint, settings, .. } = &*self.provider;
        format!("{self} {endpoint} {:?} {:?}", settings.temperature, settings.max_tokens)
    }

    pub fn charge(&self, usage: Usage, was_answered: bool) -> Charge {
        price::charge(self.price, usage, was_answered)
    }
}

impl std::fmt::Display for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.provider.name, self.name)
    }
}
