//! Diagnostics for people. A kind that comes often is shown once in full, and then as a list.

use std::io::{self, Write};

use aios_spec::{Analysis, Diagnostic, Severity};
use indexmap::IndexMap;

use crate::terminal::plain;
use crate::words;

/// Up to this many of a kind are each shown in full.
const FEW: usize = 3;

/// Every error is listed, but only this many wordings of a lesser kind.
const WORDINGS_LISTED: usize = 8;
const PLACES_LISTED: usize = 3;

/// Errors come last, where a terminal shows them.
pub fn write(
    out: &mut dyn Write,
    analysis: &Analysis,
    strict: bool,
    shows_all: bool,
) -> io::Result<()> {
    let in_full =
        |problem: &Diagnostic| problem.render(&analysis.sources, strict, console::colors_enabled());
    let mut kinds = IndexMap::<_, Vec<_>>::new();
    for problem in &analysis.diagnostics {
        kinds
            .entry((problem.severity(strict) == Severity::Error, problem.code))
            .or_default()
            .push(problem);
    }
    if shows_all || kinds.values().all(|problems| problems.len() <= FEW) {
        return analysis
            .diagnostics
            .iter()
            .try_for_each(|problem| writeln!(out, "{}\n", in_full(problem)));
    }
    kinds.sort_by_key(|(is_an_error, _), _| *is_an_error);
    for ((is_an_error, code), problems) in kinds {
        let (shown, rest) =
            problems.split_at(if problems.len() <= FEW { problems.len() } else { 1 });
        shown.iter().try_for_each(|problem| writeln!(out, "{}\n", in_full(problem)))?;
        if !rest.is_empty() {
            writeln!(out, "  {} more of `{}`:", rest.len(), code.name())?;
            list(out, analysis, rest, if is_an_error { usize::MAX } else { WORDINGS_LISTED })?;
        }
    }
    writeln!(
        out,
        "`--all` shows each in full, and `aios explain CODE` says how to mend a kind or switch it off."
    )
}

fn list(
    out: &mut dyn Write,
    analysis: &Analysis,
    problems: &[&Diagnostic],
    limit: usize,
) -> io::Result<()> {
    let mut wordings = IndexMap::<_, Vec<_>>::new();
    problems
        .iter()
        .for_each(|problem| wordings.entry(&problem.message).or_default().push(problem.span));
    wordings.sort_by_key(|_, spans| std::cmp::Reverse(spans.len()));
    for (message, spans) in wordings.iter().take(limit) {
        let places = spans.iter().take(PLACES_LISTED).map(|span| analysis.sources.location(*span));
        let places: Vec<_> = places.map(|place| format!("{}:{}", place.file, place.line)).collect();
        let more = if spans.len() > places.len() {
            format!(" and {} more", spans.len() - places.len())
        } else {
            String::new()
        };
        writeln!(out, "    {}\n      at {}{more}", plain(message), plain(&places.join(", ")))?;
    }
    if wordings.len() > limit {
        writeln!(out, "    and {}", words::count(wordings.len() - limit, "other wording"))?;
    }
    writeln!(out)
}
