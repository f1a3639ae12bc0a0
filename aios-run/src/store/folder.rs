//! One run's folder, and the lock that says whether the run is alive.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::journal::{Journal, Summary};
use crate::error::{At, Error};
use crate::record::RunStatus;
use crate::report::Report;

#[derive(Clone, Debug)]
pub struct RunFolder {
    pub id: String,
    pub path: PathBuf,
}

/// The sole right to carry a run on. The system takes it back however the process ends.
pub struct Claim {
    pub folder: RunFolder,
    pub report: Report,
    pub(crate) journal: Journal,
    /// Last, so that it outlives the journal.
    pub(crate) lock: File,
}

impl RunFolder {
    pub(super) fn journal_path(&self) -> PathBuf {
        self.path.join("journal.db")
    }

    /// The state file, if the run has written one.
    pub fn written_state(&self, report: &Report) -> Option<PathBuf> {
        Some(self.state_path(&report.opening.state_file)).filter(|path| path.exists())
    }

    /// The output folder, if there is one.
    pub fn written_outputs(&self, report: &Report) -> Option<PathBuf> {
        Some(self.output_folder(report.opening.options.out.as_deref())).filter(|path| path.exists())
    }

    pub(crate) fn state_path(&self, name: &str) -> PathBuf {
        self.path.join("state").join(name)
    }

    pub fn output_folder(&self, chosen: Option<&Path>) -> PathBuf {
        chosen.map_or_else(|| self.path.join("out"), Path::to_owned)
    }

    pub fn log_path(&self, step_id: &str) -> PathBuf {
        self.path.join("logs").join(format!("{}.log", file_name(step_id)))
    }

    pub(crate) fn open_log(&self, step_id: &str) -> std::io::Result<File> {
        std::fs::create_dir_all(self.path.join("logs"))?;
        File::options().create(true).append(true).open(self.log_path(step_id))
    }

    /// For files that those of a run on other machines took the place of.
    pub fn displaced_folder(&self) -> PathBuf {
        self.path.join("displaced")
    }

    pub(crate) fn rollback_folder(&self, step_id: &str) -> PathBuf {
        self.path.join("rollback").join(file_name(step_id))
    }

    pub(crate) fn drafts_folder(&self, step_id: &str) -> PathBuf {
        self.path.join("files").join(file_name(step_id))
    }

    pub(crate) fn rejected_folder(&self, step_id: &str) -> PathBuf {
        self.path.join("rejected").join(file_name(step_id))
    }

    /// `None` for a run that was killed before it had recorded anything.
    pub fn summary(&self) -> Result<Option<Summary>, Error> {
        // Asked first: a run that ends in between must not look interrupted.
        let is_alive = self.is_alive();
        if !self.journal_path().exists() {
            return Ok(None);
        }
        let mut summary = Journal::open(&self.journal_path())?.summary()?;
        if let Some(summary) = summary
            .as_mut()
            .filter(|it| it.status == RunStatus::Running && !is_alive && it.temporal.is_none())
        {
            summary.status = RunStatus::Interrupted;
        }
        Ok(summary)
    }

    pub fn report(&self) -> Result<Report, Error> {
        let is_alive = self.is_alive();
        read(&Journal::open(&self.journal_path())?, is_alive)
    }

    /// `None` while it has no journal.
    pub fn last_written(&self) -> Option<SystemTime> {
        let written = |name| {
            // A reader leaves an empty log there.
            self.path.join(name).metadata().ok().filter(|it| it.len() > 0)?.modified().ok()
        };
        ["journal.db", "journal.db-wal", "replies"].into_iter().filter_map(written).max()
    }

    pub fn claim(self) -> Result<Claim, Error> {
        super::database::is_writable(&self.path).at(&self.path)?;
        let lock = self.lock()?;
        let journal = Journal::open(&self.journal_path())?;
        Ok(Claim { report: read(&journal, false)?, folder: self, journal, lock })
    }

    pub(crate) fn claim_new(self) -> Result<Claim, Error> {
        let lock = self.lock()?;
        let journal = Journal::create(&self.journal_path())?;
        Ok(Claim { report: Report::default(), folder: self, journal, lock })
    }

    /// For a run that may have no journal here yet.
    pub fn claim_any(self) -> Result<Claim, Error> {
        if self.summary()?.is_some() { self.claim() } else { self.claim_new() }
    }

    /// The lock is on the folder itself.
    pub(super) fn lock(&self) -> Result<File, Error> {
        let folder = File::open(&self.path).at(&self.path)?;
        loop {
            match folder.try_lock() {
                Ok(()) => return Ok(folder),
                Err(TryLockError::Error(error)) => return Err(error).at(&self.path),
                Err(TryLockError::WouldBlock) if self.is_alive() => {
                    return Err(Error::refused(format!(
                        "the run {} is running in another process",
                        self.id
                    )));
                }
                // Someone was only looking.
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            }
        }
    }

    pub fn is_alive(&self) -> bool {
        File::open(&self.path)
            .is_ok_and(|it| matches!(it.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

fn read(journal: &Journal, is_alive: bool) -> Result<Report, Error> {
    let mut report = journal.replay()?;
    if !is_alive {
        report.note_absence();
    }
    Ok(report)
}

/// A step's id is the author's text, and must not lead out of its folder.
pub(crate) fn file_name(step_id: &str) -> String {
    let safe = |c: char| match c.is_alphanumeric() || "-_[]@~".contains(c) {
        true => c.to_string(),
        false => format!("%{:02X}", u32::from(c)),
    };
    let name: String = step_id.chars().map(safe).collect();
    // Steps deep inside others have ids that are too long for a file's name.
    if name.len() > 200 { blake3::hash(name.as_bytes()).to_string() } else { name }
}
