//! One request to a provider. Whatever comes of it, it is charged for first.

use aios_plugin_api::{Cause, Failure, Supervisor};
use serde_json::Value;

use crate::model::Model;
use crate::trouble::{self, Trouble};
use crate::wire::{Reply, Usage};

/// A request that has gone out. If it is dropped unanswered, nobody knows what it cost.
struct Tab<'c> {
    model: &'c Model,
    supervisor: Option<&'c dyn Supervisor>,
}

impl Tab<'_> {
    fn settle(&mut self, usage: Usage, was_answered: bool) {
        if let Some(supervisor) = self.supervisor.take() {
            supervisor.charge(self.model.charge(usage, was_answered));
        }
    }

    fn waive(&mut self) {
        self.supervisor = None;
    }
}

impl Drop for Tab<'_> {
    fn drop(&mut self) {
        self.settle(Usage::default(), false);
    }
}

pub async fn send(
    model: &Model,
    body: &Value,
    supervisor: &dyn Supervisor,
) -> Result<Reply, Failure> {
    let provider = &*model.provider;
    let stopped_clock = supervisor.stop_clock();
    provider
        .limits
        .pace(|| model.ban.get().map_or_else(|| supervisor.may_spend(), |ban| Err(ban.clone())))
        .await?;
    drop(stopped_clock);
    let request = provider.post().map_err(Failure::permanent)?.json(body);
    tracing::debug!(%model, "calling a model");
    let mut tab = Tab { model, supervisor: Some(supervisor) };
    let response = request.send().await.map_err(|error| {
        if error.is_connect() {
            tab.waive();
        }
        trouble::no_reply(provider, error)
    })?;
    let (status, retry_after) = (response.status(), aios_http::retry_after(response.headers()));
    let bytes = aios_http::body(response).await.map_err(|why| {
        Failure::new(
            Cause::Unavailable { retry_after },
            format!("the reply from {} broke off: {why}", provider.name),
        )
    })?;
    let body: Value =
        serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());

    let (usage, trouble) =
        (provider.dialect().usage(&body), Trouble::find(status, &body, retry_after));
    match usage.tokens.is_some() || usage.cost_usd.is_some() || status.is_success() {
        true => tab.settle(usage, trouble.is_none()),
        false => tab.waive(),
    }
    if let Some(trouble) = trouble {
        return Err(trouble.explain(model, supervisor));
    }
    provider.dialect().reply(body).ok_or_else(|| trouble::not_a_reply(provider))
}
