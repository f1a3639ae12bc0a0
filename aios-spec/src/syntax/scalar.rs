//! A value as it was written, and the ways of taking one apart.

use std::borrow::Cow;

use crate::data;
use crate::source::{Span, Spanned};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Style {
    #[default]
    Inline,
    /// The indented lines after `|`.
    Literal,
    /// The indented lines after `>`, to be joined with spaces.
    Folded,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Scalar<'t> {
    pub raw: &'t str,
    pub span: Span,
    pub style: Style,
}

impl<'t> Scalar<'t> {
    pub fn new(raw: &'t str, span: Span) -> Scalar<'t> {
        Scalar { raw, span, style: Style::Inline }
    }

    /// `part` must be a slice of `self.raw`.
    pub fn part(self, part: &'t str) -> Scalar<'t> {
        let start = self.offset_of(part);
        Scalar::new(part, self.span.part(start..start + part.len()))
    }

    /// `part` must be a slice of `self.raw`.
    pub fn offset_of(self, part: &str) -> usize {
        part.as_ptr() as usize - self.raw.as_ptr() as usize
    }

    pub fn is_empty(self) -> bool {
        self.raw.is_empty()
    }

    /// Empty, or one of the ways of saying that there is nothing here.
    pub fn is_nothing(self) -> bool {
        let is = |word: &str| self.raw.eq_ignore_ascii_case(word);
        let opens_with = |word| self.raw.get(..4).is_some_and(|it| it.eq_ignore_ascii_case(word));
        ["", "[]", "n/a", "none", "nenhum", "nenhuma", "-"].into_iter().any(is)
            || opens_with("n/a ")
    }

    /// What stands between the quotes, if the whole value is one quoted string or code span.
    #[inline]
    pub fn quoted(self) -> Option<Scalar<'t>> {
        let quote = self.raw.bytes().next().filter(|first| matches!(first, b'"' | b'\'' | b'`'))?;
        self.within(quote.into())
    }

    fn within(self, quote: char) -> Option<Scalar<'t>> {
        let inside = self.raw[1..].strip_suffix(quote).filter(|_| self.style == Style::Inline)?;
        let escaped = if quote == '\'' { "''" } else { "\\\"" };
        let is_whole = !inside.contains(quote)
            || !inside.replace("\\\\", "").replace(escaped, "").contains(quote);
        is_whole.then(|| self.part(inside))
    }

    pub fn unquoted(self) -> Scalar<'t> {
        self.quoted().unwrap_or(self)
    }

    /// The value without quotes or indentation, with `\n` line ends and composed accents.
    pub fn text(self) -> Spanned<String> {
        let Scalar { raw, span, .. } = self.unquoted();
        let text = match self.style {
            Style::Literal => dedent(raw),
            Style::Folded => raw.lines().map(str::trim).collect::<Vec<_>>().join(" "),
            Style::Inline
                if raw.len() == self.raw.len()
                    && memchr::memchr(b'\r', raw.as_bytes()).is_none() =>
            {
                raw.to_owned()
            }
            Style::Inline if raw.len() == self.raw.len() => raw.replace('\r', ""),
            Style::Inline if self.raw.starts_with('\'') => raw.replace("''", "'"),
            // Other escapes stay as they are, for the JavaScript inside to read.
            Style::Inline => {
                raw.split("\\\\").map(|it| it.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\")
            }
        };
        Spanned { value: composed(text), span }
    }

    /// The value with its quotes, for a reader that gives them a meaning.
    pub fn verbatim(self) -> Spanned<String> {
        Spanned { value: self.as_written().into_owned(), span: self.span }
    }

    /// The same, with no copy where none is needed.
    pub fn as_written(self) -> Cow<'t, str> {
        match self.style {
            Style::Inline => data::composed(self.raw),
            _ => self.text().value.into(),
        }
    }

    /// Splits at the commas that are outside brackets and quotes.
    pub fn split(self) -> Vec<Scalar<'t>> {
        let commas = structure(self.raw).filter(|&(_, byte, depth)| byte == b',' && depth == 0);
        let mut start = 0;
        let ends = commas.map(|(at, ..)| at).chain([self.raw.len()]);
        let parts = ends.map(|end| self.raw[std::mem::replace(&mut start, end + 1)..end].trim());
        parts.filter(|part| !part.is_empty()).map(|part| self.part(part)).collect()
    }

    /// What the brackets hold, if the value is wrapped in `open` and `close`.
    pub fn inside(self, open: char, close: char) -> Option<Scalar<'t>> {
        Some(self.part(self.raw.strip_prefix(open)?.strip_suffix(close)?.trim()))
    }

    /// Splits `text (group)` into its two halves.
    pub fn split_last_group(self) -> Option<(Scalar<'t>, Scalar<'t>)> {
        let inside = self.raw.strip_suffix(')')?;
        let (at, ..) =
            structure(inside).filter(|&(_, byte, depth)| byte == b'(' && depth == 0).last()?;
        Some((self.part(inside[..at].trim_end()), self.part(inside[at + 1..].trim())))
    }

    /// Each `(group)` that is outside other brackets, with the text before it.
    pub fn groups(self) -> impl Iterator<Item = (Scalar<'t>, Scalar<'t>)> {
        let mut start = None;
        structure(self.raw).filter_map(move |(at, byte, depth)| match (byte, depth) {
            (b'(', 0) => {
                start = Some(at);
                None
            }
            (b')', 1) => start.take().map(|start| {
                (self.part(self.raw[..start].trim_end()), self.part(self.raw[start + 1..at].trim()))
            }),
            _ => None,
        })
    }

    /// What a Markdown fence holds, if the value is one.
    pub fn without_fence(self) -> Scalar<'t> {
        let inside = self
            .raw
            .trim()
            .strip_prefix("```")
            .and_then(|it| it.strip_suffix("```")?.split_once('\n'));
        inside.map_or(self, |(_, code)| Scalar {
            style: Style::Literal,
            ..self.part(code.trim_end())
        })
    }

    /// Drops a trailing `# comment`. A hash with no space after it, as in `#ff0000`, is text.
    pub fn without_comment(self) -> Scalar<'t> {
        if memchr::memchr(b'#', self.raw.as_bytes()).is_none() {
            return self;
        }
        let bytes = self.raw.as_bytes();
        let is_gap = |at: usize| bytes.get(at).is_none_or(u8::is_ascii_whitespace);
        let comment = structure(self.raw)
            .find(|&(at, byte, _)| byte == b'#' && is_gap(at.wrapping_sub(1)) && is_gap(at + 1));
        comment.map_or(self, |(at, ..)| self.part(self.raw[..at].trim_end()))
    }

    /// How many more brackets the value opens than it closes.
    pub fn open_brackets(self) -> isize {
        // Most values have no bracket, which is quicker to see than where their quotes are.
        if !self.raw.bytes().fold(false, |any, byte| any | (nesting(byte) != 0)) {
            return 0;
        }
        structure(self.raw).map(|(_, byte, _)| nesting(byte)).sum()
    }
}

fn composed(text: String) -> String {
    if let Cow::Owned(new) = data::composed(&text) { new } else { text }
}

fn nesting(byte: u8) -> isize {
    match byte {
        b'(' | b'[' | b'{' => 1,
        b')' | b']' | b'}' => -1,
        _ => 0,
    }
}

/// Each punctuation mark that matters outside quotes: its offset, itself, and how many brackets were
/// open before it.
fn structure(text: &str) -> impl Iterator<Item = (usize, u8, isize)> {
    const IS_A_MARK: [bool; 256] = {
        let (mut table, mut marks) = ([false; 256], b"()[]{},#\"'`".as_slice());
        while let [mark, rest @ ..] = marks {
            (table[*mark as usize], marks) = (true, rest);
        }
        table
    };
    let bytes = text.as_bytes();
    let (mut at, mut depth) = (0, 0_isize);
    let mut unclosed = Vec::new();
    std::iter::from_fn(move || {
        loop {
            let here = at + bytes[at..].iter().position(|&it| IS_A_MARK[usize::from(it)])?;
            let byte = bytes[here];
            at = here + 1;
            // The apostrophe of "user's" opens nothing.
            let may_open = matches!(byte, b'"' | b'\'' | b'`')
                && !bytes.get(here.wrapping_sub(1)).is_some_and(u8::is_ascii_alphanumeric)
                && !unclosed.contains(&byte);
            if may_open {
                match closing_quote(&bytes[at..], byte) {
                    Some(length) => at += length + 1,
                    None => unclosed.push(byte),
                }
                continue;
            }
            let before = depth;
            depth = (depth + nesting(byte)).max(0);
            return Some((here, byte, before));
        }
    })
}

fn closing_quote(bytes: &[u8], quote: u8) -> Option<usize> {
    let mut escaped = false;
    bytes.iter().position(|&byte| {
        let closes = byte == quote && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    })
}

pub fn dedent(block: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let filled = block.lines().filter(|line| !line.trim().is_empty());
    let common = filled.map(indent).min().unwrap_or_default();
    let lines =
        block.lines().map(|line| line[indent(line).min(common)..].trim_end_matches([' ', '\t']));
    lines.collect::<Vec<_>>().join("\n")
}
