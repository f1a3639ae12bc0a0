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

/// It is dropped after the database has closed, and then syncs whatever that has not.
pub struct Syncer {
    shared: Arc<Shared>,
    thread: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

struct Shared {
    path: PathBuf,
    file: OnceLock<File>,
    database: File,
    is_dirty: AtomicBool,
    failure: OnceLock<String>,
}

impl Syncer {
    pub fn start(path: &Path) -> io::Result<Syncer> {
        let shared = Arc::new(Shared {
            // SQLite keeps no lock on this file, so opening and closing it here releases none.
            path: super::database::log(path),
            database: File::open(path)?,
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

    /// Ends its thread, and says whether anything has been synced.
    pub fn stop(&mut self) -> bool {
        if let Some((keep_going, thread)) = self.thread.take() {
            drop(keep_going);
            let _ = thread.join();
        }
        self.shared.file.get().is_some()
    }
}

impl Drop for Syncer {
    fn drop(&mut self) {
        // The log is left only if somebody is reading. Otherwise all is in the database.
        let _ = match (self.stop(), self.shared.path.exists()) {
            (_, true) => self.shared.sync(),
            (false, false) => self.shared.sync_database(),
            (true, false) => Ok(()),
        };
    }
}

impl Shared {
    fn sync(&self) -> io::Result<()> {
        if let Some(file) = self.file.get() {
            return file.sync_data();
        }
        self.sync_database()?;
        let file = File::open(&self.path)?;
        self.file.get_or_init(|| file).sync_data()
    }

    /// With the folders up to `.aios`.
    fn sync_database(&self) -> io::Result<()> {
        self.database.sync_all()?;
        self.path.ancestors().skip(1).take(3).try_for_each(|it| File::open(it)?.sync_all())
    }
}
