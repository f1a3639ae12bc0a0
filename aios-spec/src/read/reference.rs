//! Where values come from and go to.

use super::record::Record;
use crate::model::{Destination, Origin, StepRef};
use crate::source::Spanned;
use crate::syntax::{Key, Scalar, fold};

/// The references under `key`, also where they are joined by words: `Step 1 and Step 2`.
pub fn list<'t>(record: &Record<'_, 't>, key: Key) -> impl Iterator<Item = Scalar<'t>> {
    record.list(key).into_iter().flat_map(each_step)
}

fn each_step(written: Scalar) -> Vec<Scalar> {
    let is_step = |word: &&str| word.eq_ignore_ascii_case("step");
    let outside_remark = written.raw.split_whitespace().scan(0, |open, word| {
        let before = std::mem::replace(open, *open + written.part(word).open_brackets());
        Some((before == 0).then_some(word))
    });
    let starts: Vec<_> =
        outside_remark.flatten().filter(is_step).map(|word| written.offset_of(word)).collect();
    if starts.len() < 2 || starts[0] > 0 {
        return vec![written];
    }
    let ends = starts.iter().copied().skip(1).chain([written.raw.len()]);
    starts
        .iter()
        .zip(ends)
        .map(|(start, end)| written.part(written.raw[*start..end].trim_end()))
        .collect()
}

pub fn origin(written: Scalar) -> Spanned<Origin> {
    let (head, remark) = halves(written);
    let value = match fold(head.raw).as_str() {
        "userinput" | "user" | "input" | "usuario" => Origin::UserInput,
        "config" | "configuration" => Origin::Config,
        "state" => Origin::State(file_name(remark)),
        // An input has one source, so `Step 1 or Step 2` must not pass for the first.
        _ if each_step(written).len() > 1 => Origin::Step(StepRef::Words(written.text().value)),
        _ => Origin::Step(step(written).value),
    };
    Spanned { value, span: written.span }
}

pub fn destination(written: Scalar) -> Spanned<Destination> {
    let (head, remark) = halves(written);
    let value = match (fold(head.raw).as_str(), remark) {
        ("output" | "console" | "return" | "returnvalue" | "user" | "stdout", _) => {
            Destination::Output
        }
        ("memory", _) => Destination::Memory,
        ("state", _) => Destination::State(file_name(remark)),
        ("file", Some(name)) => Destination::File(name.text().value),
        _ => Destination::Step(step(written).value),
    };
    Spanned { value, span: written.span }
}

pub fn step(written: Scalar) -> Spanned<StepRef> {
    let (head, remark) = halves(written);
    let text = head.text().value;
    let mut words = text.split_whitespace();
    let first = words.next().unwrap_or_default();
    let by_id =
        |id: &str| StepRef::Id { id: id.to_owned(), remark: remark.map(|it| it.text().value) };
    let is_numbered = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    let glued_id = first.get(..4).filter(|it| it.eq_ignore_ascii_case("step")).map(|_| &first[4..]);

    let value = match (glued_id, words.next()) {
        (Some(""), Some(id)) => by_id(id.trim_end_matches(':')),
        (Some(id), None) if is_numbered(id) => by_id(id),
        _ if first.ends_with("()") => StepRef::Task(first.trim_end_matches("()").to_owned()),
        _ if first.ends_with(".md") => StepRef::File(first.to_owned()),
        (_, None) if is_numbered(first) => by_id(first),
        _ => StepRef::Words(text.clone()),
    };
    Spanned { value, span: written.span }
}

/// `head (remark)`. The empty brackets of `task()` stay with the head.
fn halves(written: Scalar) -> (Scalar, Option<Scalar>) {
    let written = written.unquoted();
    match written.split_last_group() {
        Some((head, remark)) if !remark.is_empty() => (head, Some(remark)),
        _ => (written, None),
    }
}

/// A remark names a file only if it looks like one.
fn file_name(remark: Option<Scalar>) -> Option<String> {
    remark
        .map(|remark| remark.text().value)
        .filter(|name| name.contains('.') && !name.contains(' '))
}
