//! Text to tokens: headings, breaks, and entries that carry their whole value.

use super::entry::{Entry, Label};
use super::heading::StepHeading;
use super::key::{Key, is_contract_title};
use super::lines::{Line, Lines, trim};
use super::scalar::{Scalar, Style};
use crate::source::Span;

/// Fences in any other language hold examples, which are passed over.
const TASK_FENCES: [&str; 6] = ["", "yaml", "yml", "markdown", "md", "text"];

/// How far to look for the bracket that closes a value whose lines are not indented.
const MOST_LEVEL_LINES: usize = 200;

pub enum Token<'t> {
    Heading {
        level: usize,
        text: Scalar<'t>,
    },
    Rule,
    FenceEnd,
    /// The start of a comment or a fence that would hide a part of the workflow.
    Unclosed(Scalar<'t>),
    Entry(Entry<'t>),
}

#[derive(Clone)]
pub struct Lexer<'t> {
    file: Scalar<'t>,
    lines: Lines<'t>,
    /// The marks that opened the fence that we are in.
    fence: Option<&'t str>,
    reads_comments: bool,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str, span: Span) -> Lexer<'t> {
        Lexer {
            file: Scalar::new(text, span),
            lines: Lines::of(text),
            fence: None,
            reads_comments: false,
        }
    }

    pub fn into_comments(self) -> Lexer<'t> {
        Lexer { reads_comments: true, ..self }
    }

    /// The lines from here to the next heading, those of examples too.
    pub fn lines_to_next_heading(&self) -> impl Iterator<Item = Scalar<'t>> + use<'t> {
        let file = self.file;
        self.lines
            .clone()
            .map(move |line| file.part(line.text))
            .take_while(|line| !line.raw.starts_with('#'))
    }

    /// Leaves out rules, and entries that plainly open nothing and take in no other line. They are
    /// half of a real task file.
    pub fn pass_over_prose(&mut self) {
        while let Some(line) = self.lines.peek() {
            let before = self.lines.clone();
            self.lines.next();
            if !self.is_mere_prose(line) {
                self.lines = before;
                return;
            }
        }
    }

    fn is_mere_prose(&self, Line { indent, text, .. }: Line<'t>) -> bool {
        let has_a_colon = match text.as_bytes() {
            [] => return true,
            [b'`' | b'~' | b'<' | b'#', ..] => return false,
            bytes if memchr::memchr3(b':', b'|', b'>', bytes).is_none() => false,
            bytes if memchr::memchr2(b'|', b'>', bytes).is_none() => true,
            _ => return false,
        };
        let unmarked = strip_bullet(text);
        let may_go_on = |next: Line| {
            !next.text.is_empty() && next.indent >= indent && strip_bullet(next.text).is_none()
        };
        let opens_something = || {
            let label = Label::split(self.file.part(unmarked.unwrap_or(text)));
            label.is_some_and(|(it, _)| it.key.is_some() || is_contract_title(it.text.raw))
                || self.unmarked_step_heading(text).is_some()
        };
        !(unmarked.is_some() && self.lines.peek().is_some_and(may_go_on))
            && !((has_a_colon || text.ends_with(['*', '_'])) && opens_something())
    }

    fn peek(&self) -> &'t str {
        self.lines.peek().unwrap_or_default().text
    }

    /// Passes over a comment or an example. `verdict` says of each line with the `mark` whether it
    /// closes it (`true`), or shows that it was never closed (`false`).
    fn skip(
        &mut self,
        opening: &'t str,
        mark: u8,
        verdict: impl Fn(&str) -> Option<bool>,
    ) -> Option<Token<'t>> {
        let (mut ahead, mut unseen) = (self.lines.clone(), self.lines.clone());
        // Nearly all are closed in good order, so their lines are looked into only when in doubt.
        let mut hides_something = |end: usize| {
            std::iter::from_fn(|| {
                unseen.peek().filter(|line| line.start < end).and_then(|_| unseen.next())
            })
            .any(|line| is_part_of_a_step(self.file.part(line.text)))
        };
        let is_unclosed = loop {
            let Some(line) = ahead.next_with(mark) else { break hides_something(usize::MAX) };
            match verdict(line.text) {
                Some(true) => break false,
                Some(false) if hides_something(line.start) => break true,
                _ => {}
            }
        };
        if is_unclosed {
            return Some(Token::Unclosed(self.file.part(opening)));
        }
        self.lines = ahead;
        None
    }

    fn fence(&mut self, text: &'t str) -> Option<Token<'t>> {
        let language = text.trim_start_matches(['`', '~']);
        let marks = &text[..text.len() - language.len()];
        let closes = |text: &str, opening: &str| {
            text.starts_with(opening).then(|| text.trim_matches(['`', '~']).is_empty())
        };
        let language = language.split_whitespace().next().unwrap_or_default();
        match self.fence {
            Some(opening) if closes(text, opening) == Some(true) => {
                self.fence = None;
                return Some(Token::FenceEnd);
            }
            Some(_) => {}
            None if language.contains('`') => {}
            None if TASK_FENCES.iter().any(|it| it.eq_ignore_ascii_case(language)) => {
                self.fence = Some(marks)
            }
            None => return self.skip(text, marks.as_bytes()[0], |text| closes(text, marks)),
        }
        None
    }

    fn heading(&self, text: &'t str) -> Option<Token<'t>> {
        let title = text.trim_start_matches('#');
        let level = text.len() - title.len();
        let title = self
            .file
            .part(title.trim_matches(|c: char| c.is_whitespace() || matches!(c, '#' | '*')));
        // In a fence, or a single `#` among keys, it is a comment unless it names a step.
        let is_heading = match (self.fence, StepHeading::parse(title)) {
            (Some(_), step) => level > 1 && step.is_some(),
            (None, step) => {
                level > 1 || step.is_some_and(|step| step.is_formal) || !self.is_among_keys(text)
            }
        };
        is_heading.then_some(Token::Heading { level, text: title })
    }

    fn is_among_keys(&self, line: &'t str) -> bool {
        let before = &self.file.raw[..self.file.offset_of(line)];
        let above = before.rsplit('\n').nth(1).unwrap_or_default().trim();
        !(above.is_empty() && self.peek().is_empty())
    }

    /// `**Step 1: Title**`, or the same words underlined.
    fn unmarked_step_heading(&self, text: &'t str) -> Option<Token<'t>> {
        let line = self.file.part(text);
        let stands_out = (text.starts_with("**") && text.ends_with("**"))
            || self.peek().starts_with("==")
            || self.peek().starts_with("--");
        let is_a_step =
            || StepHeading::parse(line).is_some_and(|step| step.is_formal && step.is_numbered());
        (stands_out && strip_bullet(text).is_none() && is_a_step())
            .then_some(Token::Heading { level: 2, text: line })
    }

    fn entry(&mut self, indent: usize, text: &'t str) -> Entry<'t> {
        let unmarked = strip_bullet(text);
        let line = self.file.part(unmarked.unwrap_or(text));
        let boxed = unmarked.and_then(|_| strip_checkbox(line.unquoted().raw));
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
        let column = indent + text[..text.len() - line.raw.len()].chars().count();
        let is_title =
            !entry.is_bullet && entry.key().is_some_and(|key| Key::SECTIONS.contains(&key));
        let holds_code = matches!(entry.key(), Some(Key::Logic | Key::Validation));
        entry.value = match entry
            .value
            .raw
            .trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-'))
        {
            // `Entrada: |` holds a list like any other.
            "|" if is_title => entry.value.part(&entry.value.raw[..0]),
            _ if is_title => entry.value,
            "|" => self.block(&entry, column, Style::Literal),
            ">" => self.block(&entry, column, Style::Folded),
            _ if holds_code && entry.value.is_empty() && self.peek().starts_with("```") => {
                self.fenced_value()
            }
            _ if entry.key() == Some(Key::Logic) && entry.value.is_empty() => {
                self.block(&entry, column, Style::Literal)
            }
            _ if entry.is_bullet || entry.key().is_some() => self.continued(&entry, column),
            _ => entry.value,
        };
        entry
    }

    fn fenced_value(&mut self) -> Scalar<'t> {
        let Line { start, .. } = self.lines.next().unwrap_or_default();
        let end =
            self.lines.find(|line| line.text == "```").map_or(self.file.raw.len(), |it| it.end);
        Scalar { style: Style::Literal, ..self.file.part(self.file.raw[start..end].trim_end()) }
    }

    fn block(&mut self, entry: &Entry<'t>, key_column: usize, style: Style) -> Scalar<'t> {
        let mut ahead = self.lines.clone();
        let mut block: Option<(Line, usize)> = None;
        while let Some(line) = ahead.find(|line| !line.text.is_empty()) {
            let first = block.map_or(line, |(first, _)| first);
            if line.indent <= entry.indent || line.indent < first.indent.min(key_column + 1) {
                break;
            }
            (block, self.lines) = (Some((first, line.end)), ahead.clone());
        }
        let Some((first, end)) = block else { return entry.value.part(&entry.value.raw[..0]) };
        Scalar { style, ..self.file.part(self.file.raw[first.start..end].trim_end()) }
    }

    /// A value goes on until its brackets close, and while deeper lines are plain text.
    fn continued(&mut self, entry: &Entry<'t>, key_column: usize) -> Scalar<'t> {
        let (mut value, mut so_far) = (entry.value, entry.value);
        let mut open = None;
        let mut level_lines = 0;
        let mut ahead = self.lines.clone();
        while let Some(Line { indent, text, .. }) = ahead.peek() {
            if text.is_empty()
                || indent < entry.indent
                || strip_bullet(text).is_some()
                || level_lines > MOST_LEVEL_LINES
            {
                break;
            }
            let open = open.get_or_insert_with(|| value.open_brackets());
            let line = self.file.part(text);
            let is_deeper = indent > key_column || (indent == key_column && entry.label.is_none());
            if *open <= 0 && !(is_deeper && is_plain_text(line)) {
                break;
            }
            ahead.next();
            *open += line.open_brackets();
            level_lines += usize::from(indent <= key_column);
            let span = if so_far.is_empty() { line.span } else { so_far.span.through(line.span) };
            so_far = Scalar::new(&self.file.raw[span.range()], span);
            // A bracket that never closes must not take the keys below it.
            if *open <= 0 {
                (value, self.lines) = (so_far, ahead.clone());
            }
        }
        value
    }
}

impl<'t> Iterator for Lexer<'t> {
    type Item = Token<'t>;

    fn next(&mut self) -> Option<Token<'t>> {
        loop {
            let Line { indent, text, .. } = self.lines.next()?;
            let token = match text.as_bytes() {
                [] => None,
                [b'`', b'`', b'`', ..] | [b'~', b'~', b'~', ..] => self.fence(text),
                [b'<', b'!', b'-', b'-', ..] if text.contains("-->") || self.reads_comments => None,
                [.., b'-', b'-', b'>'] if self.reads_comments => Some(Token::Rule),
                [b'<', b'!', b'-', b'-', ..] => self.skip(&text[..4], b'-', |text| match text {
                    _ if text.starts_with("<!--") => Some(false),
                    _ => text.contains("-->").then_some(true),
                }),
                [b'#', ..] if indent < 4 => self.heading(text),
                [b'#', ..] => None,
                [mark @ (b'-' | b'*' | b'_' | b'='), _, _, ..]
                    if text.bytes().all(|it| it == *mark) =>
                {
                    Some(Token::Rule)
                }
                _ => self
                    .unmarked_step_heading(text)
                    .or_else(|| Some(Token::Entry(self.entry(indent, text)))),
            };
            if token.is_some() {
                return token;
            }
        }
    }
}

fn is_part_of_a_step(line: Scalar) -> bool {
    let is_a_title = |(label, _): (Label, _)| {
        label.key.is_some_and(|key| {
            key == Key::Executor || (label.is_bold && Key::SECTIONS.contains(&key))
        })
    };
    Label::split(line).is_some_and(is_a_title)
        || (line.raw.starts_with("##") && StepHeading::parse(line).is_some())
}

/// Not a comment or a fence, and not a key, even a misspelt one or one that lacks its colon.
fn is_plain_text(line: Scalar) -> bool {
    let first_word = line.raw.split_whitespace().next().unwrap_or_default();
    !line.raw.starts_with(['#', '`'])
        && Label::split(line)
            .is_none_or(|(label, _)| label.key.is_none() && label.text.raw.contains(' '))
        && !Key::of(first_word).is_some_and(|key| key.is_binding(first_word))
}

#[inline]
fn strip_bullet(text: &str) -> Option<&str> {
    let rest = match text.as_bytes().first()? {
        b'-' | b'*' | b'+' => &text[1..],
        b'0'..=b'9' => {
            text.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(['.', ')'])?
        }
        0x80.. => text.strip_prefix(['•', '–'])?,
        _ => return None,
    };
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| trim(rest))
}

fn strip_checkbox(text: &str) -> Option<&str> {
    ["[ ]", "[x]", "[X]", "[] "]
        .iter()
        .find_map(|mark| text.strip_prefix(mark))
        .map(str::trim_start)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    const MARGINS: &[&str] = &["", "", "", " ", "  ", "    ", "- ", "  - ", "1. ", "- [ ] "];
    const TEXTS: &str = "\n\nwords\n(open\nshut)\n|\n> # why\nnote: |\nany words: {\nblocker: true\n\
        task: a()\n**Inputs**\n__Contract__\nContract:\nStep 1: Title\n---\n===\n```\n```js\n~~~\n\
        ## Title\n# remark\n<!--\n-->\n**Step 2: Title**";

    fn what_matters(text: &str, skims: bool) -> Vec<(&'static str, Span)> {
        let (mut lexer, mut found) = (Lexer::new(text, Span::of(text)), Vec::new());
        while let Some(token) = lexer.next() {
            let is_a_title = |label: Label| is_contract_title(label.text.raw);
            found.extend(match token {
                Token::Heading { text, .. } => Some(("heading", text.span)),
                Token::Unclosed(opening) => Some(("unclosed", opening.span)),
                Token::FenceEnd => Some(("fence", Span::default())),
                Token::Entry(it) if it.key().is_some() || it.label.is_some_and(is_a_title) => {
                    Some(("entry", it.line.span.through(it.value.span)))
                }
                Token::Entry(_) | Token::Rule => None,
            });
            if skims {
                lexer.pass_over_prose();
            }
        }
        found
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn passing_over_prose_changes_nothing_else(
            lines in prop::collection::vec((select(MARGINS), select(Vec::from_iter(TEXTS.lines()))), 1..16),
        ) {
            let text: String = lines.into_iter().flat_map(|(margin, text)| [margin, text, "\n"]).collect();
            prop_assert_eq!(what_matters(&text, true), what_matters(&text, false));
        }
    }
}
