//! Gathers the `key: value` pairs of an item or a section, however they are laid out.

use super::Reader;
use crate::diagnostic::Code;
use crate::model::Text;
use crate::source::Span;
use crate::syntax::{Entry, Key, Label, Scalar};

/// Keys that change what a run does, and where each is read. Elsewhere they must not be ignored.
const HOMES: [(&[Key], &str); 7] = [
    (&[Key::Field, Key::Origin, Key::Destination], "an item of **Entrada:** or **Saída:**"),
    (&[Key::Blocker, Key::Validation, Key::Rollback], "an item of **Checklist:**"),
    (&[Key::Cacheable, Key::Parallelizable, Key::SkippableWhen], "**Performance:**"),
    (&[Key::Dependencies], "**Metadata:**"),
    (&[Key::Strategy, Key::Fallback, Key::AbortWorkflow], "**Error Handling:**"),
    (&[Key::Retry, Key::MaxAttempts, Key::Timeout], "**Error Handling:**"),
    (&[Key::Logic], "the lines under `task:`, with no bullet"),
];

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
        let mut unlabelled = Vec::new();
        let mut labelled: Vec<(Label, Scalar)> = Vec::new();
        for part in text.split() {
            match (Label::split(part), labelled.last_mut()) {
                (Some(pair), _) => labelled.push(pair),
                // The second half of `destino: Step 1, Step 2`.
                (None, Some((label, value))) if label.key == Some(Key::Destination) => {
                    let start = value.raw.as_ptr() as usize - text.raw.as_ptr() as usize;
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
            Some(_) if attribute.key == Key::Description || self.in_chapter => {}
            Some(first) => {
                self.duplicate(&format!("`{}`", attribute.key.name()), attribute.label, first.label)
            }
        }
        if attribute.key == Key::Retry && !attribute.value.is_nothing() {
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

    /// Reports a line that its place has no use for, unless it is a paragraph of documentation.
    pub(super) fn unexpected(&mut self, entry: &Entry, allowed: &[Key]) {
        let is_bold = entry.label.is_some_and(|label| label.is_bold);
        let is_sentence = entry.label.is_none_or(|label| label.text.raw.contains(' '));
        let is_paragraph = !entry.is_bullet && entry.indent == 0 && (is_sentence || is_bold);
        let is_prose = !entry.is_fenced && (self.in_chapter || is_paragraph);
        match entry.label {
            Some(label) if !(is_prose && self.in_chapter) => {
                let titles = if entry.is_bullet { &[] } else { Key::SECTIONS };
                self.unknown_key(label, &[allowed, titles].concat(), !is_prose);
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
        if let Some(meant) = Key::nearest(raw, allowed).filter(|_| label.key.is_none()) {
            let help = format!("did you mean `{}`?", meant.name());
            self.report(Code::MisspeltKey, span, format!("unknown key `{raw}`"), help);
        } else if must_report {
            let own = allowed.iter().filter(|key| !Key::SECTIONS.contains(key));
            let names = own.map(|key| key.name()).collect::<Vec<_>>().join(", ");
            let message = format!("unknown key `{raw}`, which has no effect");
            self.report(Code::UnknownKey, span, message, format!("the keys here are {names}"));
        }
    }

    /// Reports a key that would change the run, had it been in its place.
    pub(super) fn misplaced(&mut self, label: Label) -> bool {
        // English aliases such as `name` and `source` are everyday words.
        let is_formal =
            |key: Key| crate::syntax::fold(key.name()) == crate::syntax::fold(label.text.raw);
        let key = label.key.filter(|key| !label.is_bold && is_formal(*key));
        let home = HOMES.iter().find(|(keys, _)| key.is_some_and(|key| keys.contains(&key)));
        if let Some((_, home)) = home {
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
