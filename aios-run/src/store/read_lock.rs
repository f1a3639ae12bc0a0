//! Keeps SQLite's read lock from one commit to the next. Taking it anew is half of a commit's
//! system calls.

use rusqlite::Connection;

/// SQLite holds the lock for as long as a query is unfinished. The statement cache keeps one as it
/// is; should it ever drop this one, the lock is only let go early.
const QUERY: &str = "SELECT 1 FROM record";

/// The log cannot be emptied into the database while the lock is held.
const MOST_COMMITS: u32 = 128;

#[derive(Default)]
pub struct ReadLock {
    /// Since it was taken.
    commits: u32,
}

impl ReadLock {
    /// Is called in a transaction, just before it is committed.
    pub fn prolong(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        if self.commits == 0 {
            let mut query = connection.prepare_cached(QUERY)?;
            let mut rows = query.raw_query();
            rows.next()?;
            // Dropping the rows would finish the query.
            std::mem::forget(rows);
        }
        self.commits = (self.commits + 1) % MOST_COMMITS;
        if self.commits == 0 {
            // This finishes it.
            drop(connection.prepare_cached(QUERY)?.raw_query());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::database;

    #[test]
    fn readers_see_each_commit_and_the_log_stays_short() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.db");
        let [writer, reader] = [(); 2].map(|()| Connection::open(&path).unwrap());
        let setting_up = "PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;
            PRAGMA wal_autocheckpoint = 10; CREATE TABLE record (body)";
        writer.execute_batch(setting_up).unwrap();
        let mut lock = ReadLock::default();
        for written in 1..=10 * MOST_COMMITS {
            writer.execute_batch("BEGIN IMMEDIATE; INSERT INTO record VALUES (1)").unwrap();
            lock.prolong(&writer).unwrap();
            writer.execute_batch("COMMIT").unwrap();
            let seen = reader.query_row("SELECT count(*) FROM record", [], |row| row.get(0));
            assert_eq!(seen, Ok(written));
        }
        let pages = database::log(&path).metadata().unwrap().len() / 4096;
        assert!(pages < u64::from(2 * MOST_COMMITS), "the log has {pages} pages");
    }
}
