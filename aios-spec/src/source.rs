//! The texts that were read, and places in them.

use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    file: u32,
    start: u32,
    end: u32,
}

impl Span {
    /// Of a text that is not among the sources.
    pub(crate) fn of(text: &str) -> Span {
        Span::of_file(0, text)
    }

    /// Of the whole text that is, or will be, at this position among the sources.
    pub(crate) fn of_file(position: usize, text: &str) -> Span {
        Span { file: position as u32, start: 0, end: text.len() as u32 }
    }

    pub(crate) fn contains(self, other: Span) -> bool {
        self.file == other.file && (self.start..self.end).contains(&other.start)
    }

    /// A range counted from the start of its file.
    pub(crate) fn beside(self, range: Range<usize>) -> Span {
        Span { start: range.start as u32, end: range.end as u32, ..self }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// A range counted from the start of this span.
    pub(crate) fn part(self, range: Range<usize>) -> Span {
        let place = |offset: usize| (self.start + offset as u32).min(self.end);
        Span { file: self.file, start: place(range.start), end: place(range.end) }
    }

    pub(crate) fn through(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    pub(crate) fn is_in_same_file(self, other: Span) -> bool {
        self.file == other.file
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: std::fmt::Display> std::fmt::Display for Spanned<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.value.fmt(formatter)
    }
}

/// A part of a file, which is not copied until it is shown.
#[derive(Clone)]
pub struct Excerpt {
    file: Arc<String>,
    span: Span,
}

impl Excerpt {
    pub(crate) fn new(file: Arc<String>, span: Span) -> Excerpt {
        Excerpt { file, span }
    }

    /// Without blank lines around it, or spaces at the ends of its lines.
    pub fn trimmed(&self) -> String {
        let text = self.file.get(self.span.range()).unwrap_or_default();
        text.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
    }
}

impl std::fmt::Debug for Excerpt {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.trimmed().fmt(formatter)
    }
}

/// Lines and columns count from 1, and columns count characters.
#[derive(Debug, PartialEq)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

pub struct Sources {
    /// Paths are shown relative to this folder.
    base: PathBuf,
    files: Vec<Source>,
}

struct Source {
    path: PathBuf,
    text: Arc<String>,
    /// How many lines end before each block of the text.
    lines_above: OnceLock<Vec<usize>>,
}

impl Sources {
    pub(crate) fn new(base: PathBuf) -> Sources {
        Sources { base, files: Vec::new() }
    }

    pub(crate) fn count(&self) -> usize {
        self.files.len()
    }

    /// Gives the span of the whole text.
    pub(crate) fn add(&mut self, path: &Path, text: Arc<String>) -> Span {
        let span = Span::of_file(self.count(), &text);
        self.files.push(Source { path: path.to_owned(), text, lines_above: OnceLock::new() });
        span
    }

    pub fn text(&self, span: Span) -> &str {
        &self.files[span.file as usize].text
    }

    pub fn path(&self, span: Span) -> &Path {
        &self.files[span.file as usize].path
    }

    pub(crate) fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.base) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
            inside => inside.unwrap_or(path).display().to_string(),
        }
    }

    pub fn location(&self, span: Span) -> Location {
        let (line, text, range) = self.excerpt(span);
        let column = text[..range.start].chars().count() + 1;
        Location { file: self.show(self.path(span)), line, column }
    }

    /// The first line of `span`: its number, its text, and the part of it that the span covers.
    pub(crate) fn excerpt(&self, span: Span) -> (usize, &str, Range<usize>) {
        const BLOCK: usize = 1024;
        let Source { text, lines_above, .. } = &self.files[span.file as usize];
        let line_ends = |bytes| memchr::memchr_iter(b'\n', bytes).count();
        let lines_above = lines_above.get_or_init(|| {
            let sums = text.as_bytes().chunks(BLOCK).scan(0, |sum, block| {
                *sum += line_ends(block);
                Some(*sum)
            });
            [0].into_iter().chain(sums).collect()
        });
        let before = &text.as_bytes()[..text.len().min(span.start as usize)];
        let block = before.len() / BLOCK;
        let number = lines_above[block] + line_ends(&before[block * BLOCK..]) + 1;
        let start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        let place = |offset: u32| line.floor_char_boundary(offset as usize - start);
        (number, line, place(span.start)..place(span.end))
    }

    /// Finds a range of `value` in its file, where it may be indented or have other line ends.
    pub(crate) fn locate(&self, value: &Spanned<String>, range: Range<usize>) -> Span {
        let written = &self.files[value.span.file as usize].text[value.span.range()];
        let before = &value[..value.floor_char_boundary(range.start)];
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        let line = value[line_start..].lines().next().unwrap_or_default();
        let mut lines = written.split_inclusive('\n');
        let above: usize = lines.by_ref().take(before.matches('\n').count()).map(str::len).sum();
        let Some(indent) = lines.next().and_then(|written| written.find(line)) else {
            return value.span;
        };
        let start = above + indent + before.len() - line_start;
        value.span.part(start..start + range.len())
    }
}
