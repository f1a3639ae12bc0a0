//! A run's records, in SQLite.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::types::Value as Column;
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use super::read_lock::ReadLock;
use super::syncer::Syncer;
use super::value_store::ValueStore;
use super::{Fallible, database};
use crate::error::{At, Error};
use crate::record::{Record, RunStatus};
use crate::report::Report;

/// Each format so far only adds records, fields and columns, so the earlier ones read as they stand.
const VERSION: u32 = 3;

/// Nothing is synced while the file is set up: an empty journal has nothing to lose. Pages are
/// small because each step commits one.
const SCHEMA: &str = "
    PRAGMA synchronous = OFF;
    PRAGMA page_size = 1024;
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = MEMORY;
    BEGIN;
    CREATE TABLE IF NOT EXISTS record (body TEXT NOT NULL, persisted_values, passing_values, checksum, passing_checksum);
    CREATE TABLE IF NOT EXISTS summary (body TEXT NOT NULL);
    PRAGMA user_version = 3;
    COMMIT;
    PRAGMA journal_mode = WAL;
";

const WRITING: &str = "PRAGMA secure_delete = FAST; PRAGMA wal_autocheckpoint = 4000;";

/// A commit reaches the system at once, which is enough for `kill -9`; the `Syncer` does the rest.
/// SQLite itself syncs only to keep safe what is on the disk already.
const SYNCED: &str = "PRAGMA synchronous = NORMAL";

/// Formats 1 and 2 have no checksums, and their rows are taken on trust.
const UPGRADE: &str = "
    BEGIN IMMEDIATE;
    ALTER TABLE record ADD checksum;
    ALTER TABLE record ADD passing_checksum;
    PRAGMA user_version = 3;
    COMMIT;
";

const DROP_PASSING_VALUES: &str =
    "UPDATE record SET passing_values = NULL, passing_checksum = 0 WHERE passing_values NOT NULL";

/// They keep apart the two kinds of value that a question shows.
const INPUT: &str = "input:";
const OUTPUT: &str = "output:";

/// What a list of runs shows, kept apart so that it can be read without the records.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub run_id: String,
    pub workflow: PathBuf,
    pub status: RunStatus,
    pub started_at: Timestamp,
    pub duration_ms: u64,
    pub steps: usize,
    /// As of the end of the last sitting.
    pub cost_usd: Option<f64>,
    /// The address of the server that runs it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub temporal: Option<String>,
}

pub(crate) struct Journal {
    path: PathBuf,
    connection: Connection,
    /// After the connection, as closing its file gives up the locks that SQLite has on that.
    syncer: Option<Syncer>,
    read_lock: ReadLock,
    /// This process made it.
    is_new: bool,
    /// And has committed no record yet.
    is_empty: bool,
    persisted: ValueStore,
    /// Values that are kept only until the run succeeds.
    passing: ValueStore,
}

impl Journal {
    pub fn create(path: &Path) -> Result<Journal, Error> {
        let mut journal = Journal::over(database::open(path, true).at(path)?, path);
        (journal.is_new, journal.is_empty) = (true, true);
        journal.explaining(journal.connection.execute_batch(SCHEMA)).map(|()| journal)
    }

    pub fn open(path: &Path) -> Result<Journal, Error> {
        let journal = Journal::over(database::open(path, false).at(path)?, path);
        journal.explaining(journal.connection.busy_timeout(Duration::from_secs(10)))?;
        match journal.explaining(journal.version())? {
            0..=VERSION => Ok(journal),
            newer => Err(format!(
                "it is in format {newer}, and this aios reads up to {VERSION}; upgrade aios"
            ))
            .at(path),
        }
    }

    fn over(connection: Connection, path: &Path) -> Journal {
        let [persisted, passing] =
            ["persisted", "passing"].map(|name| ValueStore::beside(path, name));
        Journal {
            path: path.into(),
            connection,
            syncer: None,
            read_lock: ReadLock::default(),
            is_new: false,
            is_empty: false,
            persisted,
            passing,
        }
    }

    fn explaining<T>(
        &self,
        result: Result<T, impl Into<Box<dyn std::error::Error>>>,
    ) -> Result<T, Error> {
        result.map_err(|error| database::explain(&self.connection, &*error.into())).at(&self.path)
    }

    /// 0 while it is being set up.
    fn version(&self) -> rusqlite::Result<u32> {
        self.connection.pragma_query_value(None, "user_version", |row| row.get(0))
    }

    /// `report` includes `record`. Nothing is visible or safe until [`Journal::commit`].
    pub fn append(&mut self, record: &Record, report: &Report) -> Result<(), Error> {
        let appended = self.try_append(record, report);
        self.explaining(appended)
    }

    fn try_append(&mut self, record: &Record, report: &Report) -> Fallible<()> {
        if self.syncer.is_none() {
            self.connection.execute_batch(WRITING)?;
            if !self.is_new {
                self.connection.execute_batch(SYNCED)?;
            }
            if self.version()? < VERSION {
                self.connection.execute_batch(UPGRADE)?;
            }
            self.syncer = Some(Syncer::start(&self.path)?);
        }
        let database = &self.connection;
        if database.is_autocommit() {
            database.prepare_cached("BEGIN IMMEDIATE")?.execute([])?;
        }
        let nothing = || (Column::Null, 0);
        let ((persisted, persisted_sum), (passing, passing_sum)) = match record {
            Record::Settled(settlement) => {
                // Nobody may be there to see the results of a run on Temporal as it ends.
                let keeps_results = report.opening.options.temporal.is_some();
                let values = |is_kept| {
                    let outputs = settlement.outputs.iter().filter(move |it| {
                        is_kept == (it.persisted || (it.is_result && keeps_results))
                    });
                    outputs.filter_map(|output| Some((&output.name, output.value.as_ref()?)))
                };
                (self.persisted.write(values(true))?, self.passing.write(values(false))?)
            }
            Record::Asked { question, .. } | Record::Held { question, .. } => {
                let inputs =
                    question.inputs.iter().map(|(name, it)| (format!("{INPUT}{name}"), it));
                let outputs =
                    question.outputs.iter().map(|(name, it)| (format!("{OUTPUT}{name}"), it));
                (nothing(), self.passing.write(inputs.chain(outputs))?)
            }
            _ => (nothing(), nothing()),
        };
        let body = serde_json::to_string(&record.without_values())?;
        let row = (&body, persisted, passing, checksum(&body, persisted_sum), passing_sum);
        database.prepare_cached("INSERT INTO record VALUES (?, ?, ?, ?, ?)")?.execute(row)?;

        if let Record::Opened(_)
        | Record::Paused { .. }
        | Record::Continued
        | Record::Ended { .. } = record
        {
            let summary = serde_json::to_string(&Summary::of(report))?;
            database.execute("REPLACE INTO summary (rowid, body) VALUES (1, ?)", [summary])?;
        }
        if let Record::Ended { status: RunStatus::Succeeded, .. } = record
            && database.execute(DROP_PASSING_VALUES, [])? > 0
        {
            // Freed pages still hold their bytes until they are cut off the file.
            database.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
            self.commit()?;
            self.passing.erase_files()?;
        }
        Ok(())
    }

    pub fn commit(&mut self) -> Result<(), Error> {
        if let Some(syncer) = self.syncer.as_ref().filter(|_| !self.connection.is_autocommit()) {
            let prolonged = self.read_lock.prolong(&self.connection);
            self.explaining(prolonged)?;
            self.explaining(
                self.connection.prepare_cached("COMMIT").and_then(|mut it| it.execute([])),
            )?;
            syncer.note_write().at(&self.path)?;
            if std::mem::take(&mut self.is_empty) {
                self.explaining(self.connection.execute_batch(SYNCED))?;
            }
        }
        Ok(())
    }

    /// Puts what is committed on the disk itself, now.
    pub fn sync(&self) -> Result<(), Error> {
        self.syncer.iter().try_for_each(Syncer::sync_now).at(&self.path)
    }

    pub fn summary(&self) -> Result<Option<Summary>, Error> {
        if self.explaining(self.version())? == 0 {
            return Ok(None);
        }
        let body = self
            .connection
            .query_row("SELECT body FROM summary", [], |row| row.get::<_, String>(0));
        body.optional()
            .at(&self.path)?
            .map(|body| serde_json::from_str(&body))
            .transpose()
            .at(&self.path)
    }

    pub fn replay(&self) -> Result<Report, Error> {
        let mut report = Report::default();
        self.replay_rest(&mut report).map(|()| report)
    }

    /// Gives `report` the records that it has not had.
    pub fn replay_rest(&self, report: &mut Report) -> Result<(), Error> {
        if self.summary()?.is_none() {
            return Err("the run had not begun; start a new one").at(&self.path);
        }
        self.try_replay(report)
            .map_err(|error| format!("it is damaged: {error}; restore it, or start a new run"))
            .at(&self.path)
    }

    fn try_replay(&self, report: &mut Report) -> Fallible<()> {
        let mut statement = self
            .connection
            .prepare("SELECT rowid, * FROM record WHERE rowid > ? ORDER BY rowid")?;
        let has_checksums = statement.column_count() > 4;
        let mut rows = statement.query([report.records])?;
        while let Some(row) = rows.next()? {
            let body = row.get_ref(1)?.as_str()?;
            let (persisted, persisted_sum) = self.persisted.read(row.get_ref(2)?)?;
            let (mut values, passing_sum) = self.passing.read(row.get_ref(3)?)?;
            let is_written = |column, sum| {
                !has_checksums
                    || row.get(column).is_ok_and(|it: Option<u32>| it.is_none_or(|it| it == sum))
            };
            if row.get::<_, u32>(0)? != report.records + 1
                || !is_written(4, checksum(body, persisted_sum))
                || !is_written(5, passing_sum)
            {
                return Err(
                    format!("record {} is not as it was written", report.records + 1).into()
                );
            }
            let mut record: Record = serde_json::from_str(body)?;
            if let Record::Settled(settlement) = &mut record {
                values.extend(persisted);
                settlement
                    .outputs
                    .iter_mut()
                    .for_each(|output| output.value = values.swap_remove(&output.name));
            }
            if let Record::Asked { question, .. } | Record::Held { question, .. } = &mut record {
                [question.inputs, question.outputs] = [INPUT, OUTPUT].map(|kind| {
                    let of_kind = values.iter().filter_map(|(name, it)| {
                        Some((name.strip_prefix(kind)?.to_owned(), it.clone()))
                    });
                    of_kind.collect()
                });
            }
            report.apply(&record);
        }
        Ok(())
    }
}

impl Drop for Journal {
    /// A short run has put nothing on the disk yet, so one sync of the finished file will do.
    fn drop(&mut self) {
        let has_synced = self.syncer.as_mut().map(Syncer::stop);
        if self.is_new && has_synced == Some(false) {
            let _ = self.connection.execute_batch("PRAGMA synchronous = OFF");
        }
    }
}

fn checksum(body: &str, of_values: u32) -> u32 {
    crc32fast::hash(body.as_bytes()) ^ of_values
}

impl Summary {
    fn of(report: &Report) -> Summary {
        Summary {
            run_id: report.opening.run_id.clone(),
            workflow: report.opening.workflow.clone(),
            status: report.status,
            started_at: report.started_at.unwrap_or(report.opening.at),
            duration_ms: report.duration_ms,
            steps: report.own().len(),
            cost_usd: report.cost().usd().filter(|_| report.status.has_ended()),
            temporal: report.opening.options.temporal.clone(),
        }
    }
}
