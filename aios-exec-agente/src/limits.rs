//! How many calls a provider gets at once, and how often. All steps share these.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use aios_plugin_api::{Failure, Turn};
use aios_spec::config::{self, Api};
use tokio::sync::Semaphore;
use tokio::time::Instant;

const USUAL_CONCURRENCY: usize = 16;

/// One machine answers in turn, and a call in its queue would only use up its timeout.
const OLLAMA_CONCURRENCY: usize = 2;

pub struct Limits {
    turns: Arc<Semaphore>,
    spacing: Duration,
    next_call: Mutex<Instant>,
    /// Its holder is the next to call, so the others sleep undisturbed.
    line: tokio::sync::Mutex<()>,
}

impl Limits {
    pub fn new(settings: &config::Provider, api: Api, jobs: Option<usize>) -> Limits {
        let usual = if api == Api::Ollama { OLLAMA_CONCURRENCY } else { USUAL_CONCURRENCY };
        let turns =
            settings.concurrency.map_or(usual.max(jobs.unwrap_or(0)), |it| it.get() as usize);
        let spacing = settings.requests_per_minute.map(|rate| Duration::from_secs(60) / rate.get());
        Limits {
            turns: Arc::new(Semaphore::new(turns.min(Semaphore::MAX_PERMITS))),
            spacing: spacing.unwrap_or_default(),
            next_call: Mutex::new(Instant::now()),
            line: tokio::sync::Mutex::default(),
        }
    }

    /// A turn lasts for a whole try.
    pub async fn turn(&self) -> Turn {
        Box::new(self.turns.clone().acquire_owned().await)
    }

    /// Waits until the next call is due. One that `may_call` refuses neither waits nor counts.
    pub async fn pace(&self, may_call: impl Fn() -> Result<(), Failure>) -> Result<(), Failure> {
        let _first_in_line = self.line.lock().await;
        may_call()?;
        while let Some(time) = self.wait_left() {
            tokio::time::sleep(time).await;
            may_call()?;
        }
        *self.next_call() = Instant::now() + self.spacing;
        Ok(())
    }

    /// What a provider asks of one step, it means for all.
    pub fn hold_off(&self, time: Duration) {
        let mut next_call = self.next_call();
        *next_call = (Instant::now() + time).max(*next_call);
    }

    fn wait_left(&self) -> Option<Duration> {
        Some(self.next_call().saturating_duration_since(Instant::now())).filter(|it| !it.is_zero())
    }

    fn next_call(&self) -> MutexGuard<'_, Instant> {
        self.next_call.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
