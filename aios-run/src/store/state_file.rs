//! The file of persisted values. It is a view of the journal, so it may lag a little.

use std::time::Duration;

use tokio::time::Instant;

use super::RunFolder;
use crate::error::{At, Error};
use crate::report::Report;

const INTERVAL: Duration = Duration::from_millis(50);

/// Writing a large state takes at most about one part in this many of the run's time.
const REST_FACTOR: u32 = 20;

#[derive(Default)]
pub(crate) struct StateFile {
    rest: Duration,
    /// When it should next be written, if it is out of date.
    due: Option<Instant>,
}

impl StateFile {
    pub fn note_change(&mut self) {
        self.due.get_or_insert_with(|| Instant::now() + INTERVAL.max(self.rest));
    }

    /// Completes when it should be written.
    pub async fn due(&self) {
        match self.due {
            Some(due) => tokio::time::sleep_until(due).await,
            None => std::future::pending().await,
        }
    }

    pub fn bring_up_to_date(&mut self, folder: &RunFolder, report: &Report) -> Result<(), Error> {
        if self.due.take().is_none() {
            return Ok(());
        }
        let started = Instant::now();
        let (state, path) = (report.state(), folder.state_path(&report.opening.state_file));
        if !state.is_empty() || path.exists() {
            super::write_atomically(&path, |file| super::write_json(file, &state)).at(&path)?;
        }
        self.rest = started.elapsed() * REST_FACTOR;
        Ok(())
    }
}
