//! Text to [`Type`].

use std::ops::Range;

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::{Field, Type};
use crate::diagnostic::closest;
use crate::syntax::fold;

const MAX_DEPTH: usize = 64;

/// In any letter case.
const SPECIFIED: [&str; 8] =
    ["string", "number", "integer", "boolean", "null", "any", "array", "object"];

/// Each built-in type, with its other names.
const DOCUMENTED: [&str; 8] = [
    "boolean bool flag",
    "number float",
    "integer int",
    "string text markdown path",
    "array list",
    "object map",
    "file",
    "directory",
];

/// More of them, which are also everyday words in a list of choices.
const INFORMAL: [&str; 9] = [
    "boolean booleano",
    "number numero decimal",
    "integer inteiro",
    "string str texto md document documento code html svg yaml csv url date datetime",
    "array lista",
    "object objeto dict",
    "file arquivo",
    "directory dir folder diretorio pasta",
    "any json",
];

pub(crate) struct Reading<'t> {
    pub ty: Type,
    /// Words that follow the type, as in `object { a } with a remark`.
    pub remark: &'t str,
    /// The first word that names no type, and so stands for `any`.
    pub unknown: Option<&'t str>,
}

#[derive(Debug)]
pub(crate) struct TypeError {
    pub meant: Option<&'static str>,
    pub message: String,
    pub help: String,
    pub range: Range<usize>,
    pub is_too_deep: bool,
}

pub(crate) fn is_specified(word: &str) -> bool {
    SPECIFIED.iter().any(|name| name.eq_ignore_ascii_case(word))
}

pub(crate) fn is_documented(word: &str) -> bool {
    built_in(word, &DOCUMENTED).is_some()
}

fn built_in(word: &str, table: &[&'static str]) -> Option<&'static str> {
    let has_word = |names: &&&str| names.split_ascii_whitespace().any(|name| name == word);
    table.iter().find(has_word)?.split(' ').next()
}

/// `Markdown` is a built-in type, unless it `has_schema`.
pub(crate) fn read<'t>(
    text: &'t str,
    has_schema: &dyn Fn(&str) -> bool,
) -> Result<Reading<'t>, TypeError> {
    let mut parser = Parser { text, position: 0, has_schema, unknown: None };
    let ty = parser.union(0)?;
    match parser.rest() {
        remark
            if remark.is_empty()
                || remark.starts_with(char::is_alphabetic)
                || remark.starts_with("- ") =>
        {
            Ok(Reading { ty, remark, unknown: parser.unknown })
        }
        _ => Err(parser.expected("the end of the type")),
    }
}

/// The type and its remark, if every word of it is known.
pub(crate) fn parse(text: &str) -> Result<(Type, &str), String> {
    match read(text, &|_| false).map_err(|error| error.message)? {
        Reading { unknown: Some(word), .. } => Err(format!("unknown type `{word}`")),
        Reading { ty, remark, .. } => Ok((ty, remark)),
    }
}

struct Parser<'t, 's> {
    text: &'t str,
    position: usize,
    has_schema: &'s dyn Fn(&str) -> bool,
    unknown: Option<&'t str>,
}

impl<'t> Parser<'t, '_> {
    fn rest(&mut self) -> &'t str {
        let rest = self.text[self.position..].trim_start();
        self.position = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, mark: &str) -> bool {
        let found = self.rest().starts_with(mark);
        self.position += if found { mark.len() } else { 0 };
        found
    }

    fn require(&mut self, mark: &str) -> Result<(), TypeError> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    fn expected(&mut self, what: &str) -> TypeError {
        let length = self.rest().chars().next().map_or(0, char::len_utf8);
        TypeError {
            meant: None,
            message: format!("this type is not understood: expected {what}"),
            help: "types look like `array<string>` or `object { a: number, b?: string } | null`"
                .into(),
            range: self.position..self.position + length,
            is_too_deep: false,
        }
    }

    fn check_depth(&mut self, depth: usize) -> Result<(), TypeError> {
        if depth <= MAX_DEPTH {
            return Ok(());
        }
        Err(TypeError {
            meant: None,
            message: format!("this type is nested more than {MAX_DEPTH} deep"),
            help: "name the inner part, and describe it in `schemas/`".into(),
            range: self.position..self.position,
            is_too_deep: true,
        })
    }

    fn word(&mut self) -> &'t str {
        let rest = self.rest();
        let in_word = |c: char| c.is_alphanumeric() || "_-$".contains(c) || is_combining_mark(c);
        let word = &rest[..rest.find(|c| !in_word(c)).unwrap_or(rest.len())];
        self.position += word.len();
        word
    }

    fn quoted(&mut self) -> Result<Option<String>, TypeError> {
        let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.eat(quote)) else {
            return Ok(None);
        };
        let Some((text, _)) = self.text[self.position..].split_once(quote) else {
            return Err(self.expected("a closing quote"));
        };
        self.position += text.len() + 1;
        Ok(Some(text.nfc().collect()))
    }

    fn union(&mut self, depth: usize) -> Result<Type, TypeError> {
        let mut members = vec![self.suffixed(depth)?];
        while self.eat("|") || self.eat("or ") {
            members.push(self.suffixed(depth)?);
        }
        Ok(Type::union(members))
    }

    fn suffixed(&mut self, mut depth: usize) -> Result<Type, TypeError> {
        self.check_depth(depth)?;
        let mut ty = self.primary(depth)?;
        while self.eat("[]") {
            depth += 1;
            self.check_depth(depth)?;
            ty = Type::Array(Box::new(ty));
        }
        self.skip_remark()?;
        Ok(ty)
    }

    /// `string (file path)`
    fn skip_remark(&mut self) -> Result<(), TypeError> {
        if !self.rest().starts_with('(') {
            return Ok(());
        }
        let mut open = 0;
        let length = self.rest().find(|c| {
            open += i32::from(c == '(') - i32::from(c == ')');
            open == 0
        });
        self.position += length.ok_or_else(|| self.expected("a remark with its `)`"))? + 1;
        Ok(())
    }

    fn primary(&mut self, depth: usize) -> Result<Type, TypeError> {
        if let Some(text) = self.quoted()? {
            return Ok(Type::Literal(Box::new(text.into())));
        }
        if self.eat("(") {
            let inner = self.union(depth + 1)?;
            return self.require(")").map(|()| inner);
        }
        if self.rest().starts_with('{') {
            return self.object(depth);
        }
        let word = self.word();
        let known =
            SPECIFIED.into_iter().find(|name| name.eq_ignore_ascii_case(word)).or_else(|| {
                let (folded, is_capitalised) = (fold(word), word.starts_with(char::is_uppercase));
                let name = built_in(&folded, &DOCUMENTED)
                    .or_else(|| built_in(&folded, &INFORMAL))
                    .or((folded == "enum").then_some("enum"));
                name.filter(|_| !(is_capitalised && (self.has_schema)(word)))
            });
        Ok(match known.unwrap_or(word) {
            "" => return Err(self.expected("a type")),
            "any" => Type::Any,
            "null" => Type::Null,
            "boolean" => Type::Boolean,
            "number" => Type::Number,
            "integer" => Type::Integer,
            "string" => Type::String,
            "enum" => self.choices(),
            "file" => Type::File,
            "directory" => Type::Directory,
            "object" => self.object(depth)?,
            "array" if self.eat("<") => {
                let item = self.union(depth + 1)?;
                self.require(">")?;
                Type::Array(Box::new(item))
            }
            "array" => Type::Array(Box::default()),
            _ if word.starts_with(char::is_uppercase) => Type::Named(word.nfc().collect()),
            _ => match word.parse::<Value>() {
                Ok(literal) => Type::Literal(Box::new(literal)),
                Err(_) => self.unknown(word)?,
            },
        })
    }

    /// `enum (a | b)`. With no such list, all that is known is that it is a string.
    fn choices(&mut self) -> Type {
        let listed = self
            .rest()
            .strip_prefix('(')
            .and_then(|rest| rest.split_once(')'))
            .map_or("", |it| it.0);
        let words: Vec<_> =
            listed.split(['|', ',']).map(|word| word.trim().trim_matches(['"', '\''])).collect();
        if words.len() < 2 || words.iter().any(|word| word.is_empty() || word.contains([' ', '.']))
        {
            return Type::String;
        }
        Type::one_of(words.into_iter().map(String::from))
    }

    /// A slip is an error, as ignoring it would drop a check that was meant.
    fn unknown(&mut self, word: &'t str) -> Result<Type, TypeError> {
        let meant = closest(word, SPECIFIED.into_iter().chain(["file", "directory"]));
        let Some(meant) = meant.filter(|meant| word.strip_suffix('s') != Some(meant)) else {
            self.unknown.get_or_insert(word);
            return Ok(Type::Any);
        };
        let (message, range) =
            (format!("unknown type `{word}`"), self.position - word.len()..self.position);
        Err(TypeError {
            meant: Some(meant),
            message,
            help: format!("did you mean `{meant}`?"),
            range,
            is_too_deep: false,
        })
    }

    fn object(&mut self, depth: usize) -> Result<Type, TypeError> {
        if !self.eat("{") {
            return Ok(Type::OBJECT);
        }
        let (mut fields, mut open) = (Vec::new(), false);
        while !self.eat("}") {
            if self.eat("...") || self.eat("…") {
                open = true;
            } else {
                let field = self.field(depth + 1)?;
                add_field(&mut fields, field);
            }
            if !self.eat(",") && !self.eat(";") && !self.rest().starts_with('}') {
                return Err(self.expected("`,` or `}`"));
            }
        }
        Ok(Type::Object { open: open || fields.is_empty(), fields })
    }

    /// `a.b: T` is short for `a: object { b: T, ... }`.
    fn field(&mut self, depth: usize) -> Result<Field, TypeError> {
        self.check_depth(depth)?;
        let name = self.quoted()?.unwrap_or_else(|| self.word().nfc().collect());
        if name.is_empty() {
            return Err(self.expected("a key or `}`"));
        }
        if self.eat(".") {
            let inner = self.field(depth + 1)?;
            let optional = inner.optional;
            return Ok(Field {
                name,
                ty: Type::Object { fields: vec![inner], open: true },
                optional,
            });
        }
        let optional = self.eat("?");
        let ty = if self.eat(":") { self.union(depth)? } else { Type::Any };
        Ok(Field { name, ty, optional })
    }
}

/// Joins `a.b, a.c` into one key.
fn add_field(fields: &mut Vec<Field>, field: Field) {
    let Type::Object { fields: inner, open: true } = &field.ty else { return fields.push(field) };
    match fields.iter_mut().find(|known| known.name == field.name) {
        Some(Field { ty: Type::Object { fields, .. }, .. }) => fields.extend(inner.iter().cloned()),
        _ => fields.push(field),
    }
}
