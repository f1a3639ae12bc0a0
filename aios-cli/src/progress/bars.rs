//! The bars. A thread draws them at its own pace, so a quick run never waits for the terminal.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use aios_run::{Record, Report, StepStatus};
use aios_spec::StepId;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::summary::padded_name;
use crate::{terminal, words};

const FRAME: Duration = Duration::from_millis(80);
const MOST_BARS: usize = 12;

/// A script that floods the log is made to wait for the terminal, not kept in memory.
const MOST_PENDING_BYTES: usize = 1 << 20;

const TIMED: &str = "{spinner:.blue} {prefix}  {bar:20.blue/dim} {wide_msg}";
const UNTIMED: &str = "{spinner:.blue} {prefix}  {wide_msg}";
const TOTAL: &str = "  {bar:30.green/dim} {pos}/{len} {wide_msg:.dim}";

pub struct Bars {
    shared: Arc<(Mutex<Scene>, Condvar)>,
    display: MultiProgress,
    painter: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct Scene {
    lines: String,
    active: BTreeMap<StepId, Activity>,
    total: u64,
    settled: u64,
    cached: u64,
    retries: u64,
    expected_ms: Option<u64>,
    is_over: bool,
}

struct Activity {
    name: String,
    since: Instant,
    expected_ms: Option<u64>,
    note: String,
}

impl Bars {
    pub fn start() -> Bars {
        let shared = Arc::<(Mutex<Scene>, Condvar)>::default();
        let display = MultiProgress::with_draw_target(ProgressDrawTarget::stderr());
        let (watched, canvas) = (shared.clone(), display.clone());
        let painter = std::thread::spawn(move || paint(&watched, &canvas));
        Bars { shared, display, painter: Mutex::new(Some(painter)) }
    }

    fn scene(&self) -> MutexGuard<'_, Scene> {
        self.shared.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn print(&self, lines: &str) {
        let mut scene = self.scene();
        scene.lines += lines;
        if scene.lines.len() > MOST_PENDING_BYTES {
            scene.flush(&self.display);
        }
    }

    /// While they are hidden, nothing of theirs reaches the terminal.
    pub fn show(&self, is_shown: bool) {
        let mut scene = self.scene();
        scene.flush(&self.display);
        let _ = self.display.clear();
        self.display.set_draw_target(if is_shown {
            ProgressDrawTarget::stderr()
        } else {
            ProgressDrawTarget::hidden()
        });
    }

    pub fn note(&self, record: &Record, report: &Report, width: usize) {
        let mut scene = self.scene();
        match record {
            Record::Opened(_) | Record::Reset { .. } => {
                scene.total = report.own().len() as u64;
                scene.settled =
                    report.own().iter().filter(|step| step.status.is_finished()).count() as u64;
                scene.expected_ms = report.opening.estimate.duration_ms;
            }
            Record::Entered { first, steps, .. } => {
                let entered = (first.0..).take(steps.len()).map(|id| report[StepId(id)].status);
                scene.total += steps.len() as u64;
                scene.settled += entered.filter(|it| it.is_finished()).count() as u64;
            }
            Record::Started { step: id, attempt, .. } => {
                let step = &report[*id];
                let note = if *attempt > 1 {
                    format!(", try {attempt} of {}", step.info.max_attempts.max(*attempt))
                } else {
                    String::new()
                };
                let activity = Activity {
                    name: padded_name(step, width),
                    since: Instant::now(),
                    expected_ms: step.info.expected_ms,
                    note,
                };
                scene.active.insert(*id, activity);
            }
            Record::TryFailed { step, retry_in_ms: Some(wait), .. } => {
                scene.retries += 1;
                if let Some(activity) = scene.active.get_mut(step) {
                    (activity.since, activity.expected_ms) = (Instant::now(), Some(*wait));
                    activity.note = ", waiting to try again".into();
                }
            }
            Record::Asked { step, .. } => drop(scene.active.remove(step)),
            Record::Settled(settlement) => {
                scene.active.remove(&settlement.step);
                scene.settled += 1;
                scene.cached += u64::from(settlement.status == StepStatus::Cached);
            }
            _ => {}
        }
    }

    pub fn finish(&self) {
        self.scene().is_over = true;
        self.shared.1.notify_one();
        if let Some(painter) = self.painter.lock().unwrap_or_else(PoisonError::into_inner).take() {
            let _ = painter.join();
        }
    }
}

impl Scene {
    fn flush(&mut self, display: &MultiProgress) {
        if !self.lines.is_empty() {
            display.suspend(|| terminal::tell(&std::mem::take(&mut self.lines)));
        }
    }
}

fn paint((scene, ended): &(Mutex<Scene>, Condvar), display: &MultiProgress) {
    let started = Instant::now();
    let total = display.add(ProgressBar::no_length().with_style(style(TOTAL)));
    let mut rows: Vec<ProgressBar> = Vec::new();
    loop {
        let scene = scene.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = ended.wait_timeout_while(scene, FRAME, |scene| !scene.is_over);
        let (mut scene, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let shown = if scene.is_over { 0 } else { scene.active.len().min(MOST_BARS) };
        for row in rows.drain(shown.min(rows.len())..) {
            row.finish_and_clear();
            display.remove(&row);
        }
        if scene.is_over {
            total.finish_and_clear();
            return scene.flush(display);
        }
        rows.resize_with(shown, || display.insert_before(&total, ProgressBar::no_length()));
        rows.iter().zip(scene.active.values()).for_each(|(row, activity)| paint_row(row, activity));

        let counts = [(scene.cached, "cached"), (scene.retries, "retried")];
        let counts: String = counts
            .iter()
            .filter(|(n, _)| *n > 0)
            .map(|(n, what)| format!(", {n} {what}"))
            .collect();
        total.update(|bar| {
            bar.set_len(scene.total);
            bar.set_pos(scene.settled);
        });
        total.set_message(format!("steps, {}{counts}", elapsed(started, scene.expected_ms)));
        scene.flush(display);
    }
}

fn paint_row(row: &ProgressBar, activity: &Activity) {
    row.set_style(style(if activity.expected_ms.is_some() { TIMED } else { UNTIMED }));
    row.set_prefix(activity.name.clone());
    row.set_message(elapsed(activity.since, activity.expected_ms) + &activity.note);
    row.update(|bar| {
        bar.set_len(activity.expected_ms.unwrap_or(0));
        bar.set_pos(activity.since.elapsed().as_millis() as u64);
    });
}

fn elapsed(since: Instant, expected_ms: Option<u64>) -> String {
    let so_far = words::duration(since.elapsed().as_millis() as u64);
    expected_ms
        .map_or(so_far.clone(), |expected| format!("{so_far} of {}", words::duration(expected)))
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template)
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .progress_chars("━╸─")
}
