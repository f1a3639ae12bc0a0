//! The project's files as they were when a task began, and how they have changed since.

mod survey;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;

use foldhash::{HashMap, HashSet};
use ignore::WalkBuilder;
use ignore::gitignore::GitignoreBuilder;
use rayon::prelude::*;
use rustix::fs::{FileType, lstat};
use serde::{Deserialize, Serialize};

use crate::history::git;
use survey::{Identity, Seen, Survey, identity};

/// Nobody's work, even where no `.gitignore` says so. Claude Code notes its permissions in the last.
const ALWAYS_IGNORED: [&str; 7] = [
    ".git",
    ".aios",
    ".aios-*",
    "node_modules",
    "__pycache__",
    ".DS_Store",
    "/.claude/settings.local.json",
];

/// Of a file's content, or of a link's target. `None` is for a file that is not there.
pub type Hash = Option<u128>;

/// Its layout is a part of the sessions' format.
#[derive(Default, Serialize, Deserialize)]
pub struct Baseline(HashMap<String, Known>);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Known {
    hash: u128,
    /// See [`Seen::identity`].
    identity: Option<Identity>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Added,
    Modified,
    Removed,
}

pub struct Tree<'t> {
    pub root: &'t Path,
    pub ignore: &'t [String],
}

impl Tree<'_> {
    pub fn baseline(&self) -> Baseline {
        let know = |seen: &Seen| {
            let known = Known { hash: hash(&seen.path)?, identity: seen.identity };
            Some((seen.name(self.root).into_owned(), known))
        };
        let mut baseline =
            Baseline(Survey::of(&self.walker()).files.par_iter().filter_map(know).collect());
        // What git tracks counts, even if a pattern names it.
        let tracked = self.is_in_git().then(|| {
            git(self.root, &["ls-files", "--cached", "--ignored", "--exclude-standard", "-z"]).ok()
        });
        let own = self.own_patterns();
        for path in tracked
            .flatten()
            .unwrap_or_default()
            .split_terminator('\0')
            .filter(|it| !own.matched_path_or_any_parents(it, false).is_ignore())
        {
            baseline.set(path, hash(&self.root.join(path)));
        }
        baseline
    }

    fn is_in_git(&self) -> bool {
        self.root.ancestors().any(|folder| folder.join(".git").exists())
    }

    /// The survey can tell later whether these are still all the changes.
    pub fn changes(&self, Baseline(known): &Baseline) -> (BTreeMap<String, Change>, Survey) {
        let mut survey = Survey::of(&self.walker());
        let change_in = |seen: &Seen| {
            let name = seen.name(self.root);
            let change = match known.get(&*name) {
                None => Change::Added,
                Some(it) if it.identity.is_some() && it.identity == seen.identity => return None,
                Some(it) => it.change_in(&seen.path)?,
            };
            Some((name.into_owned(), change))
        };
        let mut changes: Vec<_> = survey.files.par_iter().filter_map(change_in).collect();
        let added = changes.iter().filter(|(_, how)| *how == Change::Added).count();
        if survey.files.len() - added < known.len() {
            // They are gone, or have come to be ignored, which hides no change to them.
            let present: HashSet<_> = survey.files.iter().map(|it| it.name(self.root)).collect();
            let unseen = Vec::from_iter(known.iter().filter(|it| !present.contains(&**it.0)));
            for (name, it) in unseen {
                let path = self.root.join(name);
                changes.extend(it.change_in(&path).map(|how| (name.clone(), how)));
                survey.include(path);
            }
        }
        (changes.into_iter().collect(), survey)
    }

    /// Whether `path` may change in any task. It need not exist.
    pub fn ignores(&self, path: &str) -> bool {
        let by_git = || {
            self.walker()
                .build_matchers()
                .first_mut()
                .is_some_and(|it| it.matched(path, false).is_ignore())
        };
        self.own_patterns().matched_path_or_any_parents(path, false).is_ignore() || by_git()
    }

    pub fn own_patterns(&self) -> ignore::gitignore::Gitignore {
        let mut patterns = GitignoreBuilder::new(self.root);
        for pattern in ALWAYS_IGNORED.into_iter().chain(self.ignore.iter().map(String::as_str)) {
            // A broken pattern ignores nothing, as in git.
            let _ = patterns.add_line(None, pattern);
        }
        patterns.build().unwrap_or_else(|_| ignore::gitignore::Gitignore::empty())
    }

    fn walker(&self) -> WalkBuilder {
        let (mut walker, own) = (WalkBuilder::new(self.root), self.own_patterns());
        // Outside git, its `.gitignore` files still count, but not those of the folders above it.
        let is_in_git = self.is_in_git();
        walker
            .hidden(false)
            .ignore(false)
            .require_git(is_in_git)
            .parents(is_in_git)
            .current_dir(self.root);
        walker.filter_entry(move |it| {
            !own.matched(it.path(), it.file_type().is_some_and(|kind| kind.is_dir())).is_ignore()
        });
        walker
    }
}

impl Known {
    fn change_in(&self, path: &Path) -> Option<Change> {
        match hash(path) {
            None => Some(Change::Removed),
            Some(now) => (now != self.hash).then_some(Change::Modified),
        }
    }
}

impl Baseline {
    pub fn hash_of(&self, path: &str) -> Hash {
        self.0.get(path).map(|known| known.hash)
    }

    /// Makes it say that `path` was as `hash` says.
    pub fn set(&mut self, path: &str, hash: Hash) {
        match hash {
            Some(hash) => self.0.insert(path.into(), Known { hash, identity: None }),
            None => self.0.remove(path),
        };
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

/// A file that cannot be read is known by its size and its time.
pub fn hash(path: &Path) -> Hash {
    let (stat, mut hasher) = (lstat(path).ok()?, blake3::Hasher::new());
    let was_read = match FileType::from_raw_mode(stat.st_mode) {
        FileType::Symlink => fs::read_link(path)
            .map(|target| hasher.update(b"\0link").update(target.as_os_str().as_encoded_bytes()))
            .is_ok(),
        FileType::RegularFile => {
            File::open(path).and_then(|file| hasher.update_reader(file)).is_ok()
        }
        _ => false,
    };
    if !was_read {
        hasher.update(format!("\0unread {:?}", identity(&stat)).as_bytes());
    }
    hasher.finalize().as_bytes().first_chunk().copied().map(u128::from_le_bytes)
}

impl std::fmt::Display for Change {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Change::Added => "created",
            Change::Modified => "changed",
            Change::Removed => "deleted",
        })
    }
}
