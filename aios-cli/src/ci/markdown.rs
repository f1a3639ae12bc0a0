//! A run as Markdown, for a job's summary.

use aios_run::{CheckOutcome, Report, StepReport};

use crate::{terminal, words};

const LONGEST_NOTE: usize = 500;

/// GitHub refuses a summary of over 1 MiB.
const MOST_ROWS: usize = 1000;

pub fn summary(run: &Report) -> String {
    let title =
        format!("### {}: {}\n\n", text(&run.opening.workflow.display().to_string()), run.status);
    let facts = format!(
        "Run `{}` took {} and cost {}.",
        run.opening.run_id,
        words::duration(run.duration_ms),
        text(&words::spent(run.cost()))
    );
    let error = run.error.as_ref().map(|error| format!(" {}.", text(error))).unwrap_or_default();
    let rows: String = run
        .outline()
        .all()
        .filter(|it| it.parent.is_none() || !it.status.is_finished())
        .take(MOST_ROWS)
        .map(row)
        .collect();
    format!(
        "{title}{facts}{error}\n\n| Step | Status | Time | Cost | Checks passed | Notes |\n|---|---|--:|--:|--:|---|\n{rows}\n"
    )
}

fn row(step: &StepReport) -> String {
    let passed = step.checks.iter().filter(|check| check.result == CheckOutcome::Passed).count();
    let unmet = step
        .checks
        .iter()
        .filter(|check| check.result == CheckOutcome::Failed && step.error.is_none());
    let notes: Vec<_> = step
        .error
        .iter()
        .chain(&step.reason)
        .cloned()
        .chain(unmet.map(ToString::to_string))
        .collect();
    let notes = notes.join("\n");
    let cells = [
        words::step(&step.info.id, &step.info.task),
        step.status.to_string(),
        words::duration(step.duration_ms),
        words::spent(step.cost),
        if step.checks.is_empty() {
            String::new()
        } else {
            format!("{passed} of {}", step.checks.len())
        },
        console::truncate_str(&notes, LONGEST_NOTE, "…").into_owned(),
    ];
    format!("| {} |\n", cells.map(|cell| text(&cell)).join(" | "))
}

/// It makes no markup, link or mention, and stays in its cell.
fn text(words: &str) -> String {
    let escape = |c: char| match c {
        '\n' => "<br>".to_owned(),
        _ if "\\`*_[]<>|&~$@#!".contains(c) => format!("\\{c}"),
        _ => c.to_string(),
    };
    terminal::plain(words).chars().map(escape).collect()
}
