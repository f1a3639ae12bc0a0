//! A copy of some files and folders, to put back later.
//!
//! It never follows a link, so it touches nothing outside the places that it was given. It never
//! destroys a file: whatever is in the way is kept.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::{DATA_FOLDER, write_atomically, write_json};

pub(crate) struct Snapshot {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    places: Vec<PathBuf>,
    /// Sorted, so that a folder comes before what it holds.
    items: BTreeMap<PathBuf, Item>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Item {
    /// Its copy is named by its hash.
    File {
        hash: String,
        mode: u32,
    },
    Folder {
        mode: u32,
    },
    Link {
        target: PathBuf,
    },
}

#[derive(Default)]
pub(crate) struct Restored {
    pub has_displaced: bool,
    /// Produced files that were edited, and of which there is no copy.
    pub unsaved: Vec<PathBuf>,
}

impl Snapshot {
    pub fn at(folder: PathBuf) -> Snapshot {
        Snapshot { folder }
    }

    fn manifest(&self) -> PathBuf {
        self.folder.join("manifest.json")
    }

    pub fn exists(&self) -> bool {
        self.manifest().exists()
    }

    /// There while a restore is unfinished, when the copies may be the only ones.
    fn guard(&self) -> PathBuf {
        self.folder.join("restoring")
    }

    pub fn discard(self) {
        if !self.guard().exists() {
            // It is not there if the step never ran.
            let _ = fs::remove_dir_all(self.folder);
        }
    }

    pub fn take(&self, places: Vec<PathBuf>) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut items = BTreeMap::new();
        for entry in places.iter().flat_map(|place| walk(place)) {
            let Some(item) = Item::at(entry.path())? else { continue };
            if let Item::File { hash, .. } = &item
                && !self.folder.join(hash).exists()
            {
                fs::copy(entry.path(), self.folder.join(hash))?;
            }
            items.insert(entry.into_path(), item);
        }
        write_atomically(&self.manifest(), |file| write_json(file, &Manifest { places, items }))
    }

    /// Also takes away what is new among `produced`. Displaced files go under `rejected`, by their
    /// path from `root`.
    pub fn restore(
        &self,
        produced: &[PathBuf],
        root: &Path,
        rejected: &Path,
    ) -> io::Result<Restored> {
        let guarded = || {
            fs::write(self.guard(), "")?;
            let restored = self.try_restore(produced, root, rejected)?;
            fs::remove_file(self.guard()).map(|()| restored)
        };
        guarded().map_err(|error: io::Error| {
            let comfort = format!("the originals are in {}", self.folder.display());
            io::Error::other(format!("the rollback failed: {error}; {comfort}"))
        })
    }

    fn try_restore(
        &self,
        produced: &[PathBuf],
        root: &Path,
        rejected: &Path,
    ) -> io::Result<Restored> {
        let Manifest { places, items } = serde_json::from_slice(&fs::read(self.manifest())?)?;
        // By the file system's clock, which is coarser than ours.
        let taken_at = fs::metadata(self.manifest())?.modified()?;
        let is_since = |time: io::Result<SystemTime>| time.is_ok_and(|time| time >= taken_at);
        let produced: Vec<_> = produced.iter().filter_map(|path| in_real_folder(path)).collect();
        let mut found: Vec<_> = places
            .iter()
            .chain(&produced)
            .flat_map(|it| walk(it))
            .map(DirEntry::into_path)
            .collect();
        found.sort();
        found.dedup();

        let mut restored = Restored::default();
        for path in found.iter().rev() {
            let (Some(now), metadata) = (Item::at(path)?, path.symlink_metadata()?) else {
                continue;
            };
            let is_watched = places.iter().any(|place| path.starts_with(place));
            match (items.get(path), &now) {
                (Some(Item::Folder { .. }), Item::Folder { .. }) => {}
                (Some(before), now) if before == now => {}
                _ if is_watched || is_since(metadata.created()) => {
                    displace(path, &now, root, rejected)?;
                    restored.has_displaced = true;
                }
                (_, Item::File { .. }) if is_since(metadata.modified()) => {
                    restored.unsaved.push(path.clone())
                }
                _ => {}
            }
        }
        items.iter().try_for_each(|(path, item)| self.put_back(path, item))?;
        Ok(restored)
    }

    fn put_back(&self, path: &Path, item: &Item) -> io::Result<()> {
        let is_there = path.symlink_metadata().is_ok();
        let mode = match item {
            Item::File { .. } | Item::Link { .. } if is_there => return Ok(()),
            Item::Link { target } => return symlink(target, path),
            Item::Folder { mode } => fs::create_dir_all(path).map(|()| mode)?,
            Item::File { hash, mode } => {
                fs::create_dir_all(path.parent().unwrap_or(path))?;
                fs::copy(self.folder.join(hash), path).map(|_| mode)?
            }
        };
        fs::set_permissions(path, fs::Permissions::from_mode(*mode))
    }
}

impl Item {
    /// `None` for a pipe, a socket or a device, which are left alone.
    fn at(path: &Path) -> io::Result<Option<Item>> {
        let metadata = path.symlink_metadata()?;
        let mode = metadata.permissions().mode();
        Ok(match metadata.file_type() {
            kind if kind.is_symlink() => Some(Item::Link { target: path.read_link()? }),
            kind if kind.is_dir() => Some(Item::Folder { mode }),
            kind if kind.is_file() => {
                Some(Item::File { hash: crate::stamp::hash_content(path)?, mode })
            }
            _ => None,
        })
    }
}

fn walk(place: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let entries = WalkDir::new(place).follow_root_links(false).into_iter();
    entries.filter_entry(|entry| entry.file_name() != DATA_FOLDER).flatten()
}

/// Resolves the links on the way to `path`, but not one at its end.
fn in_real_folder(path: &Path) -> Option<PathBuf> {
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

fn displace(path: &Path, item: &Item, root: &Path, rejected: &Path) -> io::Result<()> {
    if let Item::File { .. } = item {
        let parts = path.strip_prefix(root).unwrap_or(path).components();
        let target = rejected
            .join(parts.filter(|part| matches!(part, Component::Normal(_))).collect::<PathBuf>());
        write_atomically(&target, |file| io::copy(&mut fs::File::open(path)?, file).map(drop))?;
    }
    match item {
        Item::Folder { .. } => fs::remove_dir(path).or_else(|error| match error.kind() {
            // Something older was moved into it.
            io::ErrorKind::DirectoryNotEmpty => Ok(()),
            _ => Err(error),
        }),
        _ => fs::remove_file(path),
    }
}
