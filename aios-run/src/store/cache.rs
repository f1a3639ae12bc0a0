//! Results of cacheable steps, by the hash of all that they depend on. Shared by a project's runs.

use std::cell::OnceCell;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, OptionalExtension};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Fallible;
use crate::record::CheckResult;
use crate::stamp::Stamp;

/// A new format takes new table names, so that old entries are merely missed.
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS entry_v1 (key BLOB PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS latest_stamp_v1 (step TEXT PRIMARY KEY, body TEXT NOT NULL);
";

#[derive(Serialize, Deserialize)]
pub(crate) struct CacheEntry<Outputs> {
    pub outputs: Outputs,
    /// The files that the outputs name, as they were.
    pub files: Stamp,
    /// What the model judged of the inputs and these outputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verdicts: Vec<CheckResult>,
    #[serde(default)]
    pub stored_at: Timestamp,
}

/// It is opened by the first step that needs it.
pub(crate) struct Cache {
    path: PathBuf,
    connection: OnceCell<Result<Connection, String>>,
}

impl Cache {
    pub fn at(path: PathBuf) -> Cache {
        Cache { path, connection: OnceCell::new() }
    }

    pub fn entry(&self, stamp: &Stamp) -> Result<Option<CacheEntry<serde_json::Value>>, String> {
        self.using(|database| {
            read(database, "SELECT body FROM entry_v1 WHERE key = ?", &stamp.key())
        })
    }

    /// What `step` was last stored under, to explain a miss.
    pub fn latest_stamp(&self, step: &str) -> Result<Option<Stamp>, String> {
        self.using(|database| {
            read(database, "SELECT body FROM latest_stamp_v1 WHERE step = ?", &step)
        })
    }

    pub fn store(
        &self,
        step: &str,
        stamp: &Stamp,
        entry: &CacheEntry<impl Serialize>,
    ) -> Result<(), String> {
        self.using(|database| {
            let transaction = database.unchecked_transaction()?;
            let row = (stamp.key(), serde_json::to_string(entry)?);
            database.prepare_cached("REPLACE INTO entry_v1 VALUES (?, ?)")?.execute(row)?;
            let row = (step, serde_json::to_string(stamp)?);
            database.prepare_cached("REPLACE INTO latest_stamp_v1 VALUES (?, ?)")?.execute(row)?;
            Ok(transaction.commit()?)
        })
    }

    /// Gives how many entries were stored before `limit`, and removes them unless it `only_counts`.
    pub fn prune(&self, limit: Timestamp, only_counts: bool) -> Result<usize, String> {
        const OLD: &str = "FROM entry_v1 WHERE NOT json_valid(body)
            OR coalesce(unixepoch(body ->> 'stored_at', 'subsec'), 0) * 1000 <= ?";
        if !self.path.exists() {
            return Ok(0);
        }
        self.using(|database| {
            let limit = [limit.as_millisecond()];
            let count: u32 =
                database.query_row(&format!("SELECT count(*) {OLD}"), limit, |row| row.get(0))?;
            if count > 0 && !only_counts {
                database.execute(&format!("DELETE {OLD}"), limit)?;
                database.execute_batch("VACUUM")?;
            }
            Ok(count as usize)
        })
    }

    fn using<T>(&self, work: impl FnOnce(&Connection) -> Fallible<T>) -> Result<T, String> {
        let database =
            self.connection.get_or_init(|| self.open().map_err(|error| self.explain(&*error)));
        work(database.as_ref().map_err(Clone::clone)?).map_err(|error| self.explain(&*error))
    }

    fn open(&self) -> Fallible<Connection> {
        // SQLite does not wait for its turn to switch a new file to WAL, so runs take turns here.
        let turn = File::open(self.path.parent().unwrap_or(&self.path))?;
        turn.lock()?;
        let database = Connection::open(&self.path)?;
        // Short, as the wait holds up every step of the run.
        database.busy_timeout(Duration::from_secs(2))?;
        database.execute_batch(SCHEMA)?;
        Ok(database)
    }

    fn explain(&self, error: &(dyn std::error::Error + 'static)) -> String {
        let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
        let is_damaged = matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase));
        let mend = if is_damaged { "; delete it, and it will be made anew" } else { "" };
        format!("cannot use the cache {}: {error}{mend}", self.path.display())
    }
}

/// A row that does not parse is as good as none, and will be replaced.
fn read<T: DeserializeOwned>(
    database: &Connection,
    query: &str,
    key: &dyn rusqlite::ToSql,
) -> Fallible<Option<T>> {
    let parse = |row: &rusqlite::Row| {
        Ok(row.get_ref(0)?.as_str().ok().and_then(|it| serde_json::from_str(it).ok()))
    };
    Ok(database.prepare_cached(query)?.query_row([key], parse).optional()?.flatten())
}
