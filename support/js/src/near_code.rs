//! Text that does not parse may be prose, or code with a slip in it. Taking the second for the
//! first would drop a gate, and no parser can tell them apart, so this goes by their looks.

use crate::compile::Form;

const CODE_MARKS: [&str; 9] =
    ["expect(", "===", "!==", "&&", "||", "require(", " in [", ") {", "```"];

const COMPARERS: [char; 7] = ['<', '>', '=', '!', '≥', '≤', '≠'];

pub(crate) fn looks_like_code(text: &str, form: Form, in_scope: &dyn Fn(&str) -> bool) -> bool {
    // Most prose has none, which is quicker to see than that it has no mark.
    let is_plain =
        |it: u8| it.is_ascii_alphanumeric() || matches!(it, b' ' | b','..=b'/' | b':' | b';');
    let has_symbols = !text.bytes().all(is_plain);
    text.contains("throw new")
        || text.starts_with("const ")
        || (form == Form::Value && text.starts_with(['{', '(']))
        || (has_symbols && CODE_MARKS.iter().any(|mark| text.contains(mark)))
        || (has_symbols && text.lines().any(|line| is_formula(line, in_scope)))
}

/// As `The file exists` does. No JavaScript can, so there is no need to parse it.
pub(crate) fn opens_as_a_sentence(text: &str) -> bool {
    let is_a_word =
        |word: &str| !word.is_empty() && word.bytes().all(|it| it.is_ascii_alphabetic());
    let mut words = text.split(' ');
    words.next().is_some_and(|first| is_a_word(first) && first.starts_with(char::is_uppercase))
        && words
            .next()
            .is_some_and(|second| is_a_word(second) && !["in", "instanceof"].contains(&second))
}

/// `count ≥ 1` and `>= 1 and count < 5` are; `score >= 7 for approval` goes on as a sentence.
fn is_formula(line: &str, in_scope: &dyn Fn(&str) -> bool) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let line = line.trim_start_matches(|c: char| !in_word(c) && !COMPARERS.contains(&c));
    let (path, rest) = line.split_at(line.find(|c| !in_word(c) && c != '.').unwrap_or(line.len()));
    let is_ours = match path.split('.').next() {
        Some("") => in_scope("value"),
        root => root.is_some_and(in_scope),
    };
    let is_plain_word = |word: &&str| {
        word.chars().all(char::is_alphabetic)
            && !in_scope(word)
            && !["and", "or", "not"].contains(word)
    };
    let calls_a_method = path.contains('.') && rest.starts_with('(');
    is_ours
        && (calls_a_method || rest.trim_start().starts_with(COMPARERS))
        && !Vec::from_iter(rest.split_whitespace())
            .windows(2)
            .any(|pair| pair.iter().all(is_plain_word))
}
