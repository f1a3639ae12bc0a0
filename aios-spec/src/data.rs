//! True JSON, YAML and TOML, all read as JSON values.

use std::path::Path;

use serde_json::Value;

/// Chooses the format by the file's extension. Anything unknown is YAML, which includes JSON.
pub fn parse(path: &Path, text: &str) -> Result<Value, String> {
    match extension(path).as_deref() {
        Some("json") => serde_json::from_str(text).map_err(|error| error.to_string()),
        Some("toml") => {
            let table = text.parse::<toml::Table>().map_err(|error| error.to_string())?;
            Ok(from_toml(&table.into()))
        }
        _ => yaml(text),
    }
}

/// JSON or YAML, by the file's extension. TOML has no null.
pub fn write(path: &Path, value: &impl serde::Serialize) -> Result<String, String> {
    match extension(path).as_deref() {
        Some("json") => {
            Ok(serde_json::to_string_pretty(value).map_err(|error| error.to_string())? + "\n")
        }
        Some("toml") => Err("TOML cannot hold every value; name a `.yaml` or `.json` file".into()),
        _ => serde_yaml::to_string(value).map_err(|error| error.to_string()),
    }
}

fn extension(path: &Path) -> Option<String> {
    Some(path.extension()?.to_str()?.to_ascii_lowercase())
}

pub fn yaml(text: &str) -> Result<Value, String> {
    serde_yaml::from_str(text).map_err(|error| error.to_string())
}

/// It refuses a key that comes twice, which would drop a value. An error comes with its offset.
pub(crate) fn strict_yaml(text: &str) -> Result<Value, (usize, String)> {
    let placed =
        |error: serde_yaml::Error| (error.location().map_or(0, |it| it.index()), error.to_string());
    let mut value: serde_yaml::Value = serde_yaml::from_str(text).map_err(placed)?;
    value.apply_merge().map_err(placed)?;
    // With no quotes, YAML takes the `!` of `!a.b` for a tag, which this refuses.
    serde_yaml::from_str::<Value>(text).map_err(placed)?;
    serde_json::to_value(value).map_err(|error| (0, error.to_string()))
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
