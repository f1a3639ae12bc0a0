//! Sorts the lines that follow a task's start into its header, its sections, and prose.

use super::block::{Block, Section, identity_key};
use super::entry::Entry;
use super::heading::{StepHeading, bare_title};
use super::key::{Key, is_contract_title};
use super::scalar::Scalar;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Header,
    Section,
    /// A rule has come, and the list that it interrupts may go on.
    AfterRule,
    /// Only a section's title leads back in.
    Outside,
    /// Under a heading about something else, where a fence holds an example.
    Elsewhere,
}

pub struct Builder<'t> {
    block: Block<'t>,
    place: Place,
    /// A heading other than the step's has come.
    in_chapter: bool,
    margin: usize,
}

impl<'t> Builder<'t> {
    pub fn new(heading: Option<StepHeading<'t>>, margin: usize) -> Builder<'t> {
        Builder {
            block: Block { heading, ..Block::default() },
            place: Place::Header,
            in_chapter: false,
            margin,
        }
    }

    /// In front matter, a section's keys often stand among the task's own, with no title above them.
    pub fn finish(mut self) -> Block<'t> {
        if self.is_step() {
            return self.block;
        }
        let Block { header, sections, .. } = &mut self.block;
        for entry in std::mem::take(header) {
            let label = entry.label.filter(|it| it.text.raw.starts_with(char::is_lowercase));
            let home = label
                .and_then(|it| Key::of(it.key?.home()?))
                .filter(|it| matches!(it, Key::Performance | Key::ErrorHandling | Key::Metadata));
            match (home, sections.iter_mut().find(|it| it.key == home)) {
                (None, _) => header.push(entry),
                (_, Some(section)) => section.entries.push(entry),
                (key, None) => sections.push(Section {
                    key,
                    title: entry.line,
                    inline: entry.line.part(&entry.line.raw[..0]),
                    entries: vec![entry],
                    is_chapter: false,
                    is_bold: false,
                }),
            }
        }
        self.block
    }

    pub fn is_step(&self) -> bool {
        self.block.heading.is_some()
    }

    /// Outside, only a key or a title can matter.
    pub fn is_inside(&self) -> bool {
        !matches!(self.place, Place::Outside | Place::Elsewhere)
    }

    pub fn still_lacks(&self, entry: &Entry) -> bool {
        matches!(self.place, Place::Header | Place::Section)
            && !self.block.header.iter().any(|known| known.key() == entry.key())
    }

    pub fn pause(&mut self, is_rule: bool) {
        self.place = match self.place {
            Place::Elsewhere => Place::Elsewhere,
            Place::Section if is_rule && !self.in_chapter => Place::AfterRule,
            _ => Place::Outside,
        };
    }

    pub fn heading(&mut self, text: Scalar<'t>) {
        let title = bare_title(text);
        let key = Key::of(title.raw).filter(|key| Key::SECTIONS.contains(key));
        let meant = key.or_else(|| Key::nearest(title.raw, Key::SECTIONS));
        self.in_chapter = true;
        if meant.is_some_and(|meant| !self.has(meant)) || is_contract_title(title.raw) {
            self.open_section(key, title, title.part(&title.raw[..0]));
        } else {
            self.place = Place::Elsewhere;
        }
    }

    fn has(&self, key: Key) -> bool {
        self.block.sections.iter().any(|section| section.key == Some(key))
    }

    fn open_section(&mut self, key: Option<Key>, title: Scalar<'t>, inline: Scalar<'t>) {
        self.block.sections.push(Section {
            key,
            title,
            inline,
            entries: Vec::new(),
            is_chapter: self.in_chapter,
            is_bold: false,
        });
        self.place = Place::Section;
    }

    pub fn add(&mut self, entry: Entry<'t>) {
        if self.place == Place::AfterRule {
            let is_item = entry.is_checkbox
                || (entry.is_bullet && entry.label.is_some_and(|label| !label.is_bold));
            self.place = if is_item { Place::Section } else { Place::Outside };
        }
        let at_margin = !entry.is_bullet && entry.indent <= self.margin;
        let is_inside = self.is_inside();
        let title = entry.label.map_or(entry.line, |label| label.text);
        match entry.key() {
            // Some authors give each key a heading of its own.
            Some(key)
                if Key::IDENTITY.contains(&key)
                    && at_margin
                    && self.in_chapter
                    && !self.is_step()
                    && !entry.is_paragraph()
                    && !self.block.header.iter().any(|it| it.key() == Some(key)) =>
            {
                self.block.header.push(entry)
            }
            _ if self.place == Place::Elsewhere && entry.is_fenced => {}
            // It only repeats its heading.
            Some(key)
                if self.in_chapter
                    && is_inside
                    && entry.value.is_empty()
                    && !entry.is_bullet
                    && self.block.sections.last().is_some_and(|it| it.key == Some(key)) => {}
            Some(key) if self.opens_section(&entry, key, at_margin) => {
                self.open_section(Some(key), title, entry.value);
                self.block
                    .sections
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.is_bold = entry.is_bold());
            }
            Some(key) if Key::SECTIONS.contains(&key) && entry.is_paragraph() => {}
            Some(Key::Logic | Key::Model | Key::Plugin | Key::TaskQueue)
                if at_margin && !(self.in_chapter && entry.is_paragraph()) =>
            {
                self.block.header.push(entry);
            }
            Some(key)
                if Key::NESTING.contains(&key)
                    && at_margin
                    && !self.in_chapter
                    && !entry.is_paragraph() =>
            {
                self.block.header.push(entry)
            }
            None if at_margin
                && entry.label.is_some()
                && entry.value.is_empty()
                && is_contract_title(title.raw) =>
            {
                self.open_section(None, title, entry.value);
            }
            _ if !is_inside => self.block.strays.extend(entry.label.filter(|it| it.key.is_some())),
            _ if at_margin && identity_key(&entry).is_some() && !self.in_chapter => {
                self.block.header.push(entry)
            }
            None if entry.is_bold() && entry.value.is_empty() && !self.in_chapter => {
                self.open_section(None, title, entry.value);
            }
            _ if at_margin && self.leaves_section(&entry) => {
                self.place = Place::Header;
                self.block.header.push(entry);
            }
            _ => match self.block.sections.last_mut().filter(|_| self.place == Place::Section) {
                Some(section) => entry.nest_in(&mut section.entries),
                None => entry.nest_in(&mut self.block.header),
            },
        }
    }

    /// As in YAML, a key at the margin ends the section above it, unless it may be one of an item's.
    fn leaves_section(&self, entry: &Entry) -> bool {
        let Some((label, section)) = entry.label.zip(self.block.sections.last()) else {
            return false;
        };
        let is_a_list = section.entries.first().map_or(!section.inline.is_empty(), |first| {
            first.is_bullet || first.indent > self.margin
        });
        let is_the_tasks = match label.key {
            Some(Key::Story | Key::Version | Key::Author) => section.key != Some(Key::Metadata),
            Some(key) => key.home().and_then(Key::of).is_some(),
            None => {
                Key::nearest(label.text.raw, &[Key::OF_ITEMS, Key::SECTIONS].concat()).is_none()
            }
        };
        is_the_tasks && is_a_list && !section.is_bold && !self.in_chapter && !entry.is_paragraph()
    }

    fn opens_section(&self, entry: &Entry, key: Key, at_margin: bool) -> bool {
        let (value, is_bare) = (entry.value.raw, entry.value.is_nothing());
        let is_sentence = !is_bare
            && !entry.is_fenced
            && value.contains(' ')
            && !value.starts_with(['[', '{', '(']);
        let is_repeat = self.has(key) && (self.in_chapter || is_sentence);
        let stands_out = entry.is_bold()
            || (at_margin && !is_sentence)
            || (self.place == Place::Header && entry.is_bullet && entry.indent <= self.margin);
        // `**Checklist:**` under `## Pre-Conditions` only repeats its heading.
        let in_phase =
            self.block.sections.last().and_then(|section| section.key).is_some_and(Key::is_phase);
        let is_prose =
            is_repeat || (self.in_chapter && (is_sentence || (key == Key::Checklist && in_phase)));
        // `pre_condition: The registry exists`, and `Entrada: "the brief"`, among keys.
        let is_a_key = at_margin
            && !self.in_chapter
            && !self.is_step()
            && !self.has(key)
            && (key.is_phase() || matches!(key, Key::Inputs | Key::Outputs | Key::Checklist));
        is_a_key
            || (key.is_phase() && is_bare)
            || (Key::SECTIONS.contains(&key) && stands_out && !is_prose)
    }
}
