//! Sends a run's notices by Slack, email or a plain webhook.

mod email;
mod slack;
mod webhook;

use aios_plugin_api::BoxFuture;
use aios_run::{Notice, Notifier};
use aios_spec::config::{Hook, Notify};

pub struct Channels(pub Notify);

impl Notifier for Channels {
    fn send(&self, channel: String, notice: Notice) -> BoxFuture<'_, Result<(), String>> {
        let variable = |hook: &Hook, usual: &str| hook.url_env.clone().unwrap_or(usual.into());
        Box::pin(async move {
            let Notify { slack, webhook, email, .. } = &self.0;
            match channel.to_lowercase().as_str() {
                "slack" => {
                    webhook::post(&variable(slack, "SLACK_WEBHOOK_URL"), &slack::message(&notice))
                        .await
                }
                "webhook" => webhook::post(&variable(webhook, "AIOS_WEBHOOK_URL"), &notice).await,
                "email" | "e-mail" => {
                    let unset = "add `[notify.email]`, with `host`, `from` and `to`, to aios.toml";
                    email::send(email.as_ref().ok_or(unset)?, &notice).await
                }
                _ => Err("there is no such channel; use log, slack, email or webhook".into()),
            }
        })
    }
}
