//! What was read and written during a task, in order: one line of JSON each, only ever added to.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::{At, Error};
use crate::tree::Hash;

/// It is stored: change it only by adding kinds, or fields with defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// The task was started, or started again.
    Started,
    /// A hook has fired for it, so from here on the order of reads and edits is seen.
    Watched,
    /// This agent started it.
    Claimed {
        agent: String,
    },
    /// The lines from `first` to `last`, of a file that had `of` lines.
    Read {
        path: String,
        first: usize,
        last: usize,
        of: usize,
    },
    /// A file of the contract was seen to have changed, by whatever means.
    Edited {
        path: String,
        hash: Hash,
        is_reverted: bool,
    },
    /// A file that is no work of the task's, and stays excused while it has this content.
    Excused {
        path: String,
        hash: Hash,
    },
    StopBlocked,
}

#[derive(Serialize, Deserialize)]
struct Line {
    at: Timestamp,
    entry: Entry,
}

pub struct Ledger {
    path: PathBuf,
    pub entries: Vec<Entry>,
}

impl Ledger {
    /// A line that a crash cut short is passed over.
    pub fn open(path: PathBuf) -> Result<Ledger, Error> {
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.at(&path)?,
        };
        let lines = bytes
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<Line>(line).ok());
        Ok(Ledger { entries: lines.map(|line| line.entry).collect(), path })
    }

    /// One write adds a line whole, whoever else is adding. It starts a new line, for the same crash.
    pub fn add(&mut self, entry: Entry) -> Result<(), Error> {
        let line = serde_json::to_string(&Line { at: Timestamp::now(), entry: entry.clone() })
            .at(&self.path)?;
        let file = File::options().create(true).append(true).open(&self.path);
        file.and_then(|mut file| file.write_all(format!("\n{line}").as_bytes())).at(&self.path)?;
        self.entries.push(entry);
        Ok(())
    }

    fn since_start(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().rev().take_while(|entry| **entry != Entry::Started)
    }

    pub fn is_watched(&self) -> bool {
        self.entries.contains(&Entry::Watched)
    }

    pub fn claimant(&self) -> Option<&str> {
        self.since_start().find_map(|entry| {
            if let Entry::Claimed { agent } = entry { Some(agent.as_str()) } else { None }
        })
    }

    pub fn blocked_stops(&self) -> usize {
        self.since_start().filter(|entry| **entry == Entry::StopBlocked).count()
    }

    pub fn last_hash(&self, file: &str) -> Option<Hash> {
        self.entries.iter().rev().find_map(|entry| match entry {
            Entry::Edited { path, hash, .. } if path == file => Some(*hash),
            _ => None,
        })
    }

    pub fn excuses(&self, file: &str, now: Hash) -> bool {
        self.entries.iter().any(
            |entry| matches!(entry, Entry::Excused { path, hash } if path == file && *hash == now),
        )
    }

    /// The place of the entry by which all of `file` had been read.
    pub fn read_whole_at(&self, file: &str) -> Option<usize> {
        let mut parts = Vec::new();
        self.entries.iter().position(|entry| {
            let Entry::Read { path, first, last, of } = entry else { return false };
            parts.extend((path == file).then_some((*first, *last)));
            parts.sort_unstable();
            path == file
                && parts.iter().fold(
                    0,
                    |reach, (first, last)| {
                        if *first <= reach + 1 { reach.max(*last) } else { reach }
                    },
                ) >= *of
        })
    }

    /// Each file with an edit that has not been reverted, and the place of the first such edit.
    pub fn standing_edits(&self) -> HashMap<&str, usize> {
        let mut standing = HashMap::new();
        for (at, entry) in self.entries.iter().enumerate() {
            match entry {
                Entry::Edited { path, is_reverted: true, .. } => {
                    standing.remove(path.as_str());
                }
                Entry::Edited { path, .. } => {
                    standing.entry(path.as_str()).or_insert(at);
                }
                _ => {}
            }
        }
        standing
    }
}
