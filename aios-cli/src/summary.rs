//! A run in words: a line for each step, and the closing summary.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use aios_run::{
    Blank, CheckOutcome, Judge, Report, RunFolder, RunStatus, Signature, StepReport, StepStatus,
    Store,
};
use aios_spec::model::Phase;
use console::Color;
use serde_json::Value;

use crate::terminal::{Stream, indented, plain};
use crate::words;

/// Names longer than this push their line to the right, not every line.
const WIDEST_NAME: usize = 40;

/// Of questions, and of the checks inside steps. `aios show` has them all.
const MOST_LISTED: usize = 20;

pub fn name_width(report: &Report) -> usize {
    let widths = report
        .steps
        .iter()
        .map(|it| console::measure_text_width(&words::step(&it.info.id, &it.info.task)));
    widths.max().unwrap_or(0).min(WIDEST_NAME)
}

pub fn padded_name(step: &StepReport, width: usize) -> String {
    let name = words::step(&step.info.id, &step.info.task);
    let own_width = if name.is_ascii() { name.len() } else { console::measure_text_width(&name) };
    name + &" ".repeat(width.saturating_sub(own_width))
}

pub fn step_line(step: &StepReport, width: usize, stream: Stream) -> String {
    let (mark, colour) = match step.status {
        StepStatus::Succeeded => ("✓", Color::Green),
        StepStatus::Cached | StepStatus::Replayed => ("✓", Color::Cyan),
        StepStatus::Fallback => ("!", Color::Yellow),
        StepStatus::Failed => ("✗", Color::Red),
        StepStatus::Blocked | StepStatus::Cancelled | StepStatus::Interrupted => {
            ("-", Color::Yellow)
        }
        StepStatus::Skipped | StepStatus::Pending => ("-", Color::Blue),
        StepStatus::Waiting => ("?", Color::Yellow),
        StepStatus::Running => ("▸", Color::Blue),
    };
    let has_run =
        step.attempts > 0 && step.status <= StepStatus::Failed && step.status != StepStatus::Cached;
    let expected = step.info.expected_ms.map(|ms| format!(" (expected {})", words::duration(ms)));
    let details = [
        has_run.then(|| words::duration(step.duration_ms) + &expected.unwrap_or_default()),
        (step.attempts > 1).then(|| format!("{} tries", step.attempts)),
        step.model.clone(),
        (step.cost.usd() != Some(0.0)).then(|| format!("cost {}", words::spent(step.cost))),
        step.answers.last().map(|answer| format!("answered by {}", answer.by)),
        step.cache_miss.as_ref().map(|why| format!("ran because {why}")),
        step.reason.clone(),
    ];
    let details = details.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let paint = |text: String| stream.style().fg(colour).apply_to(text);
    let status = format!("{:1$}", step.status.to_string(), if details.is_empty() { 0 } else { 12 });
    format!(
        "{} {}  {}{}\n",
        paint(mark.into()),
        padded_name(step, width),
        paint(status),
        stream.dim(plain(&details))
    )
}

/// A lone string stands as it is, to be piped on. Anything else is `name: value`.
pub fn results(report: &Report) -> Option<String> {
    let results = report.results();
    let lines = results.iter().map(|(name, result)| match result.value.as_deref() {
        None => format!("{name}: (not kept)\n"),
        Some(Value::String(text)) if results.len() == 1 => {
            format!("{}\n", text.strip_suffix('\n').unwrap_or(text))
        }
        Some(value) => words::value(name, value),
    });
    (!results.is_empty()).then(|| lines.collect())
}

pub fn closing(report: &Report, folder: &RunFolder, root: &Path, stream: Stream) -> String {
    let colour = match report.status {
        RunStatus::Succeeded => Color::Green,
        RunStatus::Failed => Color::Red,
        _ => Color::Yellow,
    };
    let status = stream.style().fg(colour).bold().apply_to(report.status);
    let mut text = format!("Run {} {status}\n", report.opening.run_id);
    text += &indented("  ", report.error.as_deref().unwrap_or_default());
    for (label, value) in facts(report, folder, root) {
        let _ = writeln!(text, "  {} {}", stream.dim(format!("{label:<9}")), plain(&value));
    }
    text
}

fn facts(report: &Report, folder: &RunFolder, root: &Path) -> Vec<(&'static str, String)> {
    let estimate = &report.opening.estimate;
    let against = |actual: String, estimated: Option<String>| match estimated {
        Some(estimated) => format!("{actual} (estimated {estimated})"),
        None => actual,
    };
    let mut facts = vec![("steps", tally(report.own().iter().map(|step| step.status)))];
    let inside = report.nested().iter().filter(|step| step.info.contains.is_none());
    facts.extend(
        Some(("inside", tally(inside.map(|step| step.status))))
            .filter(|(_, tally)| !tally.is_empty()),
    );
    let checks =
        || report.steps.iter().flat_map(|step| step.checks.iter().map(move |check| (step, check)));
    if checks().next().is_some() {
        let judged =
            [(Judge::Model, "the model"), (Judge::Person, "a person")].map(|(judge, who)| {
                match checks().filter(|(_, check)| check.by == Some(judge)).count() {
                    0 => String::new(),
                    count => format!("; {count} judged by {who}"),
                }
            });
        facts.push(("checks", tally(checks().map(|(_, check)| check.result)) + &judged.concat()));
    }
    if report.status.has_ended() {
        facts.push((
            "time",
            against(words::duration(report.duration_ms), estimate.duration_ms.map(words::duration)),
        ));
    }
    facts.push((
        "cost",
        against(words::spent(report.cost()), estimate.cost_usd.map(|it| words::cost(Some(it)))),
    ));

    facts.extend(report.tokens().map(|tokens| ("tokens", words::tokens(tokens))));

    let (of_own_steps, inside) = (
        |(step, _): &(&StepReport, _)| step.parent.is_none(),
        checks().filter(|(step, it)| step.parent.is_some() && it.result != CheckOutcome::Passed),
    );
    for (step, check) in checks().filter(of_own_steps).chain(inside.take(MOST_LISTED)) {
        let name = words::step(&step.info.id, &step.info.task);
        match check.result {
            CheckOutcome::Failed if !check.blocking => {
                facts.push(("not met", format!("{name}: {check}")))
            }
            CheckOutcome::Unchecked if check.blocking && step.open_question().is_some() => {}
            CheckOutcome::Unchecked if check.blocking || check.phase == Phase::Acceptance => {
                facts.push(("to check", format!("{name}: {}", check.description)));
            }
            _ => {}
        }
    }
    facts.extend(folder.written_outputs(report).map(|path| ("files", words::path(&path))));
    facts.extend(folder.written_state(report).map(|path| ("state", words::path(&path))));
    facts.extend(questions(report, folder, root));
    if !matches!(report.status, RunStatus::Succeeded | RunStatus::Running) {
        facts.push((
            "carry on",
            format!("aios resume {}{}", report.opening.run_id, project_flag(root)),
        ));
    }
    facts
}

fn questions(report: &Report, folder: &RunFolder, root: &Path) -> Vec<(&'static str, String)> {
    let mut facts = Vec::new();
    for (step, question) in report.open_questions().take(MOST_LISTED) {
        let name = words::step(&step.info.id, &step.info.task);
        if let Some(Signature { by, at }) = folder.answerer(question) {
            facts.push(("answered", format!("{name}, by {by} at {}", words::moment(at))));
            continue;
        }
        if question.is_overdue() {
            facts.push(("overdue", format!("{name}: the time to answer has run out")));
            continue;
        }
        let until = question.deadline.map(|at| format!(", until {}", words::moment(at)));
        facts.push(("waiting", name + &until.unwrap_or_default()));
        facts.extend(
            question
                .note
                .iter()
                .flat_map(|note| note.lines())
                .map(|line| ("", format!("  {line}"))),
        );
        for (at, Blank { name, ty, required }) in question.blanks.iter().enumerate() {
            let criterion =
                question.criteria.get(at).map(|it| format!(": {it}")).unwrap_or_default();
            facts.push(("", format!("  {name} ({}){criterion}", words::wanted(ty, *required))));
        }
        facts.push(("answer", question.command(&folder.id, &step.info.id) + &project_flag(root)));
    }
    if !facts.is_empty() {
        facts.push(("details", format!("aios show {}{}", folder.id, project_flag(root))));
    }
    facts
}

/// `5 succeeded, 2 cached`
fn tally<T: Ord + std::fmt::Display>(items: impl Iterator<Item = T>) -> String {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_insert(0) += 1);
    counts.iter().map(|(item, count)| format!("{count} {item}")).collect::<Vec<_>>().join(", ")
}

/// What a command typed in the user's shell needs in order to find this project.
pub fn project_flag(root: &Path) -> String {
    // Not the current folder, which `-C` may have changed.
    let shell = std::env::var_os("PWD").and_then(|folder| Path::new(&folder).canonicalize().ok());
    if shell.as_ref().is_some_and(|shell| Store::nearest(shell).root() == root) {
        return String::new();
    }
    let path =
        shell.and_then(|shell| root.strip_prefix(shell).ok()).unwrap_or(root).to_string_lossy();
    format!(" -C {}", shlex::try_quote(&path).unwrap_or_default())
}
