//! Everything under `.aios/`. Each run has a folder and a journal of its own, so runs never wait
//! for one another, and starting one costs the same however many came before.

mod cache;
mod cleaning;
mod database;
mod folder;
mod follower;
mod journal;
mod read_lock;
mod replies;
mod snapshot;
mod state_file;
mod syncer;
mod value_store;

use std::collections::BinaryHeap;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

pub(crate) use cache::Cache;
pub use cache::CacheEntry;
pub use cleaning::{Cleaned, Cleaning};
pub(crate) use folder::file_name;
pub use folder::{Claim, RunFolder};
pub use follower::Follower;
pub use journal::Summary;
pub(crate) use snapshot::Snapshot;
pub(crate) use state_file::StateFile;

use crate::error::{At, Error};

pub(crate) const DATA_FOLDER: &str = ".aios";

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

/// A project's run data.
pub struct Store {
    root: PathBuf,
}

impl Store {
    pub fn of(root: &Path) -> Store {
        Store { root: root.into() }
    }

    /// The store of the nearest folder, from `folder` upwards, that is a project or has had a run.
    pub fn nearest(folder: &Path) -> Store {
        let is_root =
            |it: &&Path| it.join(DATA_FOLDER).is_dir() || it.join(aios_spec::CONFIG_FILE).exists();
        Store::of(folder.ancestors().find(is_root).unwrap_or(folder))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn runs_folder(&self) -> PathBuf {
        self.root.join(DATA_FOLDER).join("runs")
    }

    pub(crate) fn cache(&self) -> Cache {
        Cache::at(self.root.join(DATA_FOLDER).join("cache.db"))
    }

    pub(crate) fn create_run(&self) -> Result<RunFolder, Error> {
        // Ids sort by time, and their random end keeps them apart across projects and machines.
        let id = format!(
            "{}{:06x}",
            Timestamp::now().strftime("%Y%m%d-%H%M%S-%3f"),
            fastrand::u32(..1 << 24)
        );
        self.make_run(id)
    }

    /// The run's folder, which is made if it is not there.
    pub fn make_run(&self, id: String) -> Result<RunFolder, Error> {
        if file_name(&id) != id || id.is_empty() {
            return Err(Error::refused(format!("`{id}` is no run's id")));
        }
        let run = self.run(id);
        self.make_folder(&run.path).map(|_| run)
    }

    /// `path` is, or starts from, the folder of run data.
    pub fn make_folder(&self, path: &Path) -> Result<PathBuf, Error> {
        let [path, ignore] =
            [path, ".gitignore".as_ref()].map(|it| self.root.join(DATA_FOLDER).join(it));
        DirBuilder::new().recursive(true).mode(0o700).create(&path).at(&path)?;
        if !ignore.metadata().is_ok_and(|it| it.len() > 0) {
            fs::write(&ignore, "*\n").at(&ignore)?;
        }
        Ok(path)
    }

    pub fn run(&self, id: String) -> RunFolder {
        RunFolder { path: self.runs_folder().join(&id), id }
    }

    /// Newest first.
    pub fn runs(&self) -> impl Iterator<Item = RunFolder> {
        let entries = fs::read_dir(self.runs_folder()).into_iter().flatten().flatten();
        // Most callers want only the first few of many, so they are put in order as they are taken.
        let mut ids: BinaryHeap<_> =
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        std::iter::from_fn(move || ids.pop()).map(|id| self.run(id))
    }

    /// The run whose id starts or ends with `wanted`, or else the latest.
    pub fn find(&self, wanted: Option<&str>) -> Result<RunFolder, Error> {
        let root = self.root.display();
        let mut runs = self.runs();
        let Some(wanted) = wanted else {
            let none = || {
                Error::refused(format!(
                    "there is no run in {root}; to look in another project, add `-C DIR`"
                ))
            };
            return runs.find(|run| !matches!(run.summary(), Ok(None))).ok_or_else(none);
        };
        let mut matching =
            runs.filter(|run| run.id.starts_with(wanted) || run.id.ends_with(wanted));
        match (matching.next(), matching.next()) {
            (Some(only), None) => Ok(only),
            (None, _) => Err(Error::refused(format!(
                "there is no run `{wanted}` in {root}; `aios runs` lists them"
            ))),
            _ => Err(Error::refused(format!(
                "several runs match `{wanted}`; `aios runs` lists them"
            ))),
        }
    }
}

/// Readers see the old file or the new one, never a part, even after a power cut.
pub(crate) fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let usual = fs::Permissions::from_mode(0o666);
    let mut file =
        io::BufWriter::new(tempfile::Builder::new().permissions(usual).tempfile_in(folder)?);
    write(&mut file)?;
    let file = file.into_inner().map_err(io::IntoInnerError::into_error)?;
    file.as_file().sync_data()?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

pub(crate) fn write_json(file: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *file, value)?;
    file.write_all(b"\n")
}
