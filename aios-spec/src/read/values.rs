//! Small values: truths, counts, versions and words from a fixed list.

use semver::VersionReq;

use super::Reader;
use super::record::Record;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::source::Spanned;
use crate::syntax::{Key, Scalar, fold};

pub(crate) fn truth(word: &str) -> Option<bool> {
    match fold(word).as_str() {
        "true" | "yes" | "sim" => Some(true),
        "false" | "no" | "nao" => Some(false),
        _ => None,
    }
}

/// The value without a trailing `(remark)`.
pub fn without_remark(value: Scalar) -> Scalar {
    let value = value.unquoted();
    value.split_last_group().map_or(value, |(head, _)| head)
}

pub fn lookup<T: Copy>(word: &str, choices: &[(&str, T)]) -> Option<T> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    found.map(|(_, choice)| *choice)
}

impl Reader<'_> {
    /// Reads a key's value with `parse`, or reports that it is not what is `expected`.
    pub(super) fn parsed<T>(
        &mut self,
        record: &Record,
        key: Key,
        (code, expected): (Code, &str),
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Option<Spanned<T>> {
        let written = record.value(key)?;
        let value = parse(without_remark(written).raw);
        if value.is_none() {
            let message = format!("cannot read `{}` as a value of `{}`", written.raw, key.name());
            self.report(code, written.span, message, format!("write {expected}"));
        }
        Some(Spanned { value: value?, span: written.span })
    }

    pub(super) fn flag(&mut self, record: &Record, key: Key) -> Option<Spanned<bool>> {
        self.parsed(record, key, (Code::BadValue, "`true` or `false`"), truth)
    }

    pub(super) fn is_set(&mut self, record: &Record, key: Key) -> bool {
        self.flag(record, key).is_some_and(|flag| *flag)
    }

    pub(super) fn requirement(&mut self, record: &Record) -> Option<Spanned<VersionReq>> {
        let is_prose = !self.is_step
            && !record.value(Key::Version)?.raw.contains(|c: char| c.is_ascii_digit());
        let expected = (
            if is_prose { Code::NonstandardValue } else { Code::BadValue },
            "a requirement such as `1.2.0`, `=1.2.0` or `>=1.2, <2`",
        );
        self.parsed(record, Key::Version, expected, |text| {
            if text.eq_ignore_ascii_case("latest") {
                Some(VersionReq::STAR)
            } else {
                text.trim_start_matches('v').parse().ok()
            }
        })
    }

    pub(super) fn choice<T: Copy>(
        &mut self,
        written: Scalar,
        (code, what): (Code, &str),
        choices: &[(&str, T)],
    ) -> Option<T> {
        let word = without_remark(written);
        let choice = lookup(word.raw, choices);
        if choice.is_none() {
            let names = choices.iter().map(|(name, _)| *name);
            let problem =
                Diagnostic::new(code, word.span, format!("unknown {what} `{}`", word.raw))
                    .help(format!("use one of {}", names.clone().collect::<Vec<_>>().join(", ")))
                    .slip(word.raw, closest(word.raw, names));
            self.diagnostics.push(problem);
        }
        choice
    }
}
