//! `[notify]`. Addresses that grant access, and passwords, are named by their variables.

use serde::Deserialize;

use super::Words;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    /// The channels of steps that name none.
    pub default: Words,
    pub slack: Hook,
    pub webhook: Hook,
    pub email: Option<Email>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    pub url_env: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Email {
    pub host: String,
    pub port: Option<u16>,
    #[serde(default)]
    pub security: Security,
    pub username: Option<String>,
    #[serde(default = "usual_password_variable")]
    pub password_env: String,
    pub from: String,
    pub to: Words,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Security {
    #[default]
    StartTls,
    Tls,
    None,
}

fn usual_password_variable() -> String {
    "SMTP_PASSWORD".into()
}
