//! A text's lines. The next one is always at hand, as most are looked at before they are taken.

use memchr::{memchr, memrchr};

const TAB_WIDTH: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct Line<'t> {
    pub indent: usize,
    /// Trimmed at both ends.
    pub text: &'t str,
    /// Where it starts in the file, and where the next one does.
    pub start: usize,
    pub end: usize,
}

#[derive(Clone)]
pub struct Lines<'t> {
    file: &'t str,
    next: Option<Line<'t>>,
}

impl<'t> Lines<'t> {
    pub fn of(file: &'t str) -> Lines<'t> {
        Lines { file, next: Line::at(file, 0) }
    }

    pub fn peek(&self) -> Option<Line<'t>> {
        self.next
    }

    /// Passes over the lines that lack `byte`, without looking into them.
    pub fn next_with(&mut self, byte: u8) -> Option<Line<'t>> {
        let (file, from) = (self.file.as_bytes(), self.next.take()?.start);
        let found = from + memchr(byte, &file[from..])?;
        let start = memrchr(b'\n', &file[..found]).map_or(0, |end| end + 1);
        self.next = Line::at(self.file, start);
        self.next()
    }
}

impl<'t> Iterator for Lines<'t> {
    type Item = Line<'t>;

    fn next(&mut self) -> Option<Line<'t>> {
        let line = self.next?;
        self.next = Line::at(self.file, line.end);
        Some(line)
    }
}

impl<'t> Line<'t> {
    fn at(file: &'t str, start: usize) -> Option<Line<'t>> {
        let rest = file.get(start..).filter(|it| !it.is_empty())?;
        let length = memchr(b'\n', rest.as_bytes());
        let line = &rest[..length.unwrap_or(rest.len())];
        let text = trim(line);
        let margin = line[..text.as_ptr() as usize - line.as_ptr() as usize].chars();
        Some(Line {
            indent: margin.map(|c| if c == '\t' { TAB_WIDTH } else { 1 }).sum(),
            text,
            start,
            end: start + length.map_or(rest.len(), |it| it + 1),
        })
    }
}

/// As [`str::trim`], which decodes a character at each end even if it is ASCII.
#[inline]
pub fn trim(text: &str) -> &str {
    let text = text.trim_ascii();
    let is_plain = |end: Option<&u8>| end.is_none_or(u8::is_ascii_graphic);
    match is_plain(text.as_bytes().first()) && is_plain(text.as_bytes().last()) {
        true => text,
        false => text.trim_start().trim_end(),
    }
}
