//! A workflow as it was submitted. Any machine can make the same plan of it, whatever its own files.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use aios_run::Contents;
use aios_spec::{Analysis, Disk, FileKind, Files, Plan, Workflow};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::error::Error;

/// Its paths start from the project's root.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Bundle {
    workflow: PathBuf,
    targets: Vec<String>,
    /// What reading the workflow found at each path that it looked at.
    seen: BTreeMap<PathBuf, Seen>,
    /// Of all that was read, and all that the steps refer to.
    hashes: BTreeMap<PathBuf, String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Seen {
    is_a_folder: bool,
    entries: Vec<PathBuf>,
    text: Option<String>,
    base64: Option<String>,
}

impl Bundle {
    pub fn of(
        Workflow { path, root, plan, .. }: &Workflow,
        targets: &[String],
    ) -> Result<Bundle, Error> {
        let recorder = Recorder { root, seen: Mutex::default() };
        let digests =
            |plan: &Plan| Vec::from_iter(plan.all_steps().iter().map(|step| step.task.digest));
        if analyse(&recorder, path, targets)
            .is_none_or(|again| digests(&again.plan) != digests(plan))
        {
            return Err(Error::Refused(format!(
                "{} changed while it was being submitted",
                path.display()
            )));
        }
        let seen = recorder.seen.into_inner().unwrap_or_else(PoisonError::into_inner);
        let read = seen
            .iter()
            .filter(|(_, it)| it.text.is_some() || it.base64.is_some())
            .map(|(path, _)| path.clone());
        let referred = plan
            .all_steps()
            .into_iter()
            .flat_map(|step| &step.files)
            .map(|it| within(root, &root.join(it)));
        let contents = Contents::new(root);
        let hashes =
            read.chain(referred).map(|path| (path.clone(), contents.hash(&path))).collect();
        Ok(Bundle { workflow: within(root, path), targets: targets.into(), seen, hashes })
    }

    pub fn name(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        let _ = serde_json::to_writer(&mut hasher, self);
        format!("projects/{}", hasher.finalize())
    }

    /// The workflow, as if its files stood under `root`. It looks at no disk.
    pub fn workflow(&self, root: &Path) -> Result<Workflow, Error> {
        analyse(&Replayer { root, bundle: self }, &root.join(&self.workflow), &self.targets)
            .ok_or_else(|| {
                Error::Refused("this aios finds no workflow in what was submitted".into())
            })
    }

    /// The files that are not as they were submitted.
    pub fn differences(&self, here: &Contents) -> Vec<&Path> {
        self.hashes
            .iter()
            .filter(|(path, hash)| here.hash(path) != **hash)
            .map(|(path, _)| &**path)
            .collect()
    }
}

fn analyse(files: &dyn Files, path: &Path, targets: &[String]) -> Option<Workflow> {
    let mut analysis = Analysis::new(files, PathBuf::new());
    analysis.aim_at(targets);
    analysis.add(&path.components().collect::<PathBuf>()).ok()?;
    analysis.workflows.pop()
}

fn within(root: &Path, path: &Path) -> PathBuf {
    pathdiff::diff_paths(path, root).unwrap_or(path.into())
}

struct Recorder<'r> {
    root: &'r Path,
    seen: Mutex<BTreeMap<PathBuf, Seen>>,
}

impl Recorder<'_> {
    fn note(&self, path: &Path, note: impl FnOnce(&mut Seen)) {
        note(
            self.seen
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(within(self.root, path))
                .or_default(),
        );
    }
}

impl Files for Recorder<'_> {
    fn kind(&self, path: &Path) -> Option<FileKind> {
        Disk.kind(path)
            .inspect(|kind| self.note(path, |it| it.is_a_folder = *kind == FileKind::Directory))
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        Disk.read(path).inspect(|text| self.note(path, |it| it.text = Some(text.clone())))
    }

    fn read_bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        Disk.read_bytes(path)
            .inspect(|bytes| self.note(path, |it| it.base64 = Some(BASE64_STANDARD.encode(bytes))))
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        let entries = Disk.list(folder);
        self.note(folder, |it| {
            (it.is_a_folder, it.entries) =
                (true, entries.iter().map(|it| within(folder, it)).collect())
        });
        entries
    }
}

struct Replayer<'r> {
    root: &'r Path,
    bundle: &'r Bundle,
}

impl Replayer<'_> {
    fn seen(&self, path: &Path) -> Option<&Seen> {
        self.bundle.seen.get(&within(self.root, path))
    }
}

impl Files for Replayer<'_> {
    fn kind(&self, path: &Path) -> Option<FileKind> {
        self.seen(path).map(|it| if it.is_a_folder { FileKind::Directory } else { FileKind::File })
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        self.seen(path).and_then(|it| it.text.clone()).ok_or(io::ErrorKind::NotFound.into())
    }

    fn read_bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let encoded =
            self.seen(path).and_then(|it| it.base64.as_ref()).ok_or(io::ErrorKind::NotFound)?;
        BASE64_STANDARD.decode(encoded).map_err(io::Error::other)
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        self.seen(folder).iter().flat_map(|it| &it.entries).map(|name| folder.join(name)).collect()
    }
}
