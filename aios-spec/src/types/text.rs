//! Reading typed text, as in `-i zip=01234` and `padrão: 01234`.

use serde_json::Value;

use super::{Schemas, Type};
use crate::read::truth;

impl Type {
    /// The first reading of `text` that has this type. If none has, the one to complain about.
    pub fn read(&self, text: &str, schemas: &Schemas) -> Value {
        let fits = |value: &Value| self.check(value, schemas, &mut |_, _| true).is_ok();
        let as_text = Value::from(text);
        let json = serde_json::from_str::<Value>(text).ok().filter(|json| !json.is_string());
        match json {
            Some(json) if fits(&json) => return json,
            _ if fits(&as_text) => return as_text,
            _ => {}
        }
        let trimmed = text.trim();
        let is_structure = trimmed.starts_with(['[', '{', '-']) || trimmed.contains(':');
        let yaml = is_structure.then(|| crate::data::yaml(text).ok()).flatten();
        let looser = [
            trimmed.parse::<i64>().ok().map(Value::from),
            trimmed.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from),
            truth(trimmed).filter(|_| trimmed.chars().all(char::is_alphabetic)).map(Value::from),
            yaml.clone(),
        ];
        looser.into_iter().flatten().find(fits).or(json).or(yaml).unwrap_or(as_text)
    }
}
