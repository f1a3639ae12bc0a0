//! How a run is watched.

use crate::record::Record;
use crate::report::Report;

/// Only reads. Whatever it is given has had its secrets masked.
pub trait Observer: Send + Sync {
    /// `report` already includes `record`.
    fn record(&self, record: &Record, report: &Report);
    /// The records so far are in the journal. The run may now wait, so nothing should be held back.
    fn committed(&self) {}
    /// One or more whole lines.
    fn log(&self, step_id: &str, lines: &str);
    /// Something went wrong that does not change the run's result.
    fn warn(&self, message: &str);
    /// Whether to stay for people's answers once nothing else is left to do.
    fn is_attended(&self) -> bool {
        false
    }
}
