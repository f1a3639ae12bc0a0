//! Text to tokens: headings, breaks, and entries that carry their whole value.

use super::key::Key;
use super::scalar::{Scalar, Style};
use crate::source::Span;

const TAB_WIDTH: usize = 4;

/// Fences in any other language hold examples, which are passed over.
const TASK_FENCES: [&str; 6] = ["", "yaml", "yml", "markdown", "md", "text"];

pub enum Token<'t> {
    Heading {
        level: usize,
        text: Scalar<'t>,
    },
    /// A horizontal rule, or the end of a fence.
    Break,
    Entry(Entry<'t>),
}

/// One line, such as `- key: value`, with the lines that continue its value.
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

impl Entry<'_> {
    pub fn key(&self) -> Option<Key> {
        self.label?.key
    }
}

impl<'t> Label<'t> {
    /// Splits `label: value`, in any of `**label:**`, `**label**:` and `` `label`: ``.
    pub fn split(line: Scalar<'t>) -> Option<(Label<'t>, Scalar<'t>)> {
        let is_bold = line.raw.starts_with("**");
        let (head, rest) = match line.raw.split_once(':') {
            Some(halves) => halves,
            None if is_bold => (line.raw.strip_suffix("**")?, &line.raw[line.raw.len()..]),
            None => return None,
        };
        let rest = if is_bold { rest.strip_prefix("**").unwrap_or(rest) } else { rest };
        let text = line.part(head.trim_matches(['*', ' ', '\t'])).unquoted();
        if text.is_empty() || text.raw.contains(['(', '{', '[', '"', '\'', '`', '=']) {
            return None;
        }
        let key = Key::of(text.raw);
        let is_spaced = rest.is_empty() || rest.starts_with(char::is_whitespace);
        (is_spaced || key.is_some()).then(|| (Label { text, key, is_bold }, line.part(rest.trim())))
    }

    fn is_one_word(&self) -> bool {
        !self.text.raw.contains(' ')
    }
}

#[derive(Clone)]
pub struct Lexer<'t> {
    file: Scalar<'t>,
    position: usize,
    /// The marks that opened the fence that we are in.
    fence: Option<&'t str>,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str, span: Span) -> Lexer<'t> {
        Lexer { file: Scalar::new(text, span), position: 0, fence: None }
    }

    /// The next line's indentation and its trimmed text.
    fn line(&mut self) -> Option<(usize, &'t str)> {
        let line = self.file.raw[self.position..].split_inclusive('\n').next()?;
        self.position += line.len();
        let text = line.trim_start();
        let margin = line[..line.len() - text.len()].chars();
        Some((margin.map(|c| if c == '\t' { TAB_WIDTH } else { 1 }).sum(), text.trim_end()))
    }

    fn skip_through(&mut self, is_last: impl Fn(&str) -> bool) {
        while self.line().is_some_and(|(_, text)| !is_last(text)) {}
    }

    fn fence(&mut self, text: &'t str) -> Option<Token<'t>> {
        let language = text.trim_start_matches(['`', '~']);
        let marks = &text[..text.len() - language.len()];
        let closes = |text: &str, opening: &str| {
            text.starts_with(opening) && text.trim_matches(['`', '~']).is_empty()
        };
        let language = language.split_whitespace().next().unwrap_or_default();
        match self.fence {
            Some(opening) if closes(text, opening) => {
                self.fence = None;
                return Some(Token::Break);
            }
            Some(_) => {}
            None if language.contains('`') => {}
            None if TASK_FENCES.iter().any(|it| it.eq_ignore_ascii_case(language)) => {
                self.fence = Some(marks);
            }
            None => self.skip_through(|text| closes(text, marks)),
        }
        None
    }

    fn heading(&self, text: &'t str) -> Option<Token<'t>> {
        let title = text.trim_start_matches('#');
        let level = text.len() - title.len();
        let title = self.file.part(title.trim_matches([' ', '\t', '#', '*']));
        // In a fence, or a single `#` among keys, it is a comment unless it names a step.
        let is_comment = self.fence.is_some() || (level == 1 && self.is_among_keys(text));
        let may_name_a_step = level > 1 || self.fence.is_none();
        let names_a_step = may_name_a_step && super::block::step_heading(title).is_some();
        (!is_comment || names_a_step).then_some(Token::Heading { level, text: title })
    }

    fn is_among_keys(&self, line: &'t str) -> bool {
        let before = &self.file.raw[..self.file.part(line).span.range().start];
        let above = before.rsplit('\n').nth(1).unwrap_or_default().trim();
        let below = self.clone().line().map(|(_, text)| text).unwrap_or_default();
        !(above.is_empty() && below.is_empty())
    }

    fn entry(&mut self, indent: usize, text: &'t str) -> Entry<'t> {
        let unmarked = strip_bullet(text);
        let line = self.file.part(unmarked.unwrap_or(text));
        let boxed = strip_checkbox(line.unquoted().raw).filter(|_| unmarked.is_some());
        let (label, value) = match (boxed, Label::split(line)) {
            (Some(description), _) => (None, line.part(description)),
            (None, Some((label, value))) => (Some(label), value),
            (None, None) => (None, line),
        };
        let mut entry = Entry {
            indent,
            is_bullet: unmarked.is_some(),
            is_checkbox: boxed.is_some(),
            is_fenced: self.fence.is_some(),
            line,
            label,
            value: value.without_comment(),
            children: Vec::new(),
        };
        let column = indent + text.len() - line.raw.len();
        let is_section = entry.key().is_some_and(|key| Key::SECTIONS.contains(&key));
        entry.value = match entry.value.raw {
            // `Entrada: |` holds a list like any other.
            "|" if is_section && !entry.is_bullet => entry.value.part(&entry.value.raw[1..]),
            "|" | "|-" | "|+" => self.block(&entry, column, Style::Literal),
            ">" | ">-" | ">+" => self.block(&entry, column, Style::Folded),
            "" if entry.key() == Some(Key::Logic) => self.block(&entry, column, Style::Literal),
            _ if is_section && !entry.is_bullet => entry.value,
            _ if entry.is_bullet || entry.key().is_some() => self.continued(&entry, column),
            _ => entry.value,
        };
        entry
    }

    fn block(&mut self, entry: &Entry<'t>, key_column: usize, style: Style) -> Scalar<'t> {
        let mut ahead = self.clone();
        let (mut start, mut end, mut first_indent) = (None, self.position, None);
        loop {
            let line_start = ahead.position;
            let Some((indent, text)) = ahead.line() else { break };
            if text.is_empty() {
                continue;
            }
            let floor = (*first_indent.get_or_insert(indent)).min(key_column + 1);
            if indent <= entry.indent || indent < floor {
                break;
            }
            start.get_or_insert(line_start);
            end = ahead.position;
        }
        let Some(start) = start else { return entry.value.part(&entry.value.raw[..0]) };
        self.position = end;
        Scalar { style, ..self.file.part(self.file.raw[start..end].trim_end()) }
    }

    /// A value goes on while its brackets are open, or while deeper lines are plain text.
    fn continued(&mut self, entry: &Entry<'t>, key_column: usize) -> Scalar<'t> {
        let mut value = entry.value;
        let mut open = None;
        let mut ahead = self.clone();
        while let Some((indent, text)) = ahead.line() {
            if text.is_empty() || indent < entry.indent || strip_bullet(text).is_some() {
                break;
            }
            let open = open.get_or_insert_with(|| value.open_brackets());
            let line = self.file.part(text);
            let label = || Label::split(line).map(|(label, _)| label);
            let goes_on = if *open > 0 {
                indent > key_column || text.starts_with([')', ']', '}'])
            } else {
                (indent > key_column || (indent == key_column && entry.label.is_none()))
                    && !text.starts_with(['#', '`'])
                    && label().is_none_or(|label| label.key.is_none() && !label.is_one_word())
            };
            if !goes_on {
                break;
            }
            *open += line.open_brackets();
            let span = if value.is_empty() { line.span } else { value.span.through(line.span) };
            value = Scalar::new(&self.file.raw[span.range()], span);
            self.position = ahead.position;
        }
        value
    }
}

impl<'t> Iterator for Lexer<'t> {
    type Item = Token<'t>;

    fn next(&mut self) -> Option<Token<'t>> {
        loop {
            let (indent, text) = self.line()?;
            let token = match text.as_bytes() {
                [] => None,
                [b'`', b'`', b'`', ..] | [b'~', b'~', b'~', ..] => self.fence(text),
                [b'<', b'!', b'-', b'-', ..] => {
                    if !text.contains("-->") {
                        self.skip_through(|text| text.contains("-->"));
                    }
                    None
                }
                [b'#', ..] if indent < 4 => self.heading(text),
                [b'#', ..] => None,
                [mark @ (b'-' | b'*' | b'_'), _, _, ..] if text.bytes().all(|it| it == *mark) => {
                    Some(Token::Break)
                }
                _ => Some(Token::Entry(self.entry(indent, text))),
            };
            if token.is_some() {
                return token;
            }
        }
    }
}

fn strip_bullet(text: &str) -> Option<&str> {
    let rest = text.strip_prefix(['-', '*', '+'])?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim_start())
}

fn strip_checkbox(text: &str) -> Option<&str> {
    ["[ ]", "[x]", "[X]"].iter().find_map(|mark| text.strip_prefix(mark)).map(str::trim_start)
}
