//! The specification's migration from version 2 to 3. What it cannot know, it marks with `TODO`.

use std::ops::Range;

use crate::source::Span;
use crate::syntax::{Block, Entry, Found, Key, Label, Section, fold, scan};

const HEADER_MARKS: [(Key, &str); 3] = [
    (Key::Responsible, "the role or service that does it"),
    (Key::Executor, "Agente, Worker, Humano or Clone"),
    (Key::Layer, "such as Atom, Content or Strategy"),
];

/// Each with the lines that say no more than its absence did.
const SECTIONS: [(Key, &[&str]); 4] = [
    (Key::Inputs, &["# TODO: list each input, or write N/A"]),
    (Key::Outputs, &["# TODO: list each output, or write N/A"]),
    (
        Key::Performance,
        &["- duration_expected: # TODO", "- cost_estimated: # TODO", "- cacheable: false"],
    ),
    (Key::ErrorHandling, &["- strategy: # TODO: abort, retry or fallback"]),
];

/// A range of a text, and what takes its place.
pub type Edit = (Range<usize>, String);

pub fn migrate(text: &str) -> String {
    let mut edits = Vec::new();
    scan(text, Span::of(text), |found| {
        if let Found::Task(block) = found {
            Migration { text, block: &block, edits: &mut edits }.carry_out();
        }
    });
    apply(text, edits)
}

/// An edit that overlaps an earlier one is left out. New lines end as the text's own do.
pub fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    edits.sort_by_key(|(range, _)| range.start);
    for (range, replacement) in edits {
        if let Some(kept) = text.get(copied..range.start) {
            result.extend([kept, &replacement.replace('\n', newline)]);
            copied = range.end;
        }
    }
    result + &text[copied..]
}

/// Where the line that holds `offset` ends, before its line break.
pub(crate) fn line_end(text: &str, offset: usize) -> usize {
    text[offset..].find(['\r', '\n']).map_or(text.len(), |length| offset + length)
}

/// The white space that opens the line that holds `offset`.
pub(crate) fn margin(text: &str, offset: usize) -> &str {
    let line = &text[text[..offset].rfind('\n').map_or(0, |at| at + 1)..offset];
    &line[..line.len() - line.trim_start().len()]
}

struct Migration<'m, 't> {
    text: &'t str,
    block: &'m Block<'t>,
    edits: &'m mut Vec<Edit>,
}

impl Migration<'_, '_> {
    fn carry_out(&mut self) {
        let Block { header, sections, .. } = self.block;
        let Some(last_key) = header
            .iter()
            .rfind(|entry| entry.key().is_some_and(|key| Key::IDENTITY.contains(&key)))
        else {
            return;
        };
        // Its keys each have a heading, which is no layout of version 2.
        if self.text[header[0].end().min(last_key.end())..last_key.end()].contains("\n##") {
            return;
        }
        let margin = margin(self.text, last_key.line.span.range().start);
        let bullet = if last_key.is_bullet { "- " } else { "" };
        for (key, hint) in HEADER_MARKS
            .iter()
            .filter(|(key, _)| !header.iter().any(|entry| entry.key() == Some(*key)))
        {
            self.add_after(
                last_key.end(),
                format!("\n{margin}{bullet}{}: # TODO: {hint}", key.name()),
            );
        }
        sections
            .iter()
            .filter(|it| ["validacoes", "validations"].contains(&fold(it.title.raw).as_str()))
            .for_each(|it| self.structure_checks(it));

        let own = sections.iter().filter(|section| !section.is_chapter);
        let is_bold = own.clone().next().map_or(self.block.heading.is_some(), |it| {
            self.text[..it.title.span.range().start].ends_with("**")
        });
        let ends = own.map(|section| {
            section
                .entries
                .iter()
                .rfind(|it| !it.is_paragraph())
                .map_or(section.title.span.range().end, Entry::end)
        });
        let end = ends.max().unwrap_or(last_key.end());
        for (key, lines) in SECTIONS {
            let indent = if is_bold { "" } else { "  " };
            let lines: String =
                lines.iter().map(|line| format!("\n{margin}{indent}{line}")).collect();
            match sections.iter().find(|section| section.key == Some(key)) {
                Some(section)
                    if matches!(key, Key::Inputs | Key::Outputs) && self.is_blank(section) =>
                {
                    self.add_after(section.title.span.range().end, lines)
                }
                Some(_) => {}
                None if is_bold => {
                    self.add_after(end, format!("\n\n{margin}**{}:**{lines}", key.name()))
                }
                None => self.add_after(end, format!("\n{margin}{}:{lines}", key.name())),
            }
        }
    }

    fn is_blank(&self, section: &Section) -> bool {
        let below = &self.text[line_end(self.text, section.title.span.range().end)..];
        section.entries.is_empty()
            && section.inline.is_empty()
            && !section.is_chapter
            && !below.trim_start().starts_with("# TODO")
    }

    /// Version 2 says neither when a check runs nor whether it blocks, so each stays prose that does not.
    fn structure_checks(&mut self, section: &Section) {
        self.edits.push((section.title.span.range(), Key::Checklist.name().into()));
        for entry in section.entries.iter().filter(|entry| entry.is_bullet) {
            let start = entry.line.span.range().start;
            if !entry.is_checkbox {
                let marks = entry.line.raw.len()
                    - entry
                        .line
                        .raw
                        .trim_start_matches(['✅', '✓', '✔', '☑', '\u{fe0f}', ' '])
                        .len();
                self.edits.push((start..start + marks, "[ ] ".into()));
            }
            let hints = [
                (Key::Type, "pre-condition or post-condition"),
                (Key::Blocker, "true or false"),
                (Key::Validation, "the check, in JavaScript"),
            ];
            let inline: Vec<_> = entry
                .value
                .groups()
                .flat_map(|(_, group)| group.split())
                .filter_map(|it| Label::split(it)?.0.key)
                .collect();
            let has = |key: &Key| {
                inline.contains(key) || entry.children.iter().any(|it| it.key() == Some(*key))
            };
            for (key, hint) in hints.iter().filter(|(key, _)| !has(key)) {
                self.add_after(
                    entry.end(),
                    format!("\n{}  {}: # TODO: {hint}", margin(self.text, start), key.name()),
                );
            }
        }
    }

    fn add_after(&mut self, offset: usize, lines: String) {
        let end = line_end(self.text, offset);
        self.edits.push((end..end, lines));
    }
}
