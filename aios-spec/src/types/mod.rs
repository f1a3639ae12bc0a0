//! The type system: what a type is, whether one fits another, and whether a value has one.

mod conform;
mod fit;
mod parse;
mod schema;
mod text;
mod to_schema;

use std::fmt;

use serde_json::Value;

pub use conform::{PathCheck, describe};
pub use fit::Fit;
pub(crate) use parse::{Reading, is_documented, is_specified, parse, read};
pub use schema::{Schema, Schemas};
pub use to_schema::object_schema;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    #[default]
    Any,
    Null,
    Boolean,
    Number,
    Integer,
    String,
    /// The path of a file that exists.
    File,
    Directory,
    Literal(Box<Value>),
    Array(Box<Type>),
    /// A value may always have more keys. `open` says that the declaration does not list them all.
    Object {
        fields: Vec<Field>,
        open: bool,
    },
    Union(Vec<Type>),
    /// `schemas/NAME.json`
    Named(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub optional: bool,
}

impl Type {
    pub(crate) const OBJECT: Type = Type::Object { fields: Vec::new(), open: true };

    /// The members of a union, or else the type itself.
    pub fn members(&self) -> &[Type] {
        match self {
            Type::Union(members) => members,
            single => std::slice::from_ref(single),
        }
    }

    pub(crate) fn union(types: impl IntoIterator<Item = Type>) -> Type {
        let mut members = Vec::new();
        for ty in types {
            match ty {
                Type::Union(inner) => members.extend(inner),
                single => members.push(single),
            }
        }
        if members.len() == 1 { members.remove(0) } else { Type::Union(members) }
    }

    pub(crate) fn one_of(words: impl IntoIterator<Item = String>) -> Type {
        Type::union(words.into_iter().map(|word| Type::Literal(Box::new(word.into()))))
    }

    /// Whether any part of it needs a schema.
    pub(crate) fn is_named(&self) -> bool {
        let mut found = false;
        self.walk(&mut |ty| found |= matches!(ty, Type::Named(_)));
        found
    }

    /// Visits this type and every type inside it.
    pub(crate) fn walk<'t>(&'t self, visit: &mut impl FnMut(&'t Type)) {
        visit(self);
        match self {
            Type::Array(item) => item.walk(visit),
            Type::Object { fields, .. } => fields.iter().for_each(|field| field.ty.walk(visit)),
            Type::Union(members) => members.iter().for_each(|member| member.walk(visit)),
            _ => {}
        }
    }

    pub fn contains(&self, wanted: &Type) -> bool {
        let mut found = false;
        self.walk(&mut |ty| found |= ty == wanted);
        found
    }

    pub fn has_paths(&self) -> bool {
        self.contains(&Type::File) || self.contains(&Type::Directory)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Any => formatter.write_str("any"),
            Type::Null => formatter.write_str("null"),
            Type::Boolean => formatter.write_str("boolean"),
            Type::Number => formatter.write_str("number"),
            Type::Integer => formatter.write_str("integer"),
            Type::String => formatter.write_str("string"),
            Type::File => formatter.write_str("file"),
            Type::Directory => formatter.write_str("directory"),
            Type::Literal(value) => write!(formatter, "{value}"),
            Type::Named(name) => formatter.write_str(name),
            Type::Array(item) if **item == Type::Any => formatter.write_str("array"),
            Type::Array(item) => write!(formatter, "array<{item}>"),
            Type::Object { fields, .. } if fields.is_empty() => formatter.write_str("object"),
            Type::Object { fields, open } => {
                let fields = fields.iter().map(Field::to_string).chain(open.then(|| "...".into()));
                write!(formatter, "object {{ {} }}", fields.collect::<Vec<_>>().join(", "))
            }
            Type::Union(members) => formatter
                .write_str(&members.iter().map(Type::to_string).collect::<Vec<_>>().join(" | ")),
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", self.name, if self.optional { "?" } else { "" })?;
        if self.ty == Type::Any { Ok(()) } else { write!(formatter, ": {}", self.ty) }
    }
}
