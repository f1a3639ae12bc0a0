//! Posts JSON to an address that is a secret, and that no message may show any part of.

use std::time::Duration;

use reqwest::StatusCode;

const TRIES: u32 = 3;
const TIMEOUT: Duration = Duration::from_secs(10);
const USUAL_WAIT: Duration = Duration::from_millis(250);

/// `variable` holds the address.
pub async fn post(variable: &str, body: &impl serde::Serialize) -> Result<(), String> {
    let address = std::env::var(variable).ok().filter(|it| !it.trim().is_empty());
    let address = address.ok_or_else(|| format!("set {variable} to the webhook's address"))?;
    let url = aios_http::parse_url(&address)
        .ok_or_else(|| format!("{variable} should start with https://"))?;
    let client = aios_http::client(&url)?;
    let mut tries = 0;
    loop {
        let response = client.post(url.clone()).json(body).timeout(TIMEOUT).send().await;
        let response = response
            .map_err(|error| format!("{}; check {variable}", aios_http::describe(error)))?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        tries += 1;
        let wait = aios_http::retry_after(response.headers()).unwrap_or(USUAL_WAIT * tries);
        let may_pass = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
        if !may_pass || tries == TRIES || wait > TIMEOUT {
            // Not the reply's body, in which servers like to repeat the path.
            return Err(format!("the address in {variable} answered {status}"));
        }
        tokio::time::sleep(wait).await;
    }
}
