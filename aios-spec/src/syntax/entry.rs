//! One line of a task, such as `- key: value`, with the lines that continue it and stand under it.

use super::key::Key;
use super::lines::trim;
use super::scalar::Scalar;

/// Deeper lines are kept as siblings, which bounds the recursion of whatever walks the tree.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug)]
pub struct Entry<'t> {
    pub indent: usize,
    pub is_bullet: bool,
    pub is_checkbox: bool,
    pub is_fenced: bool,
    /// The first line, without its bullet.
    pub line: Scalar<'t>,
    pub label: Option<Label<'t>>,
    pub value: Scalar<'t>,
    pub children: Vec<Entry<'t>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Label<'t> {
    pub text: Scalar<'t>,
    pub key: Option<Key>,
    pub is_bold: bool,
}

impl<'t> Entry<'t> {
    /// As if `line` stood after a bullet, with nothing below it.
    pub fn bullet(line: Scalar<'t>) -> Entry<'t> {
        Entry {
            indent: 0,
            is_bullet: true,
            is_checkbox: false,
            is_fenced: false,
            line,
            label: None,
            value: line,
            children: Vec::new(),
        }
    }

    pub fn key(&self) -> Option<Key> {
        self.label?.key
    }

    pub fn is_bold(&self) -> bool {
        !self.is_bullet && self.label.is_some_and(|label| label.is_bold)
    }

    /// A line of documentation, where a key would be one word in lower case.
    pub fn is_paragraph(&self) -> bool {
        let is_wordy = |label: Label| {
            label.is_bold
                || label.text.raw.contains(' ')
                || label.text.raw.starts_with(char::is_uppercase)
        };
        !self.is_bullet && !self.is_fenced && self.indent == 0 && self.label.is_none_or(is_wordy)
    }

    /// Where its last line ends in the file.
    pub fn end(&self) -> usize {
        let own = self.line.span.range().end.max(self.value.span.range().end);
        self.children.last().map_or(own, Entry::end)
    }

    /// Adds it at the end of `siblings`, or under the last of them if it belongs there.
    pub(super) fn nest_in(self, mut siblings: &mut Vec<Entry<'t>>) {
        for _ in 0..MAX_DEPTH {
            if !siblings.last().is_some_and(|last| self.belongs_to(last)) {
                break;
            }
            let last = siblings.len() - 1;
            siblings = &mut siblings[last].children;
        }
        siblings.push(self);
    }

    /// People indent loosely, so a key may stand level with its item, and an item one space off.
    fn belongs_to(&self, parent: &Entry) -> bool {
        let is_level = self.indent == parent.indent;
        match (parent.is_bullet, self.is_bullet) {
            _ if parent.is_checkbox && self.is_checkbox => false,
            (true, true) => self.indent > parent.indent + 1,
            _ if self.indent > parent.indent => true,
            (true, false) => is_level && self.key().is_some() && !self.is_paragraph(),
            (false, true) => {
                let is_a_key =
                    parent.key().is_some() || (parent.label.is_some() && !parent.is_paragraph());
                is_level && is_a_key && parent.value.is_empty()
            }
            (false, false) => false,
        }
    }
}

impl<'t> Label<'t> {
    /// Splits `label: value`, in any of `**label:**`, `**label (remark)**:` and `` `label`: ``.
    pub fn split(line: Scalar<'t>) -> Option<(Label<'t>, Scalar<'t>)> {
        let bold = ["**", "__"].into_iter().find(|mark| line.raw.starts_with(mark));
        let halves = memchr::memchr(b':', line.raw.as_bytes())
            .map(|at| (&line.raw[..at], &line.raw[at + 1..]));
        let (head, rest) = match (halves, bold) {
            (Some(halves), None) => halves,
            (Some((head, rest)), Some(mark)) => (head, rest.strip_prefix(mark).unwrap_or(rest)),
            (None, mark) => (line.raw.strip_suffix(mark?)?, &line.raw[line.raw.len()..]),
        };
        let mut text = line.part(head.trim_matches(|c| matches!(c, '*' | ' ' | '\t'))).unquoted();
        if bold.is_some() {
            text = text.part(text.raw.trim_matches('_'));
            text = text.split_last_group().map_or(text, |(title, _)| title);
        }
        if text.is_empty()
            || text
                .raw
                .bytes()
                .any(|it| matches!(it, b'(' | b'{' | b'[' | b'"' | b'\'' | b'`' | b'='))
        {
            return None;
        }
        let key = Key::of(text.raw);
        let is_spaced = rest.is_empty() || rest.starts_with(char::is_whitespace);
        (is_spaced || key.is_some())
            .then(|| (Label { text, key, is_bold: bold.is_some() }, line.part(trim(rest))))
    }
}
