//! Tokens to one tree for each task. A task is found by its keys; a heading only names it.

use super::key::Key;
use super::lexer::{Entry, Lexer, Token};
use super::scalar::Scalar;
use crate::source::Span;

/// Deeper lines are kept as siblings, which bounds the recursion of whatever walks the tree.
const MAX_DEPTH: usize = 32;

#[derive(Debug, Default)]
pub struct Block<'t> {
    pub heading: Option<StepHeading<'t>>,
    pub header: Vec<Entry<'t>>,
    pub sections: Vec<Section<'t>>,
    /// Lines that follow the task's end, but under its heading.
    pub strays: Vec<Entry<'t>>,
}

#[derive(Clone, Copy, Debug)]
pub struct StepHeading<'t> {
    pub id: Scalar<'t>,
    pub title: Scalar<'t>,
}

#[derive(Debug)]
pub struct Section<'t> {
    /// `None` for a section that the format does not have.
    pub key: Option<Key>,
    pub title: Scalar<'t>,
    /// What follows the title on its line.
    pub inline: Scalar<'t>,
    pub entries: Vec<Entry<'t>>,
    /// It has a Markdown heading of its own, so prose is at home in it.
    pub is_chapter: bool,
}

pub fn for_each_block<'t>(text: &'t str, span: Span, mut visit: impl FnMut(Block<'t>)) {
    let mut lexer = Lexer::new(text, span);
    let mut open: Option<Builder> = None;
    // The step heading that the next task would take, and its level.
    let mut heading: Option<(usize, StepHeading)> = None;
    // Keys just above a task's first identifying key.
    let mut preamble = Vec::new();

    while let Some(token) = lexer.next() {
        match token {
            Token::Heading { level, text } => {
                let named = step_heading(text).map(|named| (level, named));
                heading = named.or(heading.filter(|(outer, _)| level > *outer));
                preamble.clear();
                if let Some(ended) = open.take_if(|builder| !builder.heading(level, text)) {
                    visit(ended.block);
                }
            }
            Token::Break => {
                preamble.clear();
                open.iter_mut().for_each(|builder| builder.place = Place::Outside);
            }
            Token::Entry(entry) => {
                let is_new = open.as_ref().is_none_or(|builder| !builder.still_lacks(&entry));
                if is_new && starts_task(&entry, &lexer, heading.is_some()) {
                    let mut builder = Builder::new(heading.take(), entry.indent);
                    preamble.drain(..).for_each(|earlier| builder.add(earlier));
                    if let Some(ended) = open.replace(builder) {
                        visit(ended.block);
                    }
                }
                match &mut open {
                    Some(builder) => builder.add(entry),
                    None if entry.key().is_some() || !preamble.is_empty() => preamble.push(entry),
                    None => {}
                }
            }
        }
    }
    if let Some(last) = open {
        visit(last.block);
    }
}

/// Reads `Step 7a: Title`.
pub(super) fn step_heading(text: Scalar) -> Option<StepHeading> {
    let (word, rest) = text.raw.split_once(char::is_whitespace)?;
    let rest = rest.trim_start();
    let length = rest.find(|c: char| c == ':' || c.is_whitespace()).unwrap_or(rest.len());
    let id = rest[..length].trim_end_matches(['.', ')', '*']);
    let title = rest[length..].trim_start_matches([':', ' ', '-', '–', '—', '*']);
    let is_id = id.starts_with(|c: char| c.is_ascii_digit()) || rest[length..].starts_with(':');
    (word.eq_ignore_ascii_case("step") && is_id && !id.is_empty())
        .then(|| StepHeading { id: text.part(id), title: text.part(title) })
}

fn identity_key(entry: &Entry) -> Option<Key> {
    entry.key().filter(|key| Key::IDENTITY.contains(key))
}

/// Two identifying keys make a task, so that one with a key missing is reported and not lost.
fn starts_task(first: &Entry, rest: &Lexer, is_under_step_heading: bool) -> bool {
    if identity_key(first).is_none() {
        return false;
    }
    let following = rest.clone().map_while(|token| match token {
        Token::Entry(entry) => Some(entry),
        _ => None,
    });
    let mut seen = Vec::new();
    let mut is_signed = false;
    for entry in [first.clone()].into_iter().chain(following) {
        let has_data = matches!(entry.key(), Some(Key::Inputs | Key::Outputs | Key::Logic));
        if seen.contains(&Key::Task) && is_signed && has_data {
            return true;
        }
        let Some(key) = identity_key(&entry).filter(|_| entry.indent == first.indent) else {
            continue;
        };
        if seen.contains(&key) {
            break;
        }
        // A form to be filled in lists every executor.
        if key == Key::Executor && entry.value.raw.matches('|').count() >= 3 {
            return false;
        }
        is_signed |= key == Key::Task && entry.value.raw.ends_with("()");
        seen.push(key);
        if seen.contains(&Key::Task) && seen.contains(&Key::Executor) {
            return true;
        }
    }
    let is_named = seen.contains(&Key::Executor) || is_signed;
    !first.is_bullet && is_named && (seen.len() > 1 || is_under_step_heading)
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Header,
    Section,
    /// After a rule, a fence or a heading: only a section's title leads back in.
    Outside,
    /// Under a heading about something else, where a title such as `**Output:**` is prose too.
    Elsewhere,
}

struct Builder<'t> {
    block: Block<'t>,
    place: Place,
    heading_level: Option<usize>,
    margin: usize,
}

impl<'t> Builder<'t> {
    fn new(heading: Option<(usize, StepHeading<'t>)>, margin: usize) -> Builder<'t> {
        let (heading_level, heading) = heading.unzip();
        let block = Block { heading, ..Block::default() };
        Builder { block, place: Place::Header, heading_level, margin }
    }

    fn still_lacks(&self, entry: &Entry) -> bool {
        matches!(self.place, Place::Header | Place::Section)
            && !self.block.header.iter().any(|known| known.key() == entry.key())
    }

    /// Says whether the task goes on past this heading.
    fn heading(&mut self, level: usize, title: Scalar<'t>) -> bool {
        let key = Key::of(title.raw).filter(|key| Key::SECTIONS.contains(key));
        // A lone `# remark` may be meant as a comment, so it must not cut off the sections below it.
        let is_remark = level == 1 && step_heading(title).is_none();
        let is_within = is_remark || self.heading_level.is_none_or(|own| level > own);
        let is_new = !self.block.sections.iter().any(|section| section.key == key);
        if key.is_some() && is_within && is_new {
            self.open_section(key, title, title.part(&title.raw[..0]), true);
        } else {
            self.place = Place::Elsewhere;
        }
        is_within
    }

    fn open_section(
        &mut self,
        key: Option<Key>,
        title: Scalar<'t>,
        inline: Scalar<'t>,
        is_chapter: bool,
    ) {
        self.block.sections.push(Section { key, title, inline, entries: Vec::new(), is_chapter });
        self.place = Place::Section;
    }

    fn add(&mut self, entry: Entry<'t>) {
        let in_chapter = self.block.sections.last().is_some_and(|section| section.is_chapter);
        let at_margin = !entry.is_bullet && entry.indent <= self.margin;
        let is_bold = !entry.is_bullet && entry.label.is_some_and(|label| label.is_bold);
        let title = entry.label.map_or(entry.line, |label| label.text);
        match entry.key() {
            _ if self.place == Place::Elsewhere && !self.is_under_own_heading(&entry) => {}
            Some(key) if self.opens_section(&entry, key, at_margin || is_bold) => {
                let is_chapter = in_chapter && self.place == Place::Section;
                self.open_section(Some(key), title, entry.value, is_chapter);
            }
            Some(Key::Logic | Key::Model) if at_margin && (!in_chapter || entry.is_fenced) => {
                self.block.header.push(entry);
            }
            _ if matches!(self.place, Place::Outside | Place::Elsewhere) => {
                if !in_chapter {
                    self.block.strays.push(entry);
                }
            }
            _ if at_margin && identity_key(&entry).is_some() && !in_chapter => {
                self.block.header.push(entry);
            }
            None if (is_bold || is_bold_title(&entry)) && entry.value.is_empty() && !in_chapter => {
                self.open_section(None, title, entry.value, false);
            }
            None if is_bold_title(&entry) && !in_chapter => {
                self.open_section(None, entry.line, entry.line.part(&entry.line.raw[..0]), false);
            }
            _ => match self.block.sections.last_mut() {
                Some(section) => nest(&mut section.entries, entry, 0),
                None => nest(&mut self.block.header, entry, 0),
            },
        }
    }

    /// A step's own heading covers its subheadings, but a task with none has no such claim.
    fn is_under_own_heading(&self, entry: &Entry) -> bool {
        let is_taken = self.block.sections.iter().any(|section| section.key == entry.key());
        self.heading_level.is_some() && !is_taken
    }

    fn opens_section(&self, entry: &Entry, key: Key, stands_out: bool) -> bool {
        let is_bare = entry.value.is_nothing();
        let is_bulleted_header = self.place == Place::Header && entry.indent <= self.margin;
        let is_known_prose = self.place != Place::Section
            && self.block.sections.iter().any(|section| section.key == Some(key));
        Key::SECTIONS.contains(&key)
            && !is_known_prose
            && (stands_out || is_bulleted_header || (key.is_phase() && is_bare))
    }
}

/// A title such as `**Logic (draft):**`, whose brackets keep it from being a label.
fn is_bold_title(entry: &Entry) -> bool {
    let line = entry.line.raw;
    !entry.is_bullet && entry.label.is_none() && line.starts_with("**") && line.ends_with(":**")
}

fn nest<'t>(siblings: &mut Vec<Entry<'t>>, entry: Entry<'t>, depth: usize) {
    let belongs_to = |parent: &Entry| {
        let is_level = entry.indent == parent.indent;
        let is_item = parent.is_bullet && !entry.is_bullet && entry.key().is_some();
        let is_listed = !parent.is_bullet && entry.is_bullet && parent.value.is_empty();
        entry.indent > parent.indent
            || (is_level && (is_item || (is_listed && parent.key().is_some())))
    };
    match siblings.last_mut() {
        Some(parent) if depth < MAX_DEPTH && belongs_to(parent) => {
            nest(&mut parent.children, entry, depth + 1);
        }
        _ => siblings.push(entry),
    }
}
