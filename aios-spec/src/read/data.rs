//! The items of `Entrada` and `Saída`, in their long and their one-line form.

use std::collections::HashMap;

use super::record::{Attribute, Record};
use super::{Reader, reference};
use crate::diagnostic::Code;
use crate::model::{Input, Output, Text};
use crate::source::Spanned;
use crate::syntax::{Entry, Key, Scalar, Section, dedent, fold};
use crate::types::{self, Type};

const INPUT: &[Key] =
    &[Key::Field, Key::Type, Key::Origin, Key::Required, Key::Default, Key::Validation];
const OUTPUT: &[Key] =
    &[Key::Field, Key::Type, Key::Destination, Key::Persisted, Key::CacheKey, Key::Validation];

impl Reader<'_> {
    pub(super) fn inputs(&mut self, section: &Section, inputs: &mut Vec<Input>) {
        for (name, record) in self.fields(section, INPUT, Key::Origin) {
            let default = record.get(Key::Default).and_then(|default| self.default_text(default));
            // A default says as much as `obrigatório: false`.
            let expected = [Key::Type, Key::Origin, Key::Required];
            let expected = &expected[..if default.is_some() { 2 } else { 3 }];
            self.omitted_from(
                &name,
                &record,
                expected,
                "by default it is a required run input of any type",
            );
            inputs.push(Input {
                ty: self.declared_type(&name, &record),
                origin: record.value(Key::Origin).map(reference::origin),
                required: self.flag(&record, Key::Required).is_none_or(|required| *required),
                validation: record.code(Key::Validation),
                default,
                name,
            });
        }
        self.reject_repeats("the input", inputs, |input| &input.name);
    }

    pub(super) fn outputs(&mut self, section: &Section, outputs: &mut Vec<Output>) {
        for (name, record) in self.fields(section, OUTPUT, Key::Destination) {
            let expected = [Key::Type, Key::Destination, Key::Persisted];
            self.omitted_from(
                &name,
                &record,
                &expected,
                "by default it is of any type and not persisted",
            );
            let mut ty = self.declared_type(&name, &record);
            // `name?: type`
            if record.value(Key::Required).is_some_and(|it| it.raw == "false")
                && !ty.members().contains(&Type::Null)
            {
                ty.value = Type::union([ty.value, Type::Null]);
            }
            outputs.push(Output {
                ty,
                destinations: reference::list(&record, Key::Destination)
                    .map(reference::destination)
                    .collect(),
                persisted: self.is_set(&record, Key::Persisted),
                cache_key: record.text(Key::CacheKey),
                validation: record.code(Key::Validation),
                name,
            });
        }
        self.reject_repeats("the output", outputs, |output| &output.name);
    }

    /// `place` is the key that an unlabelled part of a one-line item stands for.
    fn fields<'e, 't>(
        &mut self,
        section: &'e Section<'t>,
        allowed: &'static [Key],
        place: Key,
    ) -> Vec<(Text, Record<'e, 't>)> {
        self.reject_inline(section, "- name: type");
        let mut fields = Vec::new();
        for entry in &section.entries {
            if !entry.is_bullet && entry.key() != Some(Key::Field) {
                self.unexpected(entry, allowed);
                continue;
            }
            if entry.line.is_nothing() {
                continue;
            }
            let record = match is_long_form(entry) {
                true => self.record(std::slice::from_ref(entry), allowed),
                false => self.one_line_field(entry, allowed, place),
            };
            match record
                .get(Key::Field)
                .map(|field| field.value.text())
                .filter(|name| is_name(name))
            {
                Some(name) => fields.push((name, record)),
                None if self.in_chapter && !entry.is_fenced => {}
                None if entry.label.is_none()
                    && entry.children.is_empty()
                    && !entry.line.raw.contains([':', '(']) =>
                {
                    self.unexpected(entry, allowed)
                }
                None => {
                    let help = "write `- campo: name` with its keys below, or `- name: type`";
                    self.report(
                        Code::MissingField,
                        entry.line.span,
                        "this item has no name".into(),
                        help,
                    );
                }
            }
        }
        fields
    }

    /// `- name: type (origin, key: value)`
    fn one_line_field<'e, 't>(
        &mut self,
        entry: &'e Entry<'t>,
        allowed: &'static [Key],
        place: Key,
    ) -> Record<'e, 't> {
        let mut record = self.record(&entry.children, allowed);
        let Some(label) = entry.label else {
            record.imply(Key::Field, entry.value);
            return record;
        };
        let name = label.text.raw.trim_end_matches('?');
        record.imply(Key::Field, label.text.part(name));
        if name != label.text.raw {
            record.imply(Key::Required, Scalar { raw: "false", ..label.text });
        }
        // Other brackets hold remarks, but with no keys anywhere the last of them names the place.
        let keyed = entry.value.groups().find(|(_, group)| record.is_meant_by(*group));
        let group =
            keyed.or_else(|| entry.value.groups().last().filter(|_| record.get(place).is_none()));
        if let Some((_, details)) = group {
            for part in self.gather_inline(details, &mut record) {
                let truth = |raw| Scalar { raw, ..part };
                match fold(part.raw).as_str() {
                    "required" | "obrigatorio" => record.imply(Key::Required, truth("true")),
                    "optional" | "opcional" => record.imply(Key::Required, truth("false")),
                    _ if record.get(place).is_none() => record.imply(place, part),
                    _ => {
                        let message =
                            format!("`{}` is not understood, and has no effect", part.raw);
                        self.report(
                            Code::NotUnderstood,
                            part.span,
                            message,
                            "write it as `key: value`",
                        );
                    }
                }
            }
        }
        record.imply(Key::Type, group.map_or(entry.value, |(ty, _)| ty));
        record
    }

    /// A default on one line, or the YAML nested below its key, as JSON.
    fn default_text(&mut self, Attribute { value, below, label, .. }: Attribute) -> Option<Text> {
        let (Some(first), Some(last)) = (below.first(), below.last()) else {
            return (!value.is_empty() && !value.raw.eq_ignore_ascii_case("n/a"))
                .then(|| value.verbatim());
        };
        let start = self.text[..first.line.span.range().start].rfind('\n').map_or(0, |at| at + 1);
        match crate::data::yaml(&dedent(&self.text[start..last.end()])) {
            Ok(value) => Some(Text { value: value.to_string(), span: label }),
            Err(why) => {
                self.report(
                    Code::BadValue,
                    label,
                    format!("this default is not valid YAML: {why}"),
                    "or write it as JSON on one line",
                );
                None
            }
        }
    }

    fn declared_type(&mut self, name: &Text, record: &Record) -> Spanned<Type> {
        let written = record.get(Key::Type).map(|it| it.value).filter(|value| !value.is_empty());
        let Some(written) = written.map(Scalar::unquoted) else {
            return Spanned { value: Type::Any, span: name.span };
        };
        // Quotes may only wrap the type, as in YAML, or be a fixed string's own.
        let quoted = record
            .get(Key::Type)
            .and_then(|it| types::parse(it.value.raw).ok())
            .filter(|_| is_name(written.raw));
        let value = match types::parse(written.raw).or_else(|error| quoted.ok_or(error)) {
            Ok((ty, "")) => ty,
            Ok((ty, remark)) => {
                let message = format!("`{remark}` is a remark, and only `{ty}` is checked");
                self.report(
                    Code::NotActedOn,
                    written.part(remark).span,
                    message,
                    "put it in brackets",
                );
                ty
            }
            Err(error) => {
                self.report(
                    Code::BadType,
                    written.span.part(error.range),
                    error.message,
                    error.help,
                );
                Type::Any
            }
        };
        Spanned { value, span: written.span }
    }

    fn omitted_from(&mut self, name: &Text, record: &Record, expected: &[Key], consequence: &str) {
        let missing: Vec<_> =
            expected.iter().copied().filter(|key| record.get(*key).is_none()).collect();
        if !missing.is_empty() {
            self.omitted(&format!("`{name}`"), name.span, &missing, consequence);
        }
    }

    pub(super) fn reject_repeats<T>(
        &mut self,
        what: &str,
        items: &mut Vec<T>,
        name: impl Fn(&T) -> &Text,
    ) {
        if items.len() < 2 {
            return;
        }
        let mut seen = HashMap::new();
        items.retain(|item| {
            let name = name(item);
            let first = *seen.entry(name.value.clone()).or_insert(name.span);
            if first != name.span {
                self.duplicate(&format!("{what} `{name}`"), name.span, first);
            }
            first == name.span
        });
    }

    /// Reports text on a section's title line, where that section reads none.
    pub(super) fn reject_inline(&mut self, section: &Section, example: &str) {
        let inline = section.inline;
        let is_remark = inline.raw.starts_with('(')
            || (inline.raw.contains(' ') && !inline.raw.contains([':', '[', '<', '>', '=']));
        if !inline.is_nothing() && !is_remark {
            let message = format!("`{}` is not understood here", inline.raw);
            self.report(
                Code::BadValue,
                inline.span,
                message,
                format!("put `{example}` on the lines below"),
            );
        }
    }
}

/// `- name: topic` with a type below it is long; `- name: string (User Input)` is not.
fn is_long_form(entry: &Entry) -> bool {
    let has = |key| entry.children.iter().any(|child| child.key() == Some(key));
    let is_written_as =
        |key: Key| entry.label.is_some_and(|label| fold(label.text.raw) == key.name());
    let is_misspelt =
        || entry.label.is_some_and(|label| Key::nearest(label.text.raw, &[Key::Field]).is_some());
    match entry.key() {
        Some(Key::Field) => {
            has(Key::Type) || (is_written_as(Key::Field) && is_name(entry.value.raw))
        }
        Some(key @ (Key::Type | Key::Origin | Key::Destination))
            if is_written_as(key) && !entry.children.is_empty() =>
        {
            true
        }
        _ => has(Key::Field) || (has(Key::Type) && !entry.value.is_empty() && is_misspelt()),
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || "()[]{}=,".contains(c))
}
