//! Progress on stderr: the same lines everywhere, with bars below them on a terminal.

mod bars;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Mutex, MutexGuard, PoisonError};

use aios_run::{Observer, Record, Report, StepStatus};

use crate::form::Call;
use crate::summary::{name_width, padded_name, step_line};
use crate::terminal::{self, Stream, indented};
use crate::words;
use bars::Bars;

/// Beyond this, logs are left to their files while a form is open.
const MOST_HELD_BYTES: usize = 1 << 20;

pub struct Progress {
    bars: Option<Bars>,
    name_width: AtomicUsize,
    /// The lines that wait while a form has the terminal.
    held: Mutex<Option<String>>,
    /// The lines of records that are not in the journal yet. They go out together once they are.
    uncommitted: Mutex<String>,
    last_error: Mutex<String>,
    /// Where questions go, for as long as somebody is at the terminal.
    forms: Mutex<Option<Sender<Call>>>,
    /// `--wait`
    stays: bool,
    is_over: AtomicBool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Progress {
    pub fn new(forms: Option<Sender<Call>>, stays: bool) -> Progress {
        // Traces are written straight to stderr, where bars would overwrite them.
        let wants_bars = console::Term::stderr().is_term()
            && std::env::var_os("TERM").is_some_and(|term| term != "dumb")
            && !tracing::enabled!(tracing::Level::DEBUG);
        Progress {
            bars: wants_bars.then(Bars::start),
            name_width: AtomicUsize::new(0),
            held: Mutex::default(),
            uncommitted: Mutex::default(),
            last_error: Mutex::default(),
            forms: Mutex::new(forms),
            stays,
            is_over: AtomicBool::new(false),
        }
    }

    /// Gives the terminal to `form`. The run goes on, and what it has to say comes afterwards.
    pub fn aside<T>(&self, form: impl FnOnce() -> T) -> T {
        *lock(&self.held) = Some(String::new());
        self.bars.iter().for_each(|bars| bars.show(false));
        let result = form();
        terminal::tell(&lock(&self.held).take().unwrap_or_default());
        self.bars.iter().for_each(|bars| bars.show(true));
        result
    }

    pub fn leave_unattended(&self) {
        lock(&self.forms).take();
    }

    pub fn close_forms(&self) {
        self.is_over.store(true, Ordering::Relaxed);
        self.leave_unattended();
    }

    pub fn is_over(&self) -> bool {
        self.is_over.load(Ordering::Relaxed)
    }

    pub fn finish(&self) {
        self.committed();
        self.bars.iter().for_each(Bars::finish);
    }

    fn say(&self, more: &str) {
        let mut lines = lock(&self.uncommitted);
        *lines += more;
        match (&mut *lock(&self.held), &self.bars) {
            (Some(held), _) => *held += &lines,
            (None, Some(bars)) => bars.print(&lines),
            (None, None) => terminal::tell(&lines),
        }
        lines.clear();
    }

    /// One bad key fails many steps in the same words, which are said once.
    fn error_lines(&self, error: Option<&String>) -> String {
        let Some(error) = error else { return String::new() };
        let is_repeat = std::mem::replace(&mut *lock(&self.last_error), error.clone()) == *error;
        indented("    ", if is_repeat { "the same error as above" } else { error })
    }

    fn lines(&self, record: &Record, report: &Report) -> Option<String> {
        let (stream, width) = (Stream::Stderr, self.name_width.load(Ordering::Relaxed));
        Some(match record {
            Record::Opened(opening) => {
                self.name_width.store(name_width(report), Ordering::Relaxed);
                let verb =
                    if report.started_at == Some(opening.at) { "Running" } else { "Resuming" };
                let workflow = opening.workflow.display().to_string();
                let steps = words::count(report.own().len(), "step");
                let what = if workflow.is_empty() { steps } else { format!("{workflow}, {steps}") };
                format!("{} {what}, as {}\n", stream.style().bold().apply_to(verb), opening.run_id)
            }
            Record::Started { step, .. }
                if self.bars.is_none() && report[*step].parent.is_none() =>
            {
                format!("▸ {}  started\n", padded_name(&report[*step], width))
            }
            Record::TryFailed { step, error, retry_in_ms: Some(wait), .. } => {
                let (step, yellow) = (&report[*step], stream.style().yellow());
                let when = if *wait > 0 {
                    format!(" in {}", words::duration(*wait))
                } else {
                    String::new()
                };
                let news = format!("try {} failed; trying again{when}", step.attempts);
                let line = format!(
                    "{} {}  {}\n",
                    yellow.apply_to("↻"),
                    padded_name(step, width),
                    yellow.apply_to(news)
                );
                line + &self.error_lines(Some(error))
            }
            // One failure can cancel thousands of steps, and the summary counts them.
            Record::Settled(it)
                if it.status == StepStatus::Cancelled && report[it.step].attempts == 0 =>
            {
                return None;
            }
            // What it contains has said why.
            Record::Settled(it)
                if report[it.step].info.contains.is_some()
                    && report[it.step].parent.is_some()
                    && !matches!(it.status, StepStatus::Fallback | StepStatus::Skipped)
                    && it.error.as_ref().is_none_or(|it| it.starts_with("Step ")) =>
            {
                return None;
            }
            Record::Settled(it) => {
                step_line(&report[it.step], width, stream) + &self.error_lines(it.error.as_ref())
            }
            Record::Asked { step, .. } | Record::StillWaiting { step } => {
                let (step, yellow) = (&report[*step], stream.style().yellow());
                let command = step.open_question()?.command(&report.opening.run_id, &step.info.id);
                let line = format!(
                    "{} {}  {}\n",
                    yellow.apply_to("?"),
                    padded_name(step, width),
                    yellow.apply_to("waiting for a person")
                );
                line + &if lock(&self.forms).is_some() {
                    String::new()
                } else {
                    indented("    ", &command)
                }
            }
            _ => return None,
        })
    }
}

impl Observer for Progress {
    fn record(&self, record: &Record, report: &Report) {
        lock(&self.uncommitted).extend(self.lines(record, report));
        if let Some(bars) = &self.bars {
            bars.note(record, report, self.name_width.load(Ordering::Relaxed));
        }
        if let Record::Asked { step, .. } | Record::StillWaiting { step } = record
            && let Some((forms, question)) =
                lock(&self.forms).as_ref().zip(report[*step].open_question())
        {
            // Its line comes before its form.
            self.committed();
            // It fails only once the person has left.
            let _ = forms.send((
                report.opening.run_id.clone(),
                report[*step].info.id.clone(),
                question.clone(),
            ));
        }
    }

    fn committed(&self) {
        self.say("");
    }

    fn is_attended(&self) -> bool {
        self.stays || lock(&self.forms).is_some()
    }

    fn log(&self, step_id: &str, lines: &str) {
        if lock(&self.held).as_ref().is_some_and(|held| held.len() > MOST_HELD_BYTES) {
            return;
        }
        self.say(&indented(
            &Stream::Stderr.dim(format!("  {} │ ", terminal::plain(step_id))),
            lines,
        ));
    }

    fn warn(&self, message: &str) {
        self.say(&terminal::warning(message));
    }
}
