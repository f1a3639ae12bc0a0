//! A report that keeps up with its run, by reading only the records that are new.

use std::time::SystemTime;

use super::RunFolder;
use super::journal::Journal;
use crate::error::Error;
use crate::report::Report;

pub struct Follower {
    folder: RunFolder,
    report: Report,

    /// When the journal was last written, if it was read while no process had it.
    at_rest: Option<SystemTime>,
}

impl Follower {
    pub fn of(folder: RunFolder) -> Follower {
        Follower { folder, report: Report::default(), at_rest: None }
    }

    pub fn latest(&mut self) -> Result<&Report, Error> {
        let is_alive = self.folder.is_alive();
        let at_rest = self.folder.last_written().filter(|_| !is_alive);
        if at_rest.is_some() && at_rest == self.at_rest {
            return Ok(&self.report);
        }
        // Taken out, so that a failure leaves nothing half read.
        let Follower { mut report, at_rest: was_at_rest, .. } =
            std::mem::replace(self, Follower::of(self.folder.clone()));
        // A run's end drops values, and an interruption is no record.
        if at_rest.or(was_at_rest).is_some() {
            report = Report::default();
        }
        Journal::open(&self.folder.journal_path())?.replay_rest(&mut report)?;
        if !is_alive {
            report.note_absence();
        }
        (self.report, self.at_rest) = (report, at_rest);
        Ok(&self.report)
    }
}
