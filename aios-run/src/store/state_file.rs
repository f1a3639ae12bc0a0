//! The file of persisted values. It is a view of the journal, so it may lag a little.

use std::path::PathBuf;
use std::time::Duration;

use tokio::time::Instant;

use crate::error::{At, Error};
use crate::report::Report;

const INTERVAL: Duration = Duration::from_millis(50);

/// Writing a large state takes at most about one part in this many of the run's time.
const REST_FACTOR: u32 = 20;

pub(crate) struct StateFile {
    path: PathBuf,
    rest: Duration,
    /// When it should next be written, if it is out of date.
    due: Option<Instant>,
}

impl StateFile {
    pub fn at(path: PathBuf) -> StateFile {
        StateFile { path, rest: INTERVAL, due: None }
    }

    pub fn note_change(&mut self) {
        self.due.get_or_insert_with(|| Instant::now() + self.rest);
    }

    /// Completes when it should be written.
    pub async fn due(&self) {
        match self.due {
            Some(due) => tokio::time::sleep_until(due).await,
            None => std::future::pending().await,
        }
    }

    pub fn bring_up_to_date(&mut self, report: &Report) -> Result<(), Error> {
        if self.due.take().is_none() {
            return Ok(());
        }
        let started = Instant::now();
        let state = report.state();
        if !state.is_empty() || self.path.exists() {
            super::write_atomically(&self.path, |file| super::write_json(file, &state))
                .at(&self.path)?;
        }
        self.rest = INTERVAL.max(started.elapsed() * REST_FACTOR);
        Ok(())
    }
}
