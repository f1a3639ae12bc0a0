//! `Entrada` and `Saída`.

use std::collections::HashMap;

use super::items::{Item, Kind, says_optional};
use super::record::Attribute;
use super::values::truth;
use super::{Reader, reference};
use crate::diagnostic::{Code, closest};
use crate::migrate::{line_end, margin};
use crate::model::{Input, Output, Text};
use crate::syntax::{Key, Section, dedent};
use crate::types::{Schemas, Type};

const INPUT: Kind = Kind {
    keys: &[
        Key::Field,
        Key::Type,
        Key::Origin,
        Key::Required,
        Key::Default,
        Key::Validation,
        Key::Options,
        Key::Optional,
    ],
    place: Key::Origin,
};
const OUTPUT: Kind = Kind {
    keys: &[
        Key::Field,
        Key::Type,
        Key::Destination,
        Key::Persisted,
        Key::CacheKey,
        Key::Validation,
        Key::Options,
        Key::Required,
        Key::Optional,
    ],
    place: Key::Destination,
};

impl Reader<'_> {
    pub(super) fn inputs(&mut self, section: &Section, inputs: &mut Vec<Input>) {
        let items = self.items(section, INPUT);
        inputs.reserve_exact(items.len());
        for item in items {
            let (ty, record) = (self.declared_type(&item), &item.record);
            let written = record.get(Key::Default).and_then(|default| self.default_text(default));
            // A default says as much as `obrigatório: false`.
            let expected = [Key::Type, Key::Origin, Key::Required];
            self.omitted_from(
                &item,
                &expected[..if written.is_some() { 2 } else { 3 }],
                "unless it says otherwise, an input is a required run input of any type",
            );
            let mut default =
                written.clone().filter(|default| self.is_a_value(default, &ty, item.is_loose));
            // With no type to say otherwise, `1.10` is a version.
            for text in default.iter_mut().filter(|_| item.is_loose && *ty == Type::Any) {
                if text.parse::<f64>().is_ok_and(|number| number.to_string() != text.value) {
                    text.value = format!("\"{text}\"");
                }
            }
            inputs.push(Input {
                origin: record.value(Key::Origin).map(reference::origin),
                required: self.is_required(&item) && default.is_some() == written.is_some(),
                validation: record.code(Key::Validation),
                name: item.name,
                default,
                ty,
            });
        }
        self.reject_repeats("the input", inputs, |input| &input.name);
    }

    pub(super) fn outputs(&mut self, section: &Section, outputs: &mut Vec<Output>) {
        let items = self.items(section, OUTPUT);
        outputs.reserve_exact(items.len());
        for item in items {
            self.omitted_from(
                &item,
                &[Key::Type, Key::Destination, Key::Persisted],
                "unless it says otherwise, an output is of any type and not persisted",
            );
            let (mut ty, record) = (self.declared_type(&item), &item.record);
            if !self.is_required(&item) && !ty.members().contains(&Type::Null) {
                ty.value = Type::union([ty.value, Type::Null]);
            }
            // Counted first, so that the list that is kept has no room to spare.
            let places: Vec<_> = reference::list(record, Key::Destination).collect();
            outputs.push(Output {
                ty,
                destinations: places.into_iter().map(reference::destination).collect(),
                persisted: self.loose_flag(&item, Key::Persisted).unwrap_or(false),
                cache_key: record.text(Key::CacheKey),
                validation: record.code(Key::Validation),
                name: item.name,
            });
        }
        self.reject_repeats("the output", outputs, |output| &output.name);
    }

    fn is_required(&mut self, item: &Item) -> bool {
        let is_optional = self.loose_flag(item, Key::Optional);
        let is_remarked = !self.is_step
            && item
                .record
                .value(Key::Type)
                .is_some_and(|it| !it.raw.contains('{') && says_optional(it.raw));
        self.loose_flag(item, Key::Required).unwrap_or(is_optional != Some(true) && !is_remarked)
    }

    /// Words such as `obrigatório: conditional` are no yes.
    fn loose_flag(&mut self, item: &Item, key: Key) -> Option<bool> {
        let written = item.record.value(key)?.unquoted().raw;
        let is_a_slip =
            || truth(written).is_none() && closest(written, ["true", "false"]).is_some();
        let code =
            if self.is_step || is_a_slip() { Code::BadValue } else { Code::NonstandardValue };
        Some(
            self.parsed(&item.record, key, (code, "`true` or `false`"), truth)
                .is_some_and(|flag| *flag),
        )
    }

    /// A default such as "the active ones", for a list, only says that the input may be left out.
    fn is_a_value(&mut self, default: &Text, ty: &Type, is_loose: bool) -> bool {
        if self.is_step
            || ty.is_named()
            || !(is_loose || default.contains(' '))
            || default.starts_with(['[', '{'])
        {
            return true;
        }
        let (schemas, bare) = (Schemas::default(), default.trim_matches(['"', '\'']));
        let fits = ty.check(&ty.read(bare, &schemas), &schemas, &mut |_, _| true).is_ok();
        if !fits {
            self.report(
                Code::NotActedOn,
                default.span,
                format!("this default is no `{ty}`, so the input is only optional"),
                "write a value",
            );
        }
        fits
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

    fn omitted_from(
        &mut self,
        Item { name, record, last_line, .. }: &Item,
        expected: &[Key],
        consequence: &str,
    ) {
        let is_given = |key: &Key| {
            record.get(*key).is_some()
                || (*key == Key::Required && record.get(Key::Optional).is_some())
        };
        let missing: Vec<_> = expected.iter().copied().filter(|key| !is_given(key)).collect();
        if missing.is_empty() {
            return;
        }
        self.omitted(&format!("`{name}`"), name.span, &missing, consequence);

        let stated = [(Key::Required, true), (Key::Persisted, false)]
            .into_iter()
            .find(|(key, _)| missing.contains(key));
        if let (Some((key, truth)), Some(last), Some(problem)) =
            (stated, last_line, self.diagnostics.last_mut())
        {
            let end = line_end(self.text, last.end());
            let line = format!(
                "\n{}{}: {truth}",
                margin(self.text, last.line.span.range().start),
                key.name()
            );
            problem.fix = Some(Box::new((name.span.beside(end..end), line))).filter(|_| {
                !last.is_bullet && !says_optional(&self.text[name.span.range().start.min(end)..end])
            });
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
