//! Who may ask: only the holder of the link, and only from the page itself.

use std::io;

use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::{HeaderMap, StatusCode, Uri};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

pub struct Guard {
    token: String,
    port: u16,
}

pub fn secret() -> io::Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes)?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

impl Guard {
    pub fn new(port: u16) -> io::Result<Guard> {
        Ok(Guard { token: secret()?, port })
    }

    pub fn link(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token)
    }

    pub fn admit(&self, uri: &Uri, headers: &HeaderMap) -> Result<(), (StatusCode, &'static str)> {
        let header = |name| headers.get(name).map(|it| it.to_str().unwrap_or_default());
        // Any other name could be one that another site has pointed at this machine. The port may
        // be a tunnel's.
        let host = header(HOST).unwrap_or_default();
        if !matches!(
            host.rsplit_once(':').map_or(host, |(name, _)| name),
            "127.0.0.1" | "localhost"
        ) {
            return Err((
                StatusCode::FORBIDDEN,
                "This page answers only to 127.0.0.1 and localhost.",
            ));
        }
        if header(ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Err((StatusCode::FORBIDDEN, "This page takes no request from another site."));
        }
        let token = match uri.path() {
            "/" => {
                uri.query().and_then(|it| it.split('&').find_map(|it| it.strip_prefix("token=")))
            }
            _ => header(AUTHORIZATION).and_then(|it| it.strip_prefix("Bearer ")),
        };
        // Hashes are compared in constant time.
        let hash = |token: &str| blake3::hash(token.as_bytes());
        match token.map(hash) == Some(hash(&self.token)) {
            true => Ok(()),
            false => Err((
                StatusCode::UNAUTHORIZED,
                "Open the link that `aios serve` printed. Each start has a new one.",
            )),
        }
    }
}
