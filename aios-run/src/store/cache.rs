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
    DROP TABLE IF EXISTS entry_v1;
    DROP TABLE IF EXISTS latest_stamp_v1;
    CREATE TABLE IF NOT EXISTS entry_v2 (key BLOB PRIMARY KEY, body TEXT NOT NULL, checksum);
    CREATE TABLE IF NOT EXISTS latest_stamp_v2 (key BLOB PRIMARY KEY, body TEXT NOT NULL, checksum);
";

#[derive(Serialize, Deserialize)]
pub struct CacheEntry<Outputs> {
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

    /// Look-ups share one view of the file until [`Cache::close_view`], as opening it takes longer
    /// than they do.
    pub fn entry(&self, stamp: &Stamp) -> Result<Option<CacheEntry<serde_json::Value>>, String> {
        self.using(|database| {
            if database.is_autocommit() {
                database.prepare_cached("BEGIN")?.execute([])?;
            }
            read(database, "SELECT body, checksum FROM entry_v2 WHERE key = ?", &stamp.key())
        })
    }

    /// Until then, what other runs store is not seen.
    pub fn close_view(&self) {
        if let Some(Ok(database)) = self.connection.get()
            && !database.is_autocommit()
        {
            // It has only read, so nothing can be lost.
            let _ = database.prepare_cached("ROLLBACK").and_then(|mut it| it.execute([]));
        }
    }

    /// What `step` was last stored under, to explain a miss.
    pub fn latest_stamp(&self, step: &str) -> Result<Option<Stamp>, String> {
        self.using(|database| {
            read(
                database,
                "SELECT body, checksum FROM latest_stamp_v2 WHERE key = ?",
                step.as_bytes(),
            )
        })
    }

    pub fn store(
        &self,
        step: &str,
        stamp: &Stamp,
        entry: &CacheEntry<impl Serialize>,
    ) -> Result<(), String> {
        self.close_view();
        self.using(|database| {
            let transaction = database.unchecked_transaction()?;
            write(database, "REPLACE INTO entry_v2 VALUES (?, ?, ?)", &stamp.key(), entry)?;
            write(
                database,
                "REPLACE INTO latest_stamp_v2 VALUES (?, ?, ?)",
                step.as_bytes(),
                stamp,
            )?;
            Ok(transaction.commit()?)
        })
    }

    /// Gives how many entries were stored before `limit`, and removes them unless it `only_counts`.
    pub fn prune(&self, limit: Timestamp, only_counts: bool) -> Result<usize, String> {
        const OLD: &str = "FROM entry_v2 WHERE NOT json_valid(body)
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
        let database = super::database::open(&self.path, true)?;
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

fn write(
    database: &Connection,
    query: &str,
    key: &[u8],
    value: &impl Serialize,
) -> Fallible<usize> {
    let body = serde_json::to_string(value)?;
    Ok(database.prepare_cached(query)?.execute((key, &body, checksum(key, &body)))?)
}

/// A damaged row is as good as none, and will be replaced.
fn read<T: DeserializeOwned>(
    database: &Connection,
    query: &str,
    key: &[u8],
) -> Fallible<Option<T>> {
    let parse = |row: &rusqlite::Row| {
        let body =
            row.get_ref(0)?.as_str().ok().filter(|it| row.get(1).ok() == Some(checksum(key, it)));
        Ok(body.and_then(|it| serde_json::from_str(it).ok()))
    };
    Ok(database.prepare_cached(query)?.query_row([key], parse).optional()?.flatten())
}

/// It covers the key, as a damaged index can lead to another's row.
fn checksum(key: &[u8], body: &str) -> u32 {
    crc32fast::hash(key) ^ crc32fast::hash(body.as_bytes())
}
