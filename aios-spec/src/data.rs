//! True JSON, YAML and TOML, all read as JSON values.

use std::path::Path;

use serde_json::Value;

/// Chooses the format by the file's extension. Anything unknown is YAML, which includes JSON.
pub fn parse(path: &Path, text: &str) -> Result<Value, String> {
    let extension = path.extension().map(|extension| extension.to_ascii_lowercase());
    match extension.as_ref().and_then(|extension| extension.to_str()) {
        Some("json") => serde_json::from_str(text).map_err(|error| error.to_string()),
        Some("toml") => {
            let table = text.parse::<toml::Table>().map_err(|error| error.to_string())?;
            Ok(from_toml(&table.into()))
        }
        _ => yaml(text),
    }
}

pub fn yaml(text: &str) -> Result<Value, String> {
    serde_yaml::from_str(text).map_err(|error| error.to_string())
}

/// Dates become their text, which is how JSON carries them.
pub(crate) fn from_toml(value: &toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.as_str().into(),
        toml::Value::Integer(number) => (*number).into(),
        toml::Value::Float(number) => (*number).into(),
        toml::Value::Boolean(truth) => (*truth).into(),
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items.iter().map(from_toml).collect(),
        toml::Value::Table(table) => {
            table.iter().map(|(key, value)| (key.clone(), from_toml(value))).collect()
        }
    }
}
