//! What a plugin can ask of aios. All but [`log`] need a grant in `aios.toml`.

use serde::{Deserialize, Serialize};

#[cfg(not(target_arch = "wasm32"))]
use crate::native as aios;
#[cfg(target_arch = "wasm32")]
use crate::wasm as aios;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HttpRequest {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    #[serde(skip)]
    pub body: Vec<u8>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HttpResponse {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    #[serde(skip)]
    pub body: Vec<u8>,
}

/// Adds a line to the step's log. In wasm, `println!` goes nowhere.
pub fn log(line: impl AsRef<str>) {
    aios::log(line.as_ref());
}

pub fn variable(name: &str) -> Result<String, String> {
    aios::variable(name)
}

/// `path` starts from the project root.
pub fn read_file(path: &str) -> Result<Vec<u8>, String> {
    aios::read_file(path)
}

/// It creates the folders that lead to `path`.
pub fn write_file(path: &str, content: &[u8]) -> Result<(), String> {
    aios::write_file(path, content)
}

/// A redirect is handed back, not followed.
pub fn fetch(request: HttpRequest) -> Result<HttpResponse, String> {
    aios::fetch(request)
}

pub fn get(url: &str) -> Result<HttpResponse, String> {
    fetch(HttpRequest { method: "GET".into(), url: url.into(), ..HttpRequest::default() })
}
