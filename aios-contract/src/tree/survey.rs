//! One walk of a tree: what it found, and whether all of that is still so.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, SystemTime};

use ignore::{DirEntry, WalkBuilder, WalkState};
use rayon::prelude::*;
use rustix::fs::{AtFlags, Stat, lstat, stat, statat};

const GITIGNORE: &str = ".gitignore";

/// The inode, the size, and the time of the last change, which no program can set.
pub type Identity = (u64, u64, i64, i64);

pub struct Seen {
    pub path: PathBuf,
    /// While it stays the same, so does the content. `None` if that was too fresh to tell by it.
    pub identity: Option<Identity>,
}

#[derive(Default)]
pub struct Survey {
    /// With links. Those of a folder mostly stand together.
    pub(super) files: Vec<Seen>,
    folders: Vec<Seen>,
    started: Duration,
}

impl Survey {
    /// On every processor.
    pub(super) fn of(walker: &WalkBuilder) -> Survey {
        let started = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let (sender, shares) = mpsc::channel();
        walker.build_parallel().run(|| {
            let mut surveyor = Surveyor {
                share: Survey { started, ..Survey::default() },
                folder: OpenFolder::default(),
                sender: sender.clone(),
            };
            Box::new(move |entry| {
                entry.into_iter().for_each(|entry| surveyor.visit(entry));
                WalkState::Continue
            })
        });
        drop(sender);
        let whole = shares.into_iter().reduce(|mut whole, share| {
            whole.files.extend(share.files);
            whole.folders.extend(share.folders);
            whole
        });
        whole.unwrap_or_default()
    }

    /// Adds a file that the walk passed over.
    pub(super) fn include(&mut self, path: PathBuf) {
        if let Ok(stat) = lstat(&path) {
            self.files.push(self.seen(path, &stat));
        }
    }

    /// Whether it is sure that nothing has been written since. It reads no folder, as a folder's
    /// own identity changes with its entries.
    pub fn still_holds(&self) -> bool {
        let is_same = |seen: &Seen, now: Option<Stat>| {
            now.is_some_and(|now| seen.identity == Some(identity(&now)))
        };
        self.folders.par_iter().all(|it| is_same(it, stat(&it.path).ok()))
            && self
                .files
                .par_iter()
                .map_init(OpenFolder::default, |folder, it| is_same(it, folder.stat(&it.path)))
                .all(|is_same| is_same)
    }

    fn seen(&self, path: PathBuf, stat: &Stat) -> Seen {
        let identity @ (.., seconds, nanos) = identity(stat);
        // A file can change twice within one tick of its file system's clock.
        let tick = Duration::from_millis(if nanos == 0 { 2000 } else { 20 });
        let changed = Duration::new(seconds.try_into().unwrap_or(0), nanos as u32);
        Seen { path, identity: (changed + tick < self.started).then_some(identity) }
    }
}

impl Seen {
    /// Its path from `root`. Bytes that are not UTF-8 are escaped, so that no two names merge.
    pub fn name(&self, root: &Path) -> Cow<'_, str> {
        let inside = &self.path.as_os_str().as_bytes()[root.as_os_str().len()..];
        let inside = inside.strip_prefix(b"/").unwrap_or(inside);
        str::from_utf8(inside).map_or_else(|_| inside.escape_ascii().to_string().into(), Cow::from)
    }
}

/// One thread of a walk. It hands in its share when it is dropped.
struct Surveyor {
    share: Survey,
    folder: OpenFolder,
    sender: Sender<Survey>,
}

impl Surveyor {
    fn visit(&mut self, entry: DirEntry) {
        let Surveyor { share, folder, .. } = self;
        if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            let seen = stat(entry.path()).map(|it| share.seen(entry.path().into(), &it));
            share.folders.extend(seen);
        }
        if let Some(path) = file_to_visit(entry)
            && let Some(stat) = folder.stat(&path)
        {
            share.files.push(share.seen(path, &stat));
        }
    }
}

impl Drop for Surveyor {
    fn drop(&mut self) {
        let _ = self.sender.send(std::mem::take(&mut self.share));
    }
}

/// The folder of the last file that was looked at. Following a whole path costs more than the look.
#[derive(Default)]
struct OpenFolder(Option<(OsString, File)>);

impl OpenFolder {
    fn stat(&mut self, path: &Path) -> Option<Stat> {
        let path = path.as_os_str().as_bytes();
        let (folder, name) = path.split_at(path.iter().rposition(|it| *it == b'/')? + 1);
        let folder = OsStr::from_bytes(folder);
        if self.0.as_ref().is_none_or(|(open, _)| open != folder) {
            self.0 = Some((folder.into(), File::open(folder).ok()?));
        }
        statat(&self.0.as_ref()?.1, name, AtFlags::SYMLINK_NOFOLLOW).ok()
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
pub fn identity(stat: &Stat) -> Identity {
    (stat.st_ino as u64, stat.st_size as u64, stat.st_ctime as i64, stat.st_ctime_nsec as i64)
}
