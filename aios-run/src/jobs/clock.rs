//! The time that counts against a try's timeout.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use aios_plugin_api::Turn;
use tokio::time::Instant;

/// While the clock stands, it is looked at no more often than this.
const SHORTEST_LOOK: Duration = Duration::from_millis(10);

pub(super) struct Clock(Mutex<Reading>);

struct Reading {
    earlier: Duration,
    running_since: Option<Instant>,
}

struct Pause(Arc<Clock>);

impl Clock {
    pub fn start() -> Arc<Clock> {
        Arc::new(Clock(Mutex::new(Reading {
            earlier: Duration::ZERO,
            running_since: Some(Instant::now()),
        })))
    }

    /// Until what it gives is dropped.
    pub fn pause(self: &Arc<Clock>) -> Turn {
        let earlier = self.elapsed();
        *self.reading() = Reading { earlier, running_since: None };
        Box::new(Pause(self.clone()))
    }

    pub async fn reaches(&self, limit: Duration) {
        while let Some(left) = limit.checked_sub(self.elapsed()) {
            tokio::time::sleep(left.max(SHORTEST_LOOK)).await;
        }
    }

    fn elapsed(&self) -> Duration {
        let reading = self.reading();
        reading.earlier + reading.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn reading(&self) -> MutexGuard<'_, Reading> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        self.0.reading().running_since = Some(Instant::now());
    }
}
