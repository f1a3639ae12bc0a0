//! The part of a JSON Schema that a provider can enforce. The runner checks all of it anyway.

use serde_json::{Map, Value, json};

const UNENFORCEABLE: [&str; 5] = ["allOf", "not", "if", "patternProperties", "prefixItems"];
const PLAIN: [&str; 3] = ["type", "description", "enum"];
const BOUNDS: [&str; 6] = ["minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength"];

const DEEPEST: usize = 10;
const ANTHROPIC_UNIONS: usize = 16;
const ANTHROPIC_OPTIONALS: usize = 24;

/// Every property is required, so an optional one may be null instead.
pub fn for_openai(schema: &Value) -> Option<Value> {
    Narrowing { is_for_openai: true, ..Narrowing::default() }.narrow(schema, 0)
}

pub fn for_anthropic(schema: &Value) -> Option<Value> {
    let mut narrowing = Narrowing::default();
    let narrowed = narrowing.narrow(schema, 0)?;
    (narrowing.unions <= ANTHROPIC_UNIONS && narrowing.optionals <= ANTHROPIC_OPTIONALS)
        .then_some(narrowed)
}

#[derive(Default)]
struct Narrowing {
    is_for_openai: bool,
    unions: usize,
    optionals: usize,
}

impl Narrowing {
    /// `None` if a value could be of any type or have any keys: closing that would lose data.
    fn narrow(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let keywords = schema.as_object().filter(|_| depth <= DEEPEST)?;
        if UNENFORCEABLE.iter().any(|keyword| keywords.contains_key(*keyword)) {
            return None;
        }
        let mut kept = keywords.clone();
        kept.retain(|it, _| {
            PLAIN.contains(&it.as_str()) || (self.is_for_openai && BOUNDS.contains(&it.as_str()))
        });
        let mut kept = Value::Object(kept);
        if let Some(choices) = choices(schema) {
            self.unions += 1;
            let choices =
                choices.iter().map(|choice| self.narrow(choice, depth)).collect::<Option<_>>();
            kept["anyOf"] = choices.filter(|_| !keywords.contains_key("type"))?;
            return Some(kept);
        }
        if let Some(only) = keywords.get("const") {
            kept["enum"] = json!([only]);
        }
        if !keywords.contains_key("type") {
            kept["type"] =
                kept["enum"].as_array()?.iter().all(Value::is_string).then(|| "string".into())?;
        }
        self.unions += usize::from(kept["type"].is_array());
        if has_type(schema, "array") {
            kept["items"] = self.narrow(&schema["items"], depth + 1)?;
        }
        if has_type(schema, "object") {
            self.close(schema, &mut kept, depth)?;
        }
        Some(kept)
    }

    fn close(&mut self, schema: &Value, kept: &mut Value, depth: usize) -> Option<()> {
        let declared =
            schema["properties"].as_object().filter(|_| schema["additionalProperties"] == false)?;
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, property) in declared {
            let mut narrowed = self.narrow(property, depth + 1)?;
            let is_optional = !requires(schema, name);
            self.optionals += usize::from(is_optional);
            if is_optional && self.is_for_openai && !allows_null(property) {
                narrowed = json!({ "anyOf": [narrowed, { "type": "null" }] });
            }
            required.extend((self.is_for_openai || !is_optional).then(|| name.clone()));
            properties.insert(name.clone(), narrowed);
        }
        kept["properties"] = properties.into();
        kept["required"] = required.into();
        kept["additionalProperties"] = false.into();
        Some(())
    }
}

/// Takes out each null that only stands for an optional property. Any of `schemas` may apply.
pub fn drop_padding(value: &mut Value, schemas: &[&Value]) {
    let schemas: Vec<_> =
        schemas.iter().flat_map(|it| choices(it).into_iter().flatten().chain([*it])).collect();
    match value {
        Value::Array(items) => {
            let of_items: Vec<_> =
                schemas.iter().filter_map(|schema| schema.get("items")).collect();
            items.iter_mut().for_each(|item| drop_padding(item, &of_items));
        }
        Value::Object(members) => members.retain(|name, member| {
            let own: Vec<_> = schemas.iter().filter_map(|it| it["properties"].get(name)).collect();
            drop_padding(member, &own);
            !member.is_null()
                || own.is_empty()
                || own.iter().any(|it| allows_null(it))
                || schemas.iter().any(|it| requires(it, name))
        }),
        _ => {}
    }
}

fn choices(schema: &Value) -> Option<&Vec<Value>> {
    schema["anyOf"].as_array().or(schema["oneOf"].as_array())
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || lists(&schema["type"], name)
}

fn requires(schema: &Value, name: &str) -> bool {
    lists(&schema["required"], name)
}

fn lists(list: &Value, name: &str) -> bool {
    list.as_array().is_some_and(|names| names.iter().any(|it| it == name))
}

fn allows_null(schema: &Value) -> bool {
    let is_listed = schema["enum"].as_array().is_some_and(|values| values.contains(&Value::Null));
    is_listed
        || has_type(schema, "null")
        || choices(schema).is_some_and(|choices| choices.iter().any(allows_null))
}
