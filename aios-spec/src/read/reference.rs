//! Where values come from and go to.

use super::record::{Record, inline_list};
use crate::model::{Destination, Origin, StepRef};
use crate::source::Spanned;
use crate::syntax::{Key, Scalar, fold};

/// The references under `key`, also where they are joined by words: `Step 1 and Step 2`.
pub fn list<'t>(record: &Record<'_, 't>, key: Key) -> impl Iterator<Item = Scalar<'t>> {
    record.list(key).into_iter().filter(|it| !halves(*it).0.is_nothing()).flat_map(each_step)
}

/// Of a map such as `{tasks: [...], templates: [...]}`, only the tasks are steps.
pub fn dependencies<'t>(record: &Record<'_, 't>) -> impl Iterator<Item = Scalar<'t>> {
    let groups = record.get(Key::Dependencies).map(|it| it.below).filter(|below| {
        !below.is_empty() && below.iter().all(|it| !it.is_bullet && it.label.is_some())
    });
    let tasks = groups
        .into_iter()
        .flatten()
        .filter(|group| group.label.is_some_and(|label| label.text.raw == "tasks"));
    let tasks = tasks.flat_map(|it| {
        inline_list(it.value).into_iter().chain(it.children.iter().map(|task| task.value))
    });
    let listed: Vec<_> =
        if groups.is_some() { tasks.collect() } else { list(record, Key::Dependencies).collect() };
    listed.into_iter()
}

/// Whether it is surely a place, and no remark.
pub fn is_plain(written: Scalar) -> bool {
    let is_a_step = matches!(step(written).value, StepRef::Task(_) | StepRef::File(_))
        || written.raw.starts_with("Step ");
    is_a_step || ["userinput", "config", "state", "output"].contains(&fold(written.raw).as_str())
}

/// Its first word, if it is prose such as `User Selection`.
fn opening_word(head: Scalar) -> String {
    head.raw
        .split_once(' ')
        .filter(|_| !head.raw.contains("()"))
        .map(|(first, _)| fold(first))
        .unwrap_or_default()
}

fn each_step(written: Scalar) -> Vec<Scalar> {
    let is_step = |word: &&str| word.eq_ignore_ascii_case("step");
    let outside_remark = written.raw.split_whitespace().scan(0, |open, word| {
        let before = std::mem::replace(open, *open + written.part(word).open_brackets());
        Some((before == 0).then_some(word))
    });
    let words: Vec<_> = outside_remark.flatten().collect();
    let calls = words
        .iter()
        .map(|word| word.trim_matches([',', '"', '\'']))
        .filter(|word| word.len() > 2 && word.ends_with("()"));
    if calls.clone().count() > 1 {
        return calls.map(|call| written.part(call)).collect();
    }
    let starts: Vec<_> =
        words.into_iter().filter(is_step).map(|word| written.offset_of(word)).collect();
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
        _ if ["user", "usuario"].contains(&opening_word(head).as_str()) => Origin::UserInput,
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
        ("file", Some(name)) if !name.raw.contains(['*', '{']) && !name.raw.ends_with('/') => {
            Destination::File(name.text().value)
        }
        ("file", Some(_)) => Destination::Step(StepRef::Words(written.text().value)),
        _ if ["console", "user", "usuario"].contains(&opening_word(head).as_str()) => {
            Destination::Output
        }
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
        _ if is_a_task_file(first) && !remark.is_some_and(|it| it.raw.starts_with("template")) => {
            StepRef::File(first.to_owned())
        }
        (_, None) if is_numbered(first) => by_id(first),
        _ if remark.is_some_and(|it| it.raw.contains("()")) => StepRef::Words(written.text().value),
        _ => StepRef::Words(text.clone()),
    };
    Spanned { value, span: written.span }
}

/// `docs/brief.md` and `{name}.md` are data.
fn is_a_task_file(path: &str) -> bool {
    path.ends_with(".md")
        && !path.contains(['{', '*'])
        && path.rsplit('/').nth(1).is_none_or(|folder| ["tasks", "."].contains(&folder))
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
