//! Gathers the `key: value` pairs of an item or a section, however they are laid out.

use super::Reader;
use super::values::truth;
use crate::diagnostic::Code;
use crate::model::Text;
use crate::source::Span;
use crate::syntax::{Entry, Key, Label, Scalar};

/// A slip in one of these loses no check.
const DOCUMENTARY: [Key; 6] =
    [Key::Required, Key::Story, Key::Version, Key::Author, Key::CreatedAt, Key::UpdatedAt];

#[derive(Clone, Copy)]
pub struct Attribute<'e, 't> {
    pub key: Key,
    pub label: Span,
    pub value: Scalar<'t>,
    /// The lines below a key that has no value of its own.
    pub below: &'e [Entry<'t>],
}

pub struct Record<'e, 't> {
    allowed: &'static [Key],
    attributes: Vec<Attribute<'e, 't>>,
}

impl<'e, 't> Record<'e, 't> {
    pub fn new(allowed: &'static [Key]) -> Record<'e, 't> {
        Record { allowed, attributes: Vec::new() }
    }

    pub fn allows(&self, key: Key) -> bool {
        key == Key::Description || self.allowed.contains(&key)
    }

    pub fn get(&self, key: Key) -> Option<Attribute<'e, 't>> {
        self.attributes.iter().find(|attribute| attribute.key == key).copied()
    }

    /// The value, unless it is missing or says "N/A".
    pub fn value(&self, key: Key) -> Option<Scalar<'t>> {
        self.get(key).map(|attribute| attribute.value).filter(|value| !value.is_nothing())
    }

    pub fn text(&self, key: Key) -> Option<Text> {
        self.value(key).map(Scalar::text)
    }

    /// Code, which may also stand in a fence, or as bullets below its key.
    pub fn code(&self, key: Key) -> Option<Text> {
        let Attribute { value, below, .. } = self.get(key)?;
        let (Some(first), Some(last)) = (below.first(), below.last()) else {
            return (!value.is_nothing()).then(|| value.without_fence().text());
        };
        let lines: Vec<_> =
            below.iter().map(|item| item.line.without_comment().text().value).collect();
        Some(Text { value: lines.join("\n"), span: first.line.span.through(last.line.span) })
    }

    /// Whether a group such as `(blocker: true)` has keys that are meant for this record.
    pub fn is_meant_by(&self, group: Scalar) -> bool {
        group.split().into_iter().filter_map(Label::split).any(|(label, _)| match label.key {
            Some(key) => self.allowed.contains(&key),
            None => Key::nearest(label.text.raw, self.allowed).is_some(),
        })
    }

    pub fn string(&self, key: Key) -> Option<String> {
        self.text(key).map(|text| text.value)
    }

    /// The items of `[a, b]`, of `a, b`, or of the bullets below the key.
    pub fn list(&self, key: Key) -> Vec<Scalar<'t>> {
        let Some(Attribute { value, below, .. }) = self.get(key) else { return Vec::new() };
        let mut items = inline_list(value);
        items.extend(below.iter().map(|item| item.line.without_comment()));
        items.retain(|item| !item.is_nothing());
        items
    }

    /// Sets a key that the layout implies, unless it is given outright.
    pub fn imply(&mut self, key: Key, value: Scalar<'t>) {
        if self.get(key).is_none() {
            self.attributes.push(Attribute { key, label: value.span, value, below: &[] });
        }
    }
}

pub fn inline_list(value: Scalar) -> Vec<Scalar> {
    if value.is_nothing() { Vec::new() } else { value.inside('[', ']').unwrap_or(value).split() }
}

impl Reader<'_> {
    pub(super) fn record<'e, 't>(
        &mut self,
        entries: &'e [Entry<'t>],
        allowed: &'static [Key],
    ) -> Record<'e, 't> {
        let mut record = Record::new(allowed);
        self.gather(entries, &mut record);
        record
    }

    /// Indentation is not trusted: a record's keys are told apart by name, at any depth.
    pub(super) fn gather<'e, 't>(&mut self, entries: &'e [Entry<'t>], record: &mut Record<'e, 't>) {
        for entry in entries {
            let holds_its_lines = entry.value.is_empty() && entry.key() != Some(Key::Retry);
            let (below, beside) = match entry.children.as_slice() {
                children if holds_its_lines => split_own_lines(entry, children, record),
                children => (&children[..0], children),
            };
            match entry.label {
                Some(Label { key: Some(key), text, .. }) if record.allows(key) => {
                    self.set(
                        record,
                        Attribute { key, label: text.span, value: entry.value, below },
                    );
                }
                _ => self.unexpected(entry, record.allowed),
            }
            self.gather(beside, record);
        }
    }

    /// Reads `a: 1, b: 2`, and gives back the leading parts that have no key.
    pub(super) fn gather_inline<'t>(
        &mut self,
        text: Scalar<'t>,
        record: &mut Record<'_, 't>,
    ) -> Vec<Scalar<'t>> {
        let is_a_keyword = |part: Scalar| {
            matches!(Key::of(part.raw), Some(Key::Required | Key::Optional))
                || super::reference::is_plain(part)
        };
        let mut unlabelled = Vec::new();
        let mut labelled: Vec<(Label, Scalar)> = Vec::new();
        for part in text.split() {
            match (Label::split(part), labelled.last_mut()) {
                (Some(pair), _) => labelled.push(pair),
                // The second half of `destino: Step 1, Step 2`.
                (None, Some((label, value)))
                    if label.key == Some(Key::Destination)
                        || (label.key == Some(Key::Default)
                            && !self.is_step
                            && !is_a_keyword(part)) =>
                {
                    let start = text.offset_of(value.raw);
                    *value = text
                        .part(&text.raw[start..][..value.span.through(part.span).range().len()]);
                }
                (None, _) => unlabelled.push(part),
            }
        }
        for (label, value) in labelled {
            match label.key.filter(|key| record.allows(*key)) {
                Some(key) => {
                    self.set(record, Attribute { key, label: label.text.span, value, below: &[] })
                }
                None => self.unknown_key(label, record.allowed, true),
            }
        }
        unlabelled
    }

    fn set<'e, 't>(&mut self, record: &mut Record<'e, 't>, attribute: Attribute<'e, 't>) {
        match record.get(attribute.key) {
            None => record.attributes.push(attribute),
            Some(_) if attribute.key == Key::Description => {}
            Some(first) => {
                self.duplicate(&format!("`{}`", attribute.key.name()), attribute.label, first.label)
            }
        }
        if attribute.key == Key::Retry && truth(attribute.value.raw) == Some(true) {
            record.imply(Key::MaxAttempts, Scalar { raw: "3", ..attribute.value });
        } else if attribute.key == Key::Retry
            && !attribute.value.is_nothing()
            && truth(attribute.value.raw).is_none()
        {
            let settings = attribute.value.inside('{', '}').unwrap_or(attribute.value);
            for count in self.gather_inline(settings, record) {
                record.imply(Key::MaxAttempts, count);
            }
        }
    }

    pub(super) fn duplicate(&mut self, what: &str, again: Span, first: Span) {
        let problem =
            crate::Diagnostic::new(Code::Duplicate, again, format!("{what} is given twice"));
        self.diagnostics
            .push(problem.related(first, "first given here").help("remove or rename one"));
    }

    /// Reports a line that its place has no use for, unless it is documentation.
    pub(super) fn unexpected(&mut self, entry: &Entry, allowed: &[Key]) {
        let is_prose = entry.is_paragraph() || (self.in_chapter && !entry.is_fenced);
        let first_word = entry.line.raw.split_whitespace().next().unwrap_or_default();
        let without_colon =
            Key::of(first_word).filter(|key| allowed.contains(key) && key.is_binding(first_word));
        match (entry.label, without_colon) {
            (_, Some(key)) if entry.key().is_none() => {
                let help = format!("did you mean `{}:`?", key.name());
                self.report(
                    Code::MisspeltKey,
                    entry.line.span,
                    format!("`{first_word}` has no colon"),
                    help,
                );
            }
            (Some(label), _) if is_prose && entry.is_bullet && label.is_bold => {}
            (Some(label), _) => {
                let titles = if entry.is_bullet { &[] } else { Key::SECTIONS };
                self.unknown_key(label, &[allowed, titles].concat(), !is_prose);
            }
            _ if entry.line.raw.starts_with('|') && !self.in_chapter => {
                if entry.line.raw.contains("---") {
                    self.report(
                        Code::BadValue,
                        entry.line.span,
                        "a table is not read".into(),
                        "write each row as a bullet",
                    );
                }
            }
            _ if is_prose || entry.line.is_nothing() => {}
            _ => {
                let message = "this line is not understood, and has no effect".to_owned();
                self.report(
                    Code::NotUnderstood,
                    entry.line.span,
                    message,
                    "write it as `key: value`",
                );
            }
        }
    }

    fn unknown_key(&mut self, label: Label, allowed: &[Key], must_report: bool) {
        let Scalar { raw, span, .. } = label.text;
        if self.misplaced(label) {
            return;
        }
        // Tasks with no step heading often carry keys for other tools, such as `session` and `sources`.
        let is_anothers = |meant: &Key| {
            (meant.name_in_digests().is_none() && meant.home().is_none())
                || (!self.is_step
                    && (DOCUMENTARY.contains(meant)
                        || raw
                            .strip_suffix('s')
                            .and_then(Key::of)
                            .is_some_and(|it| it != Key::Blocker)))
        };
        if let Some(meant) = label
            .key
            .is_none()
            .then(|| Key::nearest(raw, allowed))
            .flatten()
            .filter(|meant| !is_anothers(meant))
        {
            let problem =
                crate::Diagnostic::new(Code::MisspeltKey, span, format!("unknown key `{raw}`"));
            self.diagnostics.push(problem.slip(raw, Some(meant.name())));
        } else if must_report {
            let own = allowed.iter().filter(|key| !Key::SECTIONS.contains(key));
            let names = own.map(|key| key.name()).collect::<Vec<_>>().join(", ");
            let message = format!("unknown key `{raw}`, which has no effect");
            self.report(Code::UnknownKey, span, message, format!("the keys here are {names}"));
        }
    }

    /// Reports a key that would change the run, had it been in its place.
    pub(super) fn misplaced(&mut self, label: Label) -> bool {
        let home = label
            .key
            .filter(|key| !label.is_bold && key.is_binding(label.text.raw))
            .and_then(Key::home);
        if let Some(home) = home {
            let message = format!("`{}` has no effect here", label.text.raw);
            self.report(Code::MisplacedKey, label.text.span, message, format!("move it to {home}"));
        }
        home.is_some()
    }
}

/// Parts the lines that make up an empty key's value from the keys that merely follow it.
fn split_own_lines<'e, 't>(
    owner: &Entry,
    children: &'e [Entry<'t>],
    record: &Record,
) -> (&'e [Entry<'t>], &'e [Entry<'t>]) {
    let key_column = owner.indent + if owner.is_bullet { 2 } else { 0 };
    let is_sibling = |child: &Entry| {
        !child.is_bullet
            && child.indent <= key_column
            && child.key().is_some_and(|key| record.allows(key))
    };
    children.split_at(children.iter().position(is_sibling).unwrap_or(children.len()))
}
