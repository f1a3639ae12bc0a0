//! A [`Type`] as a JSON Schema, which is how a model is told of it.

use serde_json::{Map, Value, json};

use super::{Field, Schemas, Type};

impl Type {
    pub fn to_schema(&self, schemas: &Schemas) -> Value {
        match self {
            Type::Any => json!({}),
            Type::Null | Type::Boolean | Type::Number | Type::Integer | Type::String => {
                json!({ "type": self.to_string() })
            }
            Type::File | Type::Directory => {
                json!({ "type": "string", "description": format!("The path of a {self} that exists") })
            }
            Type::Literal(value) => one_of(vec![Value::clone(value)]),
            Type::Array(item) => json!({ "type": "array", "items": item.to_schema(schemas) }),
            Type::Object { fields, .. } if fields.is_empty() => json!({ "type": "object" }),
            Type::Object { fields, open } => {
                let property = |Field { name, ty, optional }: &Field| {
                    (name.clone(), ty.to_schema(schemas), !optional)
                };
                object_schema(fields.iter().map(property), *open)
            }
            Type::Union(members) => {
                let word = |member: &Type| match member {
                    Type::Literal(word) if word.is_string() => Some(Value::clone(word)),
                    _ => None,
                };
                let choices = || members.iter().map(|member| member.to_schema(schemas));
                let words = members.iter().map(word).collect::<Option<_>>();
                words.map_or_else(|| json!({ "anyOf": Value::from_iter(choices()) }), one_of)
            }
            Type::Named(name) => schemas.0.get(name).map_or(json!({}), |it| it.inlined().clone()),
        }
    }
}

/// Each property is its name, its schema, and whether it is required.
pub fn object_schema(properties: impl Iterator<Item = (String, Value, bool)>, open: bool) -> Value {
    let (mut schemas, mut required) = (Map::new(), Vec::new());
    for (name, schema, is_required) in properties {
        required.extend(is_required.then(|| name.clone()));
        schemas.insert(name, schema);
    }
    json!({ "type": "object", "properties": schemas, "required": required, "additionalProperties": open })
}

fn one_of(values: Vec<Value>) -> Value {
    let kind = match values.first() {
        Some(Value::Bool(_)) => "boolean",
        Some(Value::Number(_)) => "number",
        _ => "string",
    };
    json!({ "type": kind, "enum": values })
}
