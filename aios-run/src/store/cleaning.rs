//! Removes old runs and cache entries.

use std::fs;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use walkdir::WalkDir;

use super::{RunFolder, Store};
use crate::error::{At, Error};
use crate::record::RunStatus;

/// A run's folder is made a moment before it is locked.
const TIME_TO_BEGIN: Duration = Duration::from_secs(60);

pub struct Cleaning {
    pub older_than: Duration,
    /// How many of the latest runs stay, however old.
    pub keep: usize,
    pub only_counts: bool,
}

#[derive(Default)]
pub struct Cleaned {
    pub runs: Vec<String>,
    pub bytes: u64,
    pub cache_entries: usize,
    /// How many old runs stay because they are live or wait for a person.
    pub in_use: usize,
    /// A run that cannot be read might be waiting, so it stays too.
    pub troubles: Vec<Error>,
}

impl Store {
    pub fn clean(&self, cleaning: &Cleaning) -> Cleaned {
        let mut cleaned = Cleaned::default();
        for run in self.runs().skip(cleaning.keep) {
            if run.is_older_than(cleaning.older_than)
                && let Err(trouble) = remove(run, cleaning, &mut cleaned)
            {
                cleaned.troubles.push(trouble);
            }
        }
        let limit = Timestamp::now().checked_sub(cleaning.older_than).unwrap_or(Timestamp::MIN);
        match self.cache().prune(limit, cleaning.only_counts) {
            Ok(count) => cleaned.cache_entries = count,
            Err(why) => cleaned.troubles.push(Error::refused(why)),
        }
        cleaned
    }
}

fn remove(run: RunFolder, cleaning: &Cleaning, cleaned: &mut Cleaned) -> Result<(), Error> {
    // Held to the end, so that no resume begins meanwhile.
    let lock = match run.lock() {
        Err(Error::Refused(_)) => None,
        lock => Some(lock?),
    };
    if lock.is_none() || run.is_in_use()? {
        cleaned.in_use += 1;
        return Ok(());
    }
    let files = WalkDir::new(&run.path).into_iter().filter_map(|it| it.ok()?.metadata().ok());
    let bytes: u64 = files.filter(|it| it.is_file()).map(|it| it.len()).sum();
    if !cleaning.only_counts {
        fs::remove_dir_all(&run.path).at(&run.path)?;
    }
    cleaned.bytes += bytes;
    cleaned.runs.push(run.id);
    Ok(())
}

impl RunFolder {
    fn is_older_than(&self, age: Duration) -> bool {
        let is_past = |then: SystemTime, age| then.elapsed().is_ok_and(|since| since >= age);
        match self.last_written() {
            Some(then) => is_past(then, age),
            None => self
                .path
                .metadata()
                .and_then(|it| it.modified())
                .is_ok_and(|made| is_past(made, age.max(TIME_TO_BEGIN))),
        }
    }

    /// A run that has failed or was cut short can have an open question too.
    fn is_in_use(&self) -> Result<bool, Error> {
        Ok(match self.summary()?.map(|it| it.status) {
            None | Some(RunStatus::Succeeded) => false,
            Some(RunStatus::Running) if self.summary()?.is_some_and(|it| it.temporal.is_some()) => {
                true
            }
            Some(RunStatus::Waiting) => true,
            Some(_) => self.report()?.open_questions().next().is_some(),
        })
    }
}
