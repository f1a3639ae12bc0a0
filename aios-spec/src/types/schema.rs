//! JSON Schemas: exact for values, and approximated by a [`Type`] to compare declarations.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use jsonschema::{Retrieve, Uri, ValidationOptions, Validator};
use serde_json::{Value, json};

use super::{Field, Type};

/// Schemas may refer to themselves; below this depth their shape is `any`.
const SHAPE_DEPTH: usize = 8;

const SHOWN_ERRORS: usize = 3;

#[derive(Debug)]
pub struct Schema {
    /// The schema's own file, then those that it refers to.
    pub files: Vec<PathBuf>,
    pub(crate) shape: Type,
    validator: Validator,
    documents: Siblings,
    inlined: OnceLock<Value>,
}

/// The schemas that capitalised type names stand for.
#[derive(Debug, Default)]
pub struct Schemas(pub(crate) HashMap<String, Arc<Schema>>);

impl Schemas {
    /// What a named type looks like. Any other type is its own shape.
    pub fn shape<'t>(&'t self, ty: &'t Type) -> &'t Type {
        match ty {
            Type::Named(name) => self.0.get(name).map_or(&Type::Any, |schema| &schema.shape),
            other => other,
        }
    }
}

impl Schema {
    /// `documents` holds the schema and then every file that it refers to.
    pub(crate) fn compile(documents: Vec<(PathBuf, Value)>) -> Result<Schema, String> {
        let files = documents.iter().map(|(path, _)| path.clone()).collect();
        let json = documents.first().map(|(_, json)| json.clone()).unwrap_or_default();
        let documents = Siblings(documents.into());
        let validator = documents.options().build(&json).map_err(|error| {
            match error.instance_path().as_str() {
                "" => error.to_string(),
                place => format!("at {place}: {error}"),
            }
        })?;
        Ok(Schema {
            files,
            shape: shape(&json, &json, 0),
            validator,
            documents,
            inlined: OnceLock::new(),
        })
    }

    /// The schema as one document with no references. Where it recurs, it allows any value.
    pub fn inlined(&self) -> &Value {
        self.inlined.get_or_init(|| {
            let own = self.documents.0.first().map(|(_, json)| json);
            let inlined = own.and_then(|own| self.documents.options().dereference(own).ok());
            let mut inlined = inlined.filter(Value::is_object).unwrap_or_else(|| json!({}));
            drop_references(&mut inlined);
            inlined
        })
    }

    pub fn check(&self, value: &Value) -> Result<(), String> {
        let errors = self.validator.iter_errors(value).take(SHOWN_ERRORS).map(|error| {
            let problem = error.masked_with(super::describe(error.instance())).to_string();
            match error.instance_path().as_str() {
                "" => problem,
                place => format!("at {place}, {problem}"),
            }
        });
        let errors: Vec<_> = errors.collect();
        if errors.is_empty() { Ok(()) } else { Err(errors.join("; ")) }
    }

    /// The other files that `json` refers to, as it writes them.
    pub(crate) fn references(json: &Value, found: &mut Vec<String>) {
        let target = json.get("$ref").and_then(Value::as_str).and_then(|it| it.split('#').next());
        found.extend(target.filter(|it| !it.is_empty() && !it.contains(':')).map(String::from));
        match json {
            Value::Object(members) => members.values().for_each(|it| Schema::references(it, found)),
            Value::Array(items) => items.iter().for_each(|it| Schema::references(it, found)),
            _ => {}
        }
    }
}

/// Serves references from files that were read already, so that nothing is ever fetched.
#[derive(Clone, Debug)]
struct Siblings(Arc<[(PathBuf, Value)]>);

impl Siblings {
    fn options(&self) -> ValidationOptions<'static> {
        jsonschema::options()
            .with_base_uri("file:///schemas/schema.json")
            .with_retriever(self.clone())
    }
}

impl Retrieve for Siblings {
    fn retrieve(
        &self,
        uri: &Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        // An `$id` changes the start of the address, so the file with the longest shared end wins.
        let wanted = uri.path().decode().to_string_lossy();
        let shared_end = |path: &PathBuf| {
            let parts = path.iter().rev().zip(wanted.rsplit('/'));
            parts.take_while(|(part, wanted)| part == wanted).count()
        };
        let best = self.0.iter().rev().max_by_key(|(path, _)| shared_end(path));
        let found = best.filter(|(path, _)| shared_end(path) > 0);
        found
            .map(|(_, json)| json.clone())
            .ok_or_else(|| "only files in the project are read".into())
    }
}

fn drop_references(schema: &mut Value) {
    match schema {
        Value::Object(keywords) => {
            keywords.retain(|keyword, _| !keyword.starts_with('$') && keyword != "definitions");
            for (keyword, inner) in keywords {
                match inner {
                    // Here the keys are the author's names, not keywords.
                    Value::Object(named) if keyword == "properties" => {
                        named.values_mut().for_each(drop_references)
                    }
                    _ if ["const", "enum", "default"].contains(&keyword.as_str()) => {}
                    inner => drop_references(inner),
                }
            }
        }
        Value::Array(choices) => choices.iter_mut().for_each(drop_references),
        _ => {}
    }
}

fn shape(schema: &Value, root: &Value, depth: usize) -> Type {
    if depth > SHAPE_DEPTH {
        return Type::Any;
    }
    let inner = |schema| shape(schema, root, depth + 1);
    let list = |keyword| schema.get(keyword).and_then(Value::as_array);
    let literal = |value: &Value| match value {
        Value::Null => Type::Null,
        other => Type::Literal(Box::new(other.clone())),
    };
    if let Some(reference) = schema.get("$ref").and_then(Value::as_str) {
        let target = reference.strip_prefix('#').and_then(|pointer| root.pointer(pointer));
        return target.map_or(Type::Any, |target| shape(target, root, depth + 3));
    }
    if let Some(value) = schema.get("const") {
        return literal(value);
    }
    if let Some(values) = list("enum") {
        return Type::union(values.iter().map(literal));
    }
    let named = |name: &Value| match name.as_str() {
        Some("null") => Type::Null,
        Some("boolean") => Type::Boolean,
        Some("number") => Type::Number,
        Some("integer") => Type::Integer,
        Some("string") => Type::String,
        Some("array") => Type::Array(Box::new(schema.get("items").map_or(Type::Any, inner))),
        _ => {
            let is_required =
                |name: &str| list("required").is_some_and(|all| all.iter().any(|it| it == name));
            let properties =
                schema.get("properties").and_then(Value::as_object).into_iter().flatten();
            let field = |(name, schema): (&String, _)| Field {
                name: name.clone(),
                ty: inner(schema),
                optional: !is_required(name),
            };
            let is_closed = schema.get("additionalProperties") == Some(&Value::Bool(false))
                && schema.get("patternProperties").is_none();
            Type::Object { fields: properties.map(field).collect(), open: !is_closed }
        }
    };
    match (schema.get("type"), list("anyOf").or(list("oneOf"))) {
        (Some(Value::Array(names)), _) => Type::union(names.iter().map(named)),
        (Some(name), _) => named(name),
        (None, Some(choices)) => Type::union(choices.iter().map(inner)),
        (None, None) => Type::Any,
    }
}
