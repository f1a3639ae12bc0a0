//! True JSON, YAML and TOML, all read as JSON values.

use std::borrow::Cow;
use std::path::Path;

use serde_json::Value;
use unicode_normalization::{UnicodeNormalization, is_nfc};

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
    serde_yaml::from_str(text).map_err(|error| explain(&error, text))
}

/// The parser's words for the usual slips do not name them.
fn explain(error: &serde_yaml::Error, text: &str) -> String {
    let line = error
        .location()
        .and_then(|it| text.lines().nth(it.line().saturating_sub(1)))
        .unwrap_or_default();
    match line.trim_start_matches(' ') {
        rest if rest.starts_with('\t') => {
            format!("{error}; YAML is indented with spaces, not tabs")
        }
        rest if rest.starts_with("* ") => {
            format!("{error}; a YAML list is marked with `-`, not `*`")
        }
        _ => error.to_string(),
    }
}

/// Some systems save `ã` as `a` and a tilde, which looks the same and equals nothing in a workflow.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) { text.into() } else { text.nfc().collect() }
}

/// Does that to each key and string, but for those that must `stay` as they are.
pub fn compose(value: &mut Value, stays: &dyn Fn(&str) -> bool) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(new) = composed(text)
                && !stays(text)
            {
                *text = new;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| compose(item, stays)),
        Value::Object(members) => {
            members.values_mut().for_each(|member| compose(member, stays));
            let is_renamed =
                |key: &String| *key != composed(key) && !members.contains_key(&*composed(key));
            if members.keys().any(is_renamed) {
                let key = |key: &String| {
                    if is_renamed(key) { composed(key).into_owned() } else { key.clone() }
                };
                *members = members.iter().map(|(old, it)| (key(old), it.clone())).collect();
            }
        }
        _ => {}
    }
}

/// It refuses a key that comes twice, which would drop a value. An error comes with its offset.
pub(crate) fn strict_yaml(text: &str) -> Result<Value, (usize, String)> {
    let placed = |error: serde_yaml::Error| {
        (error.location().map_or(0, |it| it.index()), explain(&error, text))
    };
    let mut value: serde_yaml::Value = serde_yaml::from_str(text).map_err(placed)?;
    value.apply_merge().map_err(placed)?;
    // With no quotes, YAML takes the `!` of `!a.b` for a tag, which this refuses.
    serde_yaml::from_str::<Value>(text).map_err(placed)?;
    let mut value = serde_json::to_value(value).map_err(|error| (0, error.to_string()))?;
    compose(&mut value, &|_| false);
    Ok(value)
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
