//! The items of `Entrada` and `Saída`, in their long and their one-line form.

use std::collections::HashMap;

use super::record::{Attribute, Record};
use super::{Reader, reference};
use crate::diagnostic::Code;
use crate::model::{Input, Output, Text};
use crate::source::Spanned;
use crate::syntax::{Entry, Key, Scalar, Section, fold};
use crate::types::{self, Type};

const INPUT: &[Key] =
    &[Key::Field, Key::Type, Key::Origin, Key::Required, Key::Default, Key::Validation];
const OUTPUT: &[Key] =
    &[Key::Field, Key::Type, Key::Destination, Key::Persisted, Key::CacheKey, Key::Validation];

impl Reader<'_> {
    pub(super) fn inputs(&mut self, section: &Section, inputs: &mut Vec<Input>) {
        for (name, record) in self.fields(section, INPUT, Key::Origin) {
            let default = record.get(Key::Default).and_then(default_text);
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
                validation: record.text(Key::Validation),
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
            outputs.push(Output {
                ty: self.declared_type(&name, &record),
                destinations: record
                    .list(Key::Destination)
                    .into_iter()
                    .map(reference::destination)
                    .collect(),
                persisted: self.is_set(&record, Key::Persisted),
                cache_key: record.text(Key::CacheKey),
                validation: record.text(Key::Validation),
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
        record.imply(Key::Field, label.text);
        let group = entry.value.split_last_group().filter(|_| record.get(place).is_none());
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

    fn declared_type(&mut self, name: &Text, record: &Record) -> Spanned<Type> {
        let written = record.get(Key::Type).map(|it| it.value).filter(|value| !value.is_empty());
        let Some(written) = written.map(Scalar::unquoted) else {
            return Spanned { value: Type::Any, span: name.span };
        };
        let value = match types::parse(written.raw) {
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
        if !inline.is_nothing() && inline.inside('(', ')').is_none() {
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
    let is_formal = entry.label.is_some_and(|label| label.text.raw.eq_ignore_ascii_case("campo"));
    let is_misspelt =
        || entry.label.is_some_and(|label| Key::nearest(label.text.raw, &[Key::Field]).is_some());
    match entry.key() {
        Some(Key::Field) => has(Key::Type) || (is_formal && is_name(entry.value.raw)),
        Some(Key::Type | Key::Origin | Key::Destination) if !entry.children.is_empty() => true,
        _ => has(Key::Field) || (has(Key::Type) && !entry.value.is_empty() && is_misspelt()),
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || "()[]{}=,".contains(c))
}

/// A default on one line, or the YAML nested below its key.
fn default_text(attribute: Attribute) -> Option<Text> {
    fn write(text: &mut String, entries: &[Entry]) {
        for entry in entries {
            let bullet = if entry.is_bullet { "- " } else { "" };
            text.extend([&" ".repeat(entry.indent), bullet, entry.line.raw, "\n"]);
            write(text, &entry.children);
        }
    }
    let Attribute { value, below, label, .. } = attribute;
    if !value.is_empty() {
        return (!value.raw.eq_ignore_ascii_case("n/a")).then(|| value.verbatim());
    }
    let mut text = String::new();
    write(&mut text, below);
    (!text.is_empty()).then_some(Text { value: text, span: label })
}
