//! Where values come from and go to.

use crate::model::{Destination, Origin, StepRef};
use crate::source::Spanned;
use crate::syntax::{Scalar, fold};

pub fn origin(written: Scalar) -> Spanned<Origin> {
    let (head, remark) = halves(written);
    let value = match fold(head.raw).as_str() {
        "userinput" | "user" | "input" | "usuario" => Origin::UserInput,
        "config" | "configuration" => Origin::Config,
        "state" => Origin::State(file_name(remark)),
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
