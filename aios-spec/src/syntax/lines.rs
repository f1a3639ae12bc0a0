//! A text's lines. The next one is always at hand, as most are looked at before they are taken.

use memchr::memchr;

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
        let text = line.trim_ascii_start().trim_start();
        let margin = line[..line.len() - text.len()].chars();
        Some(Line {
            indent: margin.map(|c| if c == '\t' { TAB_WIDTH } else { 1 }).sum(),
            text: text.trim_end(),
            start,
            end: start + length.map_or(rest.len(), |it| it + 1),
        })
    }
}
