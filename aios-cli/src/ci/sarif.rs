//! Diagnostics as SARIF 2.1.0, for code scanning.

use aios_spec::{Analysis, Code, Diagnostic, Span};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::manual;

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn log(analysis: &Analysis, strict: bool) -> Value {
    let location = |span: Span| {
        let place = analysis.sources.location(span);
        let scheme = if place.file.starts_with('/') { "file://" } else { "" };
        let uri = format!("{scheme}{}", utf8_percent_encode(&place.file, NOT_IN_A_PATH));
        json!({ "artifactLocation": { "uri": uri }, "region": { "startLine": place.line, "startColumn": place.column } })
    };
    let result = |problem: &Diagnostic| {
        let related = problem.related.iter().enumerate().map(|(id, (span, label))| json!({ "id": id, "physicalLocation": location(*span), "message": message(label) }));
        json!({
            "ruleId": problem.code.name(),
            "level": problem.severity(strict),
            "message": message(&problem.in_full()),
            "locations": [{ "physicalLocation": location(problem.span) }],
            "relatedLocations": Value::from_iter(related),
        })
    };
    let rule = |code: &Code| {
        let (meaning, mend) = manual::entry(*code).unwrap_or_default();
        json!({
            "id": code.name(),
            "shortDescription": { "text": meaning },
            "help": { "text": mend },
            "defaultConfiguration": { "level": code.severity(strict) },
        })
    };
    let driver = json!({ "name": "aios", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(Code::ALL.iter().map(rule)) });
    let results = Value::from_iter(analysis.diagnostics.iter().map(result));
    json!({ "version": "2.1.0", "runs": [{ "tool": { "driver": driver }, "columnKind": "unicodeCodePoints", "results": results }] })
}

/// `[text](target)` would be a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace("](", "\\](") })
}
