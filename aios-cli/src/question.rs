//! A question for a person, in words: what it is about, and what it asks.

use std::fmt::Write;

use aios_plugin_api::check_name;
use aios_run::Question;
use serde_json::Value;

use crate::terminal::{Stream, indented, plain};
use crate::words;

/// A value beyond this would scroll the question out of any terminal.
const LONGEST_SHOWN: usize = 16 * 1024;

pub fn describe(question: &Question, stream: Stream) -> String {
    let mut text = String::new();
    for (title, values) in [("Inputs", &question.inputs), ("Outputs", &question.outputs)] {
        if !values.is_empty() {
            let _ = writeln!(text, "  {}", stream.dim(title));
            text.extend(
                values.iter().map(|(name, value)| indented("    ", &shortened(name, value))),
            );
        }
    }
    if let Some(phase) = question.phase {
        let _ = writeln!(text, "  {}", stream.dim(format!("Does each {phase} hold?")));
    }
    for (at, criterion) in question.criteria.iter().enumerate() {
        let _ = writeln!(text, "    {}: {}", check_name(at), plain(criterion));
    }
    text.extend(question.note.iter().map(|note| indented("  ", note)));
    text.extend(question.deadline.map(|at| format!("  The deadline is {}\n", words::moment(at))));
    text
}

fn shortened(name: &str, value: &Value) -> String {
    let whole = words::value(name, value);
    match whole.floor_char_boundary(LONGEST_SHOWN) {
        end if end < whole.len() => {
            format!("{}… (`aios show --json` has all of it)", &whole[..end])
        }
        _ => whole,
    }
}
