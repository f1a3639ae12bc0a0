//! The project's files as they were when a task began, and how they have changed since.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use foldhash::{HashMap, HashSet};
use ignore::gitignore::GitignoreBuilder;
use ignore::{DirEntry, WalkBuilder, WalkState};
use rustix::fs::{AtFlags, FileType, Stat, lstat, statat};
use serde::{Deserialize, Serialize};

use crate::history::git;

const GITIGNORE: &str = ".gitignore";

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
    /// While it stays the same, so does the content. `None` if the file was too fresh to tell by it.
    identity: Option<Identity>,
}

/// The inode, the size, and the time of the last change, which no program can set.
type Identity = (u64, u64, i64, i64);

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
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let mut baseline = Baseline(HashMap::from_iter(self.scan(|path, stat| {
            let identity @ (.., seconds, nanos) = identity(stat);
            // A file can change twice within one tick of its file system's clock.
            let tick = Duration::from_millis(if nanos == 0 { 2000 } else { 20 });
            let changed = Duration::new(seconds.try_into().unwrap_or(0), nanos as u32);
            let identity = (changed + tick < now).then_some(identity);
            Some((path.to_owned(), Known { hash: hash(&self.root.join(path))?, identity }))
        })));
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

    pub fn changes(&self, Baseline(known): &Baseline) -> BTreeMap<String, Change> {
        let seen = self.scan(|path, stat| {
            Some(match known.get_key_value(path) {
                None => (None, Some((path.to_owned(), Change::Added))),
                Some((name, it)) if it.identity == Some(identity(stat)) => (Some(name), None),
                Some((name, _)) => (Some(name), self.change_in(name, known)),
            })
        });
        let (present, changes): (Vec<_>, Vec<_>) = seen.into_iter().unzip();
        let mut changes: BTreeMap<_, _> = changes.into_iter().flatten().collect();
        if present.iter().flatten().count() < known.len() {
            // They are gone, or have come to be ignored, which hides no change to them.
            let present: HashSet<_> = present.into_iter().flatten().collect();
            changes.extend(
                known
                    .keys()
                    .filter(|name| !present.contains(name))
                    .filter_map(|name| self.change_in(name, known)),
            );
        }
        changes
    }

    fn change_in(&self, path: &str, known: &HashMap<String, Known>) -> Option<(String, Change)> {
        match hash(&self.root.join(path)) {
            None => Some((path.to_owned(), Change::Removed)),
            Some(now) => (now != known[path].hash).then(|| (path.to_owned(), Change::Modified)),
        }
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

    /// Visits each file and link that is not ignored, on every processor.
    fn scan<T: Send>(&self, visit: impl Fn(&str, &Stat) -> Option<T> + Sync) -> Vec<T> {
        let (sender, found) = mpsc::channel();
        // With its last slash.
        let root = self.root.join("").into_os_string().len();
        self.walker().build_parallel().run(|| {
            let (sender, visit, mut folder) = (sender.clone(), &visit, OpenFolder::default());
            Box::new(move |entry| {
                let visited = entry.ok().and_then(file_to_visit).and_then(|path| {
                    let inside = path.as_os_str().as_encoded_bytes().get(root..)?;
                    visit(&String::from_utf8_lossy(inside), &folder.stat(&path)?)
                });
                visited.into_iter().for_each(|it| drop(sender.send(it)));
                WalkState::Continue
            })
        });
        drop(sender);
        found.into_iter().collect()
    }
}

/// The folder of the last file that was looked at. Following a whole path costs more than the look.
#[derive(Default)]
struct OpenFolder(Option<(OsString, File)>);

impl OpenFolder {
    fn stat(&mut self, path: &Path) -> Option<Stat> {
        let folder = path.parent()?.as_os_str();
        if self.0.as_ref().is_none_or(|(open, _)| open != folder) {
            self.0 = Some((folder.into(), File::open(folder).ok()?));
        }
        statat(&self.0.as_ref()?.1, path.file_name()?, AtFlags::SYMLINK_NOFOLLOW).ok()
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

/// A `.gitignore` is visited by way of its folder, as it could hide itself. Only a tool's cache, a
/// virtual environment or a coverage report may.
fn file_to_visit(entry: DirEntry) -> Option<PathBuf> {
    let kind = entry.file_type()?;
    if !kind.is_dir() {
        return ((kind.is_file() || kind.is_symlink()) && entry.file_name() != GITIGNORE)
            .then(|| entry.into_path());
    }
    let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
    let is_a_cache = || {
        is_hidden
            || ["CACHEDIR.TAG", "pyvenv.cfg", "status.json"]
                .iter()
                .any(|mark| entry.path().join(mark).exists())
    };
    Some(entry.path().join(GITIGNORE))
        .filter(|rules| rules.exists() && !(is_a_cache() && entry.depth() > 0))
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ from system to system")]
fn identity(stat: &Stat) -> Identity {
    (stat.st_ino as u64, stat.st_size as u64, stat.st_ctime as i64, stat.st_ctime_nsec as i64)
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
