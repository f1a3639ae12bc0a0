//! The items of `Checklist`.

use super::Reader;
use super::record::Record;
use crate::diagnostic::Code;
use crate::model::{Check, Phase};
use crate::syntax::{Entry, Key, Scalar, Section};

const CHECK: &[Key] = &[
    Key::Type,
    Key::Blocker,
    Key::Validation,
    Key::ErrorMessage,
    Key::Rollback,
    Key::Story,
    Key::ManualCheck,
    Key::Test,
    Key::Criteria,
];

impl Reader<'_> {
    pub(super) fn checks(&mut self, section: &Section, checks: &mut Vec<Check>) {
        let (inline, phase) = (section.inline, section.key.and_then(phase_of));
        if self.is_step || section.is_bold || inline.is_nothing() || inline.raw.starts_with('(') {
            self.reject_inline(section, "- [ ] description");
        } else {
            let listed = inline.inside('[', ']').map_or(vec![inline], Scalar::split);
            checks.extend(listed.into_iter().map(|line| self.check(&Entry::bullet(line), phase)));
        }
        self.check_items(&section.entries, phase, checks);
    }

    fn check_items(&mut self, entries: &[Entry], phase: Option<Phase>, checks: &mut Vec<Check>) {
        for entry in entries.iter().filter(|entry| !entry.line.is_nothing()) {
            if entry.is_bullet {
                checks.push(self.check(entry, phase));
                continue;
            }
            self.unexpected(entry, CHECK);
            self.check_items(&entry.children, phase, checks);
        }
    }

    fn check(&mut self, entry: &Entry, listed_phase: Option<Phase>) -> Check {
        let opens_with_key = entry.key().is_some_and(|key| {
            Record::new(CHECK).allows(key) && (key != Key::Criteria || !entry.children.is_empty())
        });
        let own_lines = if opens_with_key { std::slice::from_ref(entry) } else { &entry.children };
        let mut record = self.record(own_lines, CHECK);
        if !opens_with_key {
            let mut description = if entry.is_checkbox { entry.value } else { entry.line };
            if let Some((text, details)) =
                description.groups().find(|(_, group)| record.is_meant_by(*group))
            {
                self.gather_inline(details, &mut record);
                description = text;
            }
            record.imply(Key::Description, description);
        }
        let stated = record.code(Key::Criteria).filter(|_| opens_with_key);
        let description = stated.or(record.text(Key::Description)).or(record.text(Key::Validation));
        Check {
            phase: self.phase(&record, listed_phase),
            description: description.unwrap_or_else(|| entry.line.text()),
            span: record.get(Key::Validation).map_or(entry.line.span, |it| it.label),
            blocker: self.flag(&record, Key::Blocker),
            validation: record
                .code(Key::Validation)
                .or(record.code(Key::Criteria).filter(|_| !opens_with_key)),
            test: record.text(Key::Test),
            error_message: record.string(Key::ErrorMessage),
            rollback: self.is_set(&record, Key::Rollback),
            manual: self.is_set(&record, Key::ManualCheck),
            story: record.string(Key::Story),
        }
    }

    /// The list that a check stands in decides; then its `tipo`; and otherwise it follows the step.
    fn phase(&mut self, record: &Record, listed: Option<Phase>) -> Phase {
        let code =
            if listed.is_some() || !self.is_step { Code::NonstandardValue } else { Code::BadValue };
        let expected = (code, "`pre-condition`, `post-condition` or `acceptance`");
        let stated = self.parsed(record, Key::Type, expected, |word| phase_of(Key::of(word)?));
        if let (Some(listed), Some(stated)) = (listed, &stated)
            && listed != **stated
        {
            let message = format!("this {stated} is listed as a {listed}, and runs as one");
            self.report(
                Code::NonstandardValue,
                stated.span,
                message,
                "move it, or change its `tipo`",
            );
        }
        listed.or(stated.map(|stated| *stated)).unwrap_or(Phase::Post)
    }
}

fn phase_of(key: Key) -> Option<Phase> {
    match key {
        Key::PreConditions => Some(Phase::Pre),
        Key::PostConditions => Some(Phase::Post),
        Key::Acceptance => Some(Phase::Acceptance),
        _ => None,
    }
}
