//! The manual's page of diagnostics, so that each is worded in one place.

use aios_spec::Code;

/// A link, as a package holds only what is in its own folder.
const PAGE: &str = include_str!("../diagnostics.md");

/// What a code means, and how to mend it.
pub fn entry(code: Code) -> Option<(&'static str, &'static str)> {
    let start = format!("| `{}` | ", code.name());
    PAGE.lines().find_map(|row| row.strip_prefix(&start)?.strip_suffix(" |")?.split_once(" | "))
}
