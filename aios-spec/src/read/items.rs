//! Finds the items of `Entrada` and `Saída`: long, on one line, as a map, in a table, or as a sentence.

use super::Reader;
use super::record::{Record, inline_list};
use super::reference;
use crate::diagnostic::Code;
use crate::model::Text;
use crate::syntax::{Entry, Key, Scalar, Section, fold};
use crate::types;

pub struct Item<'e, 't> {
    pub name: Text,
    pub record: Record<'e, 't>,
    /// It is written for a reader, as in `- topic: What to write about (optional)`. What stands for its
    /// type may be only a description.
    pub is_loose: bool,
    /// The last line of an item that has a key on each line.
    pub last_line: Option<&'e Entry<'t>>,
}

/// What a section's items may say.
#[derive(Clone, Copy)]
pub struct Kind {
    pub keys: &'static [Key],
    /// The key that an unlabelled part of a one-line item stands for.
    pub place: Key,
}

impl Reader<'_> {
    pub(super) fn items<'e, 't>(
        &mut self,
        section: &'e Section<'t>,
        kind: Kind,
    ) -> Vec<Item<'e, 't>> {
        let mut items = self.items_on_the_title_line(section, kind);
        self.gather_items(&section.entries, kind, &mut items);
        items
    }

    fn items_on_the_title_line<'e, 't>(
        &mut self,
        section: &Section<'t>,
        kind: Kind,
    ) -> Vec<Item<'e, 't>> {
        let (inline, names) = (section.inline, inline_list(section.inline.unquoted()));
        if self.is_step || names.is_empty() || inline.raw.starts_with('(') {
            self.reject_inline(section, "- name: type");
        } else if names.iter().all(|name| is_name(name.unquoted().raw)) {
            let item = |name: Scalar| Item {
                name: name.text(),
                record: Record::new(kind.keys),
                is_loose: true,
                last_line: None,
            };
            return names.into_iter().map(item).collect();
        } else {
            self.report_unnamed(inline, Code::NotUnderstood);
        }
        Vec::new()
    }

    fn gather_items<'e, 't>(
        &mut self,
        entries: &'e [Entry<'t>],
        kind: Kind,
        items: &mut Vec<Item<'e, 't>>,
    ) {
        let is_a_map = !entries.iter().any(|entry| {
            entry.is_bullet || (entry.key() == Some(Key::Field) && entry.children.is_empty())
        });
        let mut columns = Vec::new();
        for entry in entries.iter().filter(|entry| !entry.line.is_nothing()) {
            let is_group = matches!(entry.key(), Some(Key::Required | Key::Optional))
                && entry.value.is_empty();
            let is_member = is_a_map
                && entry.indent > 0
                && entry.label.is_some_and(|label| is_name(label.text.raw));
            if entry.line.raw.starts_with('|') {
                items.extend(table_row(entry.line, &mut columns, kind));
            } else if is_group {
                let first = items.len();
                self.gather_items(&entry.children, kind, items);
                let truth = Scalar {
                    raw: if entry.key() == Some(Key::Required) { "true" } else { "false" },
                    ..entry.line
                };
                items[first..].iter_mut().for_each(|item| item.record.imply(Key::Required, truth));
            } else if entry.is_bullet || is_member || entry.key() == Some(Key::Field) {
                items.extend(self.item(entry, kind));
            } else {
                self.unexpected(entry, kind.keys);
                if entry.children.iter().any(|child| child.is_bullet && child.label.is_some()) {
                    self.gather_items(&entry.children, kind, items);
                }
            }
        }
        let header = entries.iter().find(|entry| entry.line.raw.starts_with('|'));
        if let Some(header) =
            header.filter(|_| !columns.contains(&Some(Key::Field)) && !self.in_chapter)
        {
            self.report(
                Code::BadValue,
                header.line.span,
                "this table has no column of names".into(),
                "head one `campo`",
            );
        }
    }

    fn item<'e, 't>(&mut self, entry: &'e Entry<'t>, kind: Kind) -> Option<Item<'e, 't>> {
        let (mut record, mut is_loose, mut last_line) = (Record::new(kind.keys), false, None);
        let flow_map = entry.value.inside('{', '}').filter(|_| entry.label.is_none());
        let is_long = is_long_form(entry);
        if let Some(members) = flow_map {
            self.gather_inline(members, &mut record);
        } else if is_long {
            self.gather(std::slice::from_ref(entry), &mut record);
            last_line = entry.children.last();
        } else {
            self.gather(&entry.children, &mut record);
            is_loose = self.one_line_item(entry, kind, &mut record);
        }
        let is_stated = is_long || flow_map.is_some();
        let name = record.get(Key::Field).map(|field| field.value.text());
        if let Some(name) =
            name.filter(|name| is_name(name) || (is_stated && !self.is_step && !name.is_empty()))
        {
            return Some(Item { name, record, is_loose, last_line });
        }
        let is_a_sentence = entry.label.is_none()
            && entry.children.is_empty()
            && !entry.line.raw.contains([':', '(']);
        match () {
            () if self.in_chapter && !entry.is_fenced => {}
            () if is_a_sentence || (!self.is_step && !is_stated) => {
                self.report_unnamed(entry.line, Code::NotUnderstood)
            }
            () => self.report_unnamed(entry.line, Code::MissingField),
        }
        None
    }

    fn report_unnamed(&mut self, line: Scalar, code: Code) {
        let help = "write `- campo: name` with its keys below, or `- name: type`";
        self.report(code, line.span, "this item has no name".into(), help);
    }

    /// `- name: type (origin, key: value)`, or `- name (type, optional): words`. Says whether it is loose.
    fn one_line_item<'t>(
        &mut self,
        entry: &Entry<'t>,
        kind: Kind,
        record: &mut Record<'_, 't>,
    ) -> bool {
        let (name, attributes, value) = match (described(entry.line), entry.label) {
            (Some(parts), _) if parts.1.is_some() || entry.label.is_none() => parts,
            (_, Some(label)) => (label.text, None, entry.value),
            (_, None) => (entry.value, None, entry.value.part(&entry.value.raw[..0])),
        };
        record.imply(Key::Field, name.part(name.raw.trim_end_matches('?')));
        if name.raw.ends_with('?') {
            record.imply(Key::Required, Scalar { raw: "false", ..name });
        }
        // Other brackets hold remarks, but with no keys anywhere the last of them names the place.
        let keyed = value.groups().find(|(_, group)| record.is_meant_by(*group));
        let group =
            keyed.or_else(|| value.groups().last().filter(|_| record.get(kind.place).is_none()));
        let details = attributes.into_iter().chain(group.map(|(_, details)| details));
        let parts: Vec<_> =
            details.flat_map(|details| self.gather_inline(details, record)).collect();

        let has_keys = [Key::Type, Key::Origin, Key::Destination, Key::Persisted, Key::Required]
            .iter()
            .any(|key| record.get(*key).is_some_and(|it| it.label != name.span));
        let is_loose =
            !self.is_step && !has_keys && !parts.iter().any(|part| reference::is_plain(*part));
        let is_typed = group.is_some_and(|(head, _)| is_built_in(head.raw));
        for part in parts {
            let truth = |raw| Scalar { raw, ..part };
            let is_in_the_name = attributes.is_some_and(|it| it.span.contains(part.span));
            match fold(part.raw).as_str() {
                "required" | "obrigatorio" | "obrigatoria" => {
                    record.imply(Key::Required, truth("true"))
                }
                "optional" | "opcional" => record.imply(Key::Required, truth("false")),
                _ if is_in_the_name && is_built_in(part.raw) => record.imply(Key::Type, part),
                _ if is_loose && part.raw.contains('|') => record.imply(Key::Options, part),
                _ if is_loose && !is_typed => {}
                _ if record.get(kind.place).is_none() => record.imply(kind.place, part),
                _ => {
                    let message = format!("`{}` is not understood, and has no effect", part.raw);
                    self.report(
                        Code::NotUnderstood,
                        part.span,
                        message,
                        "write it as `key: value`",
                    );
                }
            }
        }
        let words = entry.line.raw.split_once(' ').unwrap_or_default().1;
        if is_loose && (words.contains("(--") || says_optional(words)) {
            record.imply(Key::Required, Scalar { raw: "false", ..name });
        }
        if !value.is_empty() {
            let is_whole = is_loose && value.raw.contains(") |");
            record.imply(Key::Type, group.filter(|_| !is_whole).map_or(value, |(ty, _)| ty));
        }
        is_loose
    }
}

/// The name, what its brackets hold, and the rest, of `name (string, optional): words` or `name - words`.
fn described(line: Scalar) -> Option<(Scalar, Option<Scalar>, Scalar)> {
    let line = line.unquoted();
    let length = line.raw.find(|c: char| c.is_whitespace() || matches!(c, '(' | ':'))?;
    let name = line.part(line.raw[..length].trim_matches(['*', '`']));
    let after = line.part(line.raw[length..].trim_start());
    let group =
        after.groups().next().filter(|(before, _)| before.is_empty()).map(|(_, group)| group);
    let rest = match group {
        Some(group) => after.raw[after.offset_of(group.raw) + group.raw.len()..]
            .trim_start()
            .strip_prefix(')')?
            .trim_start_matches(['*', ' ']),
        None => after.raw,
    };
    let words = [": ", ":", "- ", "– ", "— "]
        .iter()
        .find_map(|mark| rest.strip_prefix(mark))
        .or(rest.is_empty().then_some(rest))?;
    is_name(name.raw).then(|| (name, group, line.part(words.trim_start_matches(['*', ' ']))))
}

/// The first row gives the `columns`.
fn table_row<'e, 't>(
    line: Scalar<'t>,
    columns: &mut Vec<Option<Key>>,
    kind: Kind,
) -> Option<Item<'e, 't>> {
    let mut start = 1;
    let ends = line
        .raw
        .match_indices('|')
        .skip(1)
        .map(|(at, _)| at)
        .filter(|at| !line.raw[..*at].ends_with('\\'));
    let cells = ends.map(|end| {
        line.part(
            line.raw[std::mem::replace(&mut start, end + 1)..end].trim_matches(['*', ' ', '\t']),
        )
        .unquoted()
    });
    if columns.is_empty() {
        let key = |cell: Scalar| match Key::of(cell.raw) {
            Some(Key::Inputs | Key::Outputs) => Some(Key::Field),
            None if ["parameter", "parametro"].contains(&fold(cell.raw).as_str()) => {
                Some(Key::Field)
            }
            key => key.filter(|key| kind.keys.contains(key)),
        };
        columns.extend(cells.map(key));
        return None;
    }
    let mut record = Record::new(kind.keys);
    cells
        .zip(columns)
        .filter(|(cell, _)| !cell.is_nothing())
        .for_each(|(cell, key)| key.iter().for_each(|key| record.imply(*key, cell)));
    let name = record.text(Key::Field).filter(|name| !name.trim_matches(['-', ':']).is_empty())?;
    Some(Item { name, record, is_loose: false, last_line: None })
}

/// `- name: topic` with a type below it is long; `- name: string (User Input)` is not.
fn is_long_form(entry: &Entry) -> bool {
    let has = |key| entry.children.iter().any(|child| child.key() == Some(key));
    let is_written_as =
        |key: Key| entry.label.is_some_and(|label| fold(label.text.raw) == key.name());
    let is_misspelt =
        || entry.label.is_some_and(|label| Key::nearest(label.text.raw, &[Key::Field]).is_some());
    let is_no_type = || {
        !entry.value.is_empty()
            && !types::parse(entry.value.raw).is_ok_and(|(ty, _)| !ty.is_named())
    };
    match entry.key() {
        Some(Key::Field) => {
            has(Key::Type)
                || (is_written_as(Key::Field) && is_name(entry.value.raw))
                || (!entry.children.is_empty() && is_no_type())
        }
        Some(key @ (Key::Type | Key::Origin | Key::Destination))
            if is_written_as(key) && !entry.children.is_empty() =>
        {
            true
        }
        _ => has(Key::Field) || (has(Key::Type) && !entry.value.is_empty() && is_misspelt()),
    }
}

fn is_built_in(ty: &str) -> bool {
    types::parse(ty).is_ok_and(|(ty, remark)| remark.is_empty() && !ty.is_named())
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty()
        && !text
            .contains(|c: char| c.is_whitespace() || matches!(c, '(' | ')' | '[' | ']' | '=' | ','))
        && !text.starts_with('{')
}

pub fn says_optional(text: &str) -> bool {
    let words: Vec<_> = text
        .split(|c: char| c.is_whitespace() || matches!(c, '(' | ')' | ',' | ':'))
        .map(fold)
        .collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    has(&["optional", "opcional"]) && !has(&["not", "nao"])
}
