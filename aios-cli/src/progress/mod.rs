//! Progress on stderr: the same lines everywhere, with bars below them on a terminal.

mod bars;

use std::sync::atomic::{AtomicUsize, Ordering};

use aios_run::{Observer, Record, Report, StepStatus};

use crate::summary::{name_width, padded_name, step_lines};
use crate::terminal::{self, Stream, indented};
use crate::words;
use bars::Bars;

pub struct Progress {
    bars: Option<Bars>,
    name_width: AtomicUsize,
}

impl Progress {
    pub fn new() -> Progress {
        // Traces are written straight to stderr, where bars would overwrite them.
        let wants_bars = console::Term::stderr().is_term()
            && std::env::var_os("TERM").is_some_and(|term| term != "dumb")
            && !tracing::enabled!(tracing::Level::DEBUG);
        Progress { bars: wants_bars.then(Bars::start), name_width: AtomicUsize::new(0) }
    }

    pub fn finish(&self) {
        self.bars.iter().for_each(Bars::finish);
    }

    fn say(&self, lines: &str) {
        match &self.bars {
            Some(bars) => bars.print(lines),
            None => terminal::tell(lines),
        }
    }

    fn lines(&self, record: &Record, report: &Report) -> Option<String> {
        let (stream, width) = (Stream::Stderr, self.name_width.load(Ordering::Relaxed));
        Some(match record {
            Record::Opened(opening) => {
                self.name_width.store(name_width(report), Ordering::Relaxed);
                let verb =
                    if report.started_at == Some(opening.at) { "Running" } else { "Resuming" };
                let workflow = opening.workflow.display().to_string();
                let steps = words::count(report.steps.len(), "step");
                let what = if workflow.is_empty() { steps } else { format!("{workflow}, {steps}") };
                format!("{} {what}, as {}\n", stream.style().bold().apply_to(verb), opening.run_id)
            }
            Record::Started { step, .. } if self.bars.is_none() => {
                format!("▸ {}  started\n", padded_name(&report[*step], width))
            }
            Record::TryFailed { step, error, retry_in_ms: Some(wait), .. } => {
                let (step, yellow) = (&report[*step], stream.style().yellow());
                let news = format!(
                    "try {} failed; trying again in {}",
                    step.attempts,
                    words::duration(*wait)
                );
                let line = format!(
                    "{} {}  {}\n",
                    yellow.apply_to("↻"),
                    padded_name(step, width),
                    yellow.apply_to(news)
                );
                line + &indented("    ", error)
            }
            // One failure can cancel thousands of steps, and the summary counts them.
            Record::Settled(it)
                if it.status == StepStatus::Cancelled && report[it.step].attempts == 0 =>
            {
                return None;
            }
            Record::Settled(settlement) => step_lines(&report[settlement.step], width, stream),
            _ => return None,
        })
    }
}

impl Observer for Progress {
    fn record(&self, record: &Record, report: &Report) {
        if let Some(lines) = self.lines(record, report) {
            self.say(&lines);
        }
        if let Some(bars) = &self.bars {
            bars.note(record, report, self.name_width.load(Ordering::Relaxed));
        }
    }

    fn log(&self, step_id: &str, lines: &str) {
        self.say(&indented(
            &Stream::Stderr.dim(format!("  {} │ ", terminal::plain(step_id))),
            lines,
        ));
    }

    fn warn(&self, message: &str) {
        self.say(&terminal::warning(message));
    }
}
