//! A run in words: a line for each step, and the closing summary.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use aios_run::{CheckOutcome, Report, RunFolder, RunStatus, StepReport, StepStatus, Store};
use aios_spec::model::Phase;
use console::Color;
use serde_json::Value;

use crate::terminal::{Stream, indented};
use crate::words;

/// Names longer than this push their line to the right, not every line.
const WIDEST_NAME: usize = 40;

pub fn name_width(report: &Report) -> usize {
    let widths = report
        .steps
        .iter()
        .map(|it| console::measure_text_width(&words::step(&it.info.id, &it.info.task)));
    widths.max().unwrap_or(0).min(WIDEST_NAME)
}

pub fn padded_name(step: &StepReport, width: usize) -> String {
    let name = words::step(&step.info.id, &step.info.task);
    console::pad_str(&name, width, console::Alignment::Left, None).into_owned()
}

/// The step's status, and below it whatever went wrong.
pub fn step_lines(step: &StepReport, width: usize, stream: Stream) -> String {
    let (mark, colour) = match step.status {
        StepStatus::Succeeded => ("✓", Color::Green),
        StepStatus::Cached => ("✓", Color::Cyan),
        StepStatus::Fallback => ("!", Color::Yellow),
        StepStatus::Failed => ("✗", Color::Red),
        StepStatus::Blocked | StepStatus::Cancelled | StepStatus::Interrupted => {
            ("-", Color::Yellow)
        }
        StepStatus::Skipped | StepStatus::Pending => ("-", Color::Blue),
        StepStatus::Running => ("▸", Color::Blue),
    };
    let has_run =
        step.attempts > 0 && step.status <= StepStatus::Failed && step.status != StepStatus::Cached;
    let expected = step.info.expected_ms.map(|ms| format!(" (expected {})", words::duration(ms)));
    let details = [
        has_run.then(|| words::duration(step.duration_ms) + &expected.unwrap_or_default()),
        (step.attempts > 1).then(|| format!("{} tries", step.attempts)),
        (step.cost_usd != Some(0.0)).then(|| format!("cost {}", words::cost(step.cost_usd))),
        step.cache_miss.as_ref().map(|why| format!("ran because {why}")),
        step.reason.clone(),
    ];
    let details = details.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let paint = |text: String| stream.style().fg(colour).apply_to(text);
    let status = format!("{:1$}", step.status.to_string(), if details.is_empty() { 0 } else { 12 });
    let line = format!(
        "{} {}  {}{}\n",
        paint(mark.into()),
        padded_name(step, width),
        paint(status),
        stream.dim(details)
    );
    line + &indented("    ", step.error.as_deref().unwrap_or_default())
}

/// A lone string stands as it is, to be piped on. Anything else is `name: value`.
pub fn results(report: &Report) -> Option<String> {
    let results = report.results();
    let lines = results.iter().map(|(name, result)| match result.value.as_deref() {
        None => format!("{name}: (not kept)\n"),
        Some(Value::String(text)) if results.len() == 1 => {
            format!("{}\n", text.strip_suffix('\n').unwrap_or(text))
        }
        Some(Value::String(text)) if text.contains('\n') => {
            format!("{name}:\n{}", indented("  ", text))
        }
        Some(Value::String(text)) => format!("{name}: {text}\n"),
        Some(value) => format!("{name}: {value:#}\n"),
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
        let _ = writeln!(
            text,
            "  {} {}",
            stream.dim(format!("{label:<9}")),
            crate::terminal::plain(&value)
        );
    }
    text
}

fn facts(report: &Report, folder: &RunFolder, root: &Path) -> Vec<(&'static str, String)> {
    let estimate = &report.opening.estimate;
    let against = |actual: String, estimated: Option<String>| match estimated {
        Some(estimated) => format!("{actual} (estimated {estimated})"),
        None => actual,
    };
    let mut facts = vec![("steps", tally(report.steps.iter().map(|step| step.status)))];
    let checks =
        || report.steps.iter().flat_map(|step| step.checks.iter().map(move |check| (step, check)));
    if checks().next().is_some() {
        facts.push(("checks", tally(checks().map(|(_, check)| check.result))));
    }
    if report.status.has_ended() {
        facts.push((
            "time",
            against(words::duration(report.duration_ms), estimate.duration_ms.map(words::duration)),
        ));
    }
    facts.push((
        "cost",
        against(words::cost(report.cost_usd()), estimate.cost_usd.map(|it| words::cost(Some(it)))),
    ));

    for (step, check) in checks() {
        let name = words::step(&step.info.id, &step.info.task);
        match check.result {
            CheckOutcome::Failed if !check.blocking => {
                facts.push(("not met", format!("{name}: {check}")))
            }
            CheckOutcome::Unchecked if check.blocking || check.phase == Phase::Acceptance => {
                facts.push(("to check", format!("{name}: {}", check.description)));
            }
            _ => {}
        }
    }
    facts.extend(folder.written_outputs(report).map(|path| ("files", words::path(&path))));
    facts.extend(folder.written_state(report).map(|path| ("state", words::path(&path))));
    if !matches!(report.status, RunStatus::Succeeded | RunStatus::Running) {
        facts.push((
            "carry on",
            format!("aios resume {}{}", report.opening.run_id, project_flag(root)),
        ));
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
fn project_flag(root: &Path) -> String {
    // Not the current folder, which `-C` may have changed.
    let shell = std::env::var_os("PWD").and_then(|folder| Path::new(&folder).canonicalize().ok());
    if shell.as_ref().is_some_and(|shell| Store::nearest(shell).root() == root) {
        return String::new();
    }
    let path =
        shell.and_then(|shell| root.strip_prefix(shell).ok()).unwrap_or(root).to_string_lossy();
    format!(" -C {}", shlex::try_quote(&path).unwrap_or_default())
}
