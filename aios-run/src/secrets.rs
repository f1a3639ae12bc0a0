//! Keeps the values of secret variables out of logs and errors.

use std::borrow::Cow;

use aho_corasick::AhoCorasick;
use serde_json::Value;

const MASK: &str = "***";

/// Providers' keys and webhooks are secret without being listed.
const SECRET_ENDINGS: [&str; 3] = ["_API_KEY", "_AUTH_TOKEN", "_WEBHOOK_URL"];

/// A shorter key is a stand-in, such as `none`.
const SHORTEST_KEY: usize = 8;

/// A shorter line of a secret, such as a brace, would mask half of any log.
const SHORTEST_PART: usize = 4;

#[derive(Default)]
pub struct Secrets {
    finder: Option<AhoCorasick>,
}

impl Secrets {
    pub fn from_environment(listed: &[String]) -> Secrets {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let is_secret = |(name, value): &(String, String)| {
            listed.contains(name)
                || (value.len() >= SHORTEST_KEY
                    && SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending)))
        };
        Secrets::new(variables.filter(is_secret).map(|(_, value)| value))
    }

    fn new(values: impl Iterator<Item = String>) -> Secrets {
        let mut forms = Vec::new();
        for value in values {
            // Logs are masked a line at a time, and may quote a value as JSON or Python does.
            let parts = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_PART);
            forms.extend(parts.map(String::from));
            let quoted = Value::from(value.as_str()).to_string();
            let quoted = &quoted[1..quoted.len() - 1];
            let in_python = value.replace('\\', "\\\\").replace('\'', "\\'");
            let in_ascii = quoted.encode_utf16().map(|unit| match u8::try_from(unit) {
                Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
                _ => format!("\\u{unit:04x}"),
            });
            forms.extend([quoted.to_owned(), in_ascii.collect(), in_python, value]);
        }
        forms.retain(|form| !form.trim().is_empty());
        Secrets { finder: (!forms.is_empty()).then(|| AhoCorasick::new(forms).ok()).flatten() }
    }

    pub fn longest(&self) -> usize {
        self.finder.as_ref().map_or(0, AhoCorasick::max_pattern_len)
    }

    pub fn mask_value(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.mask(text, usize::MAX).into(),
            Value::Array(items) => items.iter().map(|item| self.mask_value(item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, it)| (key.clone(), self.mask_value(it))).collect()
            }
            other => other.clone(),
        }
    }

    /// Masks, and only then shortens to about `limit` bytes: a cut secret would not be found.
    pub fn mask<'t>(&self, text: &'t str, limit: usize) -> Cow<'t, str> {
        let found = self.finder.iter().flat_map(|finder| finder.find_overlapping_iter(text));
        let mut found: Vec<_> =
            found.map(|found| found.range()).filter(|it| it.start < limit).collect();
        if found.is_empty() && text.len() <= limit {
            return text.into();
        }
        found.sort_by_key(|range| range.start);
        let mut masked = String::new();
        let mut position = 0;
        for range in found {
            if range.start >= position {
                masked.extend([&text[position..range.start], MASK]);
            }
            position = position.max(range.end);
        }
        let end = text.floor_char_boundary(limit).max(position);
        masked.extend([&text[position..end], if end < text.len() { "…" } else { "" }]);
        masked.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(values: &[&str]) -> Secrets {
        Secrets::new(values.iter().map(|value| (*value).to_owned()))
    }

    #[test]
    fn masks_overlapping_quoted_and_multiline_secrets() {
        let secrets = secrets(&["abcdef", "defghi", "pa\"ss", "line one\nline two"]);
        assert_eq!(secrets.mask(r#"abcdefghi "pa\"ss" line two"#, 100), r#"*** "***" ***"#);
    }

    #[test]
    fn masks_a_secret_as_python_writes_it_in_json() {
        assert_eq!(secrets(&["coração"]).mask(r#""cora\u00e7\u00e3o""#, 100), r#""***""#);
    }

    #[test]
    fn a_cut_leaves_no_part_of_a_secret() {
        assert_eq!(secrets(&["topsecret"]).mask("key topsecret and more", 7), "key ***…");
    }
}
