//! The page, as one document that loads nothing.

use std::io;

use serde_json::{Value, json};

use crate::guard::secret;
use crate::view::data_address;

macro_rules! modules {
    ($($name:literal),*) => { [$((concat!("#", $name), include_str!(concat!("../page/", $name, ".js")))),*] };
}

const MODULES: [(&str, &str); 15] = modules!(
    "dom", "drafts", "form", "graph", "keys", "lists", "main", "place", "question", "run",
    "source", "step", "timeline", "values", "words"
);

/// With `saved` views, it asks no server.
pub fn document(saved: Option<&Value>) -> io::Result<String> {
    let address = |code: &str| data_address("text/javascript", code.as_bytes());
    let imports: Value = MODULES.into_iter().map(|(name, code)| (name, address(code))).collect();
    // In JSON a `<` can only be in a string, where this spelling cannot end the element.
    let saved = saved.unwrap_or(&Value::Null).to_string().replace('<', "\\u003c");
    Ok(format!(
        include_str!("../page/index.html"),
        nonce = secret()?,
        style = include_str!("../page/style.css"),
        imports = json!({ "imports": imports }),
        saved = saved,
    ))
}
