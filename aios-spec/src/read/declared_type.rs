//! An item's type, which people write as a type, as a list of choices, or as a sentence.

use super::Reader;
use super::items::{Item, is_name};
use crate::diagnostic::{Code, Diagnostic};
use crate::source::Spanned;
use crate::syntax::{Key, Scalar, fold};
use crate::types::{self, Reading, Type};

/// After one of these, the word that opens a description is its type: "List of sources".
const CONNECTIVES: [&str; 8] = ["of", "with", "to", "for", "de", "com", "para", "dos"];

impl Reader<'_> {
    pub(super) fn declared_type(
        &mut self,
        Item { name, record, is_loose, .. }: &Item,
    ) -> Spanned<Type> {
        let written = record.get(Key::Type).map(|it| it.value).filter(|value| !value.is_empty());
        let is_too_deep = |it: Scalar| {
            types::read(it.unquoted().raw, self.has_schema).is_err_and(|it| it.is_too_deep)
        };
        let value = match written.map(|it| (it, self.choices(it.unquoted()))) {
            None => Type::Any,
            Some((_, Some(choices))) => choices,
            Some((written, None)) if *is_loose && !is_too_deep(written) => {
                self.guess(written.unquoted()).unwrap_or_default()
            }
            Some((written, None)) => self.read_type(written),
        };
        let options = match record.list(Key::Options).as_slice() {
            [only] => self.choices(*only),
            several => (!several.is_empty())
                .then(|| Type::one_of(several.iter().map(|it| it.text().value))),
        };
        let value = options
            .filter(|_| value == Type::String || (value == Type::Any && *is_loose))
            .unwrap_or(value);
        Spanned { value, span: written.map_or(name.span, |it| it.unquoted().span) }
    }

    /// `draft | final`, with no quotes. `text | null` names types.
    fn choices(&self, written: Scalar) -> Option<Type> {
        let words =
            written.raw.split('|').map(|part| part.split('(').next().unwrap_or_default().trim());
        let is_a_word = |word: &str| {
            is_name(word)
                && word.starts_with(char::is_alphabetic)
                && !word.contains(['<', '{', '"'])
        };
        let is_a_type = |word: &str| {
            types::is_documented(word)
                || (word.starts_with(char::is_uppercase)
                    && (self.is_step || (self.has_schema)(word)))
        };
        let is_a_choice = written.raw.contains('|')
            && words.clone().all(|word| is_a_word(word) && !types::is_specified(word));
        if is_a_choice && words.clone().all(|word| ["true", "false"].contains(&word)) {
            return Some(Type::Boolean);
        }
        (is_a_choice && !words.clone().all(is_a_type))
            .then(|| Type::one_of(words.map(|word| written.part(word).text().value)))
    }

    fn guess(&self, written: Scalar) -> Option<Type> {
        let Reading { ty, remark, unknown: None } =
            types::read(written.raw, self.has_schema).ok()?
        else {
            return None;
        };
        let is_meant = |ty: &Type| match ty {
            Type::Named(name) => (self.has_schema)(name),
            Type::Literal(_) => false,
            _ => true,
        };
        match remark.split_whitespace().next() {
            _ if !is_meant(&ty) => None,
            None if written.raw.starts_with(char::is_lowercase) => Some(ty),
            // "Object of the campaign"
            Some("of" | "to" | "for" | "de" | "para") if ty == Type::OBJECT => None,
            Some(word) if !CONNECTIVES.contains(&fold(word).as_str()) && word != "-" => None,
            // "Directory for the report" need not exist yet.
            _ => Some(if ty.has_paths() { Type::String } else { ty }),
        }
    }

    fn read_type(&mut self, as_written: Scalar) -> Type {
        let written = as_written.unquoted();
        let reading = types::read(written.raw, self.has_schema);
        // Quotes may only wrap the type, as in YAML, or be a fixed string's own.
        if written.raw != as_written.raw
            && is_name(written.raw)
            && self.is_step
            && !reading.as_ref().is_ok_and(|it| it.unknown.is_none())
        {
            return Type::one_of([written.text().value]);
        }
        let unknown = match reading {
            Ok(Reading { ty: Type::Named(name), remark, .. })
                if !remark.is_empty() && !(self.has_schema)(&name) =>
            {
                written
            }
            Ok(Reading { ty, unknown: Some(word), .. }) => {
                self.report_unknown_type(written.part(word));
                return ty;
            }
            Ok(Reading { ty, remark: "", .. }) => return ty,
            Ok(Reading { ty, remark, .. }) => {
                let (span, message) = (
                    written.part(remark).span,
                    format!("`{remark}` is a remark, and only `{ty}` is checked"),
                );
                let problem =
                    Diagnostic::new(Code::NotActedOn, span, message).help("put it in brackets");
                let is_safe = !remark.contains(['(', ')', ':', '|', ',']) && ty != Type::String;
                self.diagnostics.push(if is_safe {
                    problem.fix(span, format!("({remark})"))
                } else {
                    problem
                });
                return ty;
            }
            Err(error)
                if error.meant.is_none() && !self.is_step && !written.raw.contains(['<', '{']) =>
            {
                written
            }
            Err(error) => {
                let word = written.part(written.raw.get(error.range).unwrap_or(written.raw));
                let problem =
                    Diagnostic::new(Code::BadType, word.span, error.message).help(error.help);
                self.diagnostics.push(problem.slip(word.raw, error.meant));
                return Type::Any;
            }
        };
        self.report_unknown_type(unknown);
        Type::Any
    }

    fn report_unknown_type(&mut self, word: Scalar) {
        let help = "use a built-in type, put a fixed value in quotes, or give a capitalised name a file in `schemas/`";
        self.report(
            Code::UnknownType,
            word.span,
            format!("unknown type `{}`, so any value is taken", word.raw),
            help,
        );
    }
}
