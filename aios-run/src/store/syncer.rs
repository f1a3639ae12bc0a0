//! Puts commits on the disk itself within 100 ms, without making any step wait for it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::Duration;

const INTERVAL: Duration = Duration::from_millis(50);

/// Its thread ends when it is dropped. Closing the database syncs whatever came after.
pub struct Syncer {
    shared: Arc<Shared>,
    thread: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

struct Shared {
    path: PathBuf,
    file: OnceLock<File>,
    database: Arc<File>,
    is_dirty: AtomicBool,
    failure: OnceLock<String>,
}

impl Syncer {
    /// `database` is the file at `path`.
    pub fn start(path: &Path, database: Arc<File>) -> io::Result<Syncer> {
        let shared = Arc::new(Shared {
            // SQLite keeps no lock on this file, so opening and closing it here releases none.
            path: super::database::log(path),
            database,
            file: OnceLock::new(),
            is_dirty: AtomicBool::new(false),
            failure: OnceLock::new(),
        });
        let (keep_going, dropped) = mpsc::channel();
        let watched = shared.clone();
        let thread = std::thread::Builder::new().name("journal sync".into()).spawn(move || {
            while dropped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if watched.is_dirty.swap(false, Ordering::AcqRel)
                    && let Err(error) = watched.sync()
                {
                    watched.failure.get_or_init(|| error.to_string());
                }
            }
        })?;
        Ok(Syncer { shared, thread: Some((keep_going, thread)) })
    }

    /// Fails if an earlier write could not be synced.
    pub fn note_write(&self) -> Result<(), &str> {
        self.shared.is_dirty.store(true, Ordering::Release);
        self.shared.failure.get().map_or(Ok(()), |why| Err(why))
    }

    pub fn sync_now(&self) -> io::Result<()> {
        self.shared.sync()
    }
}

impl Drop for Syncer {
    /// If the thread closed the database's file later, a new connection would lose its locks.
    fn drop(&mut self) {
        if let Some((keep_going, thread)) = self.thread.take() {
            drop(keep_going);
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn sync(&self) -> io::Result<()> {
        if let Some(file) = self.file.get() {
            return file.sync_data();
        }
        // The first time, also the file that it is the log of, and the folders up to `.aios`.
        self.database.sync_all()?;
        for folder in self.path.ancestors().skip(1).take(3) {
            File::open(folder)?.sync_all()?;
        }
        let file = File::open(&self.path)?;
        self.file.get_or_init(|| file).sync_data()
    }
}
