//! Diagnostics as GitHub's workflow commands, which it shows on the lines that they concern.

use aios_spec::{Analysis, Diagnostic, Severity};

pub fn annotations(analysis: &Analysis, strict: bool) -> String {
    let annotation = |problem: &Diagnostic| {
        let place = analysis.sources.location(problem.span);
        let level = match problem.severity(strict) {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "notice",
        };
        let file = escaped(&place.file).replace(':', "%3A").replace(',', "%2C");
        let (title, message) = (problem.code.name(), escaped(&problem.in_full()));
        format!(
            "::{level} file={file},line={},col={},title={title}::{message}\n",
            place.line, place.column
        )
    };
    analysis.diagnostics.iter().map(annotation).collect()
}

/// A line break would start another command.
fn escaped(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}
