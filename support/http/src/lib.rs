//! The HTTP client for models, MCP servers and notifications. Its errors never show an address.

use std::error::Error;
use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::redirect::Policy;
use reqwest::{Client, Response, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const LARGEST_BODY: usize = 64 << 20;

pub fn parse_url(text: &str) -> Option<Url> {
    Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// A client for `url` alone. It follows no redirect, as that could hand a key to another host.
pub fn client(url: &Url) -> Result<Client, String> {
    let mut builder = Client::builder()
        .user_agent(concat!("aios/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    if url.scheme() == "http" {
        // Reading the system's certificates takes longer than a local call.
        builder = builder.tls_certs_only([]);
    }
    if is_local(url) {
        builder = builder.no_proxy();
    }
    builder.build().map_err(describe)
}

fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host.parse().is_ok_and(|it: IpAddr| it.is_loopback() || it.is_unspecified())
}

/// The innermost cause, which is the one that says something.
pub fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |cause| (*cause).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

pub async fn body(mut response: Response) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(describe)? {
        body.extend_from_slice(&chunk);
        if body.len() > LARGEST_BODY {
            return Err("the reply is larger than the limit of 64 MiB".into());
        }
    }
    Ok(body)
}

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds =
        |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    text("retry-after-ms").and_then(|millis| seconds(millis, 0.001)).or_else(|| {
        let text = text(RETRY_AFTER.as_str())?;
        seconds(text, 1.0).or_else(|| {
            httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok()
        })
    })
}
