//! Whether a value has a type.

use serde_json::Value;

use super::{Schemas, Type};
use crate::files::FileKind;

/// Is asked whether each `file` or `directory` in the value exists.
pub type PathCheck<'c> = dyn FnMut(&str, FileKind) -> bool + 'c;

const LONGEST_SHOWN: usize = 60;

/// What is wrong, and the way to it from the top of the value, innermost step first.
struct Mismatch {
    path: Vec<String>,
    problem: String,
}

impl Type {
    /// The error completes a sentence that opens with the value's name.
    pub fn check(
        &self,
        value: &Value,
        schemas: &Schemas,
        exists: &mut PathCheck,
    ) -> Result<(), String> {
        self.conform(value, schemas, exists).map_err(|Mismatch { path, problem }| {
            let place: String = path.into_iter().rev().collect();
            if place.is_empty() {
                problem
            } else {
                format!("at `{}` {problem}", place.trim_start_matches('.'))
            }
        })
    }

    pub fn accepts_null(&self, schemas: &Schemas) -> bool {
        match self {
            Type::Any | Type::Null => true,
            Type::Union(members) => members.iter().any(|member| member.accepts_null(schemas)),
            Type::Named(_) => self.conform(&Value::Null, schemas, &mut |_, _| false).is_ok(),
            _ => false,
        }
    }

    fn conform(
        &self,
        value: &Value,
        schemas: &Schemas,
        exists: &mut PathCheck,
    ) -> Result<(), Mismatch> {
        let wrong = |problem| Err(Mismatch { path: Vec::new(), problem });
        let under = |step: String, mut mismatch: Mismatch| {
            mismatch.path.push(step);
            mismatch
        };
        match (self, value) {
            (Type::Any, _)
            | (Type::Null, Value::Null)
            | (Type::Boolean, Value::Bool(_))
            | (Type::Number, Value::Number(_))
            | (Type::String, Value::String(_)) => Ok(()),
            (Type::Integer, Value::Number(number)) if is_exact_integer(number) => Ok(()),
            (Type::Literal(literal), _) if **literal == *value => Ok(()),
            (Type::File | Type::Directory, Value::String(path)) => {
                let kind = if *self == Type::File { FileKind::File } else { FileKind::Directory };
                if !path.is_empty() && exists(path, kind) {
                    return Ok(());
                }
                wrong(format!("should be a {self} that exists, but is {}", describe(value)))
            }
            (Type::Array(item), Value::Array(items)) => {
                items.iter().enumerate().try_for_each(|(index, value)| {
                    item.conform(value, schemas, exists)
                        .map_err(|it| under(format!("[{index}]"), it))
                })
            }
            (Type::Object { fields, .. }, Value::Object(members)) => {
                fields.iter().try_for_each(|field| match members.get(&field.name) {
                    None | Some(Value::Null) if field.optional => Ok(()),
                    None => wrong(format!("lacks the key `{}`", field.name)),
                    Some(value) => field
                        .ty
                        .conform(value, schemas, exists)
                        .map_err(|it| under(format!(".{}", field.name), it)),
                })
            }
            (Type::Named(name), _) => match schemas.0.get(name).map(|schema| schema.check(value)) {
                Some(Err(why)) => wrong(format!("is not a valid `{name}`: {why}")),
                _ => Ok(()),
            },
            (Type::Union(members), _) => {
                let mut mismatches = Vec::new();
                for member in members.iter().filter(|it| **it != Type::Null || value.is_null()) {
                    match member.conform(value, schemas, exists) {
                        Ok(()) => return Ok(()),
                        Err(mismatch) => mismatches.push(mismatch),
                    }
                }
                // With `T | null`, what is wrong with it as a `T` says the most.
                match mismatches.pop() {
                    Some(only) if mismatches.is_empty() => Err(only),
                    _ => wrong(format!("should be `{self}`, but is {}", describe(value))),
                }
            }
            _ => wrong(format!("should be `{self}`, but is {}", describe(value))),
        }
    }
}

/// Past 2^53, a number that is held as a float may have lost digits.
fn is_exact_integer(number: &serde_json::Number) -> bool {
    !number.is_f64()
        || number.as_f64().is_some_and(|it| it.fract() == 0.0 && it.abs() <= 2_f64.powi(53))
}

/// A value is shown whole or not at all: a cut could leave half a secret that no mask would match.
pub fn describe(value: &Value) -> String {
    match value {
        Value::String(text) if text.len() > LONGEST_SHOWN => {
            format!("a string of {} characters", text.chars().count())
        }
        Value::Array(_) => "an array".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        scalar => scalar.to_string(),
    }
}
