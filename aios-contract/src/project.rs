//! A project's root, the paths within it, and the place of its tasks' data.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};

use aios_spec::{CONFIG_FILE, Disk};

use crate::error::{At, Error};

pub(crate) const DATA_FOLDER: &str = ".aios";
pub(crate) const PLANS_FOLDER: &str = "planner-workflows";

/// Links that lead to links, as far as a system follows them.
const MOST_LINKS: usize = 40;

#[derive(Clone, Debug)]
pub struct Project {
    /// With every link resolved.
    pub root: PathBuf,
}

impl Project {
    pub fn at(root: &Path) -> Project {
        Project { root: resolve(root, MOST_LINKS) }
    }

    /// The nearest folder with an `aios.toml`; else the one that holds the plans; else the list's own.
    pub fn of_list(list: &Path) -> Project {
        let list = Project::at(list.parent().unwrap_or(list)).root;
        let configured = in_checkout(&list).find(|folder| folder.join(CONFIG_FILE).exists());
        let above_plans = || list.ancestors().find(|it| it.ends_with(PLANS_FOLDER))?.parent();
        Project { root: configured.or_else(above_plans).unwrap_or(&list).into() }
    }

    /// The nearest project, from `folder` upwards, that has a task in progress.
    pub fn at_work(folder: &Path) -> Option<Project> {
        let folder = Project::at(folder).root;
        let mut projects = in_checkout(&folder).map(|root| Project { root: root.into() });
        projects.find(|project| {
            project.sessions_folder(true).read_dir().is_ok_and(|mut it| it.next().is_some())
        })
    }

    pub(crate) fn sessions_folder(&self, open: bool) -> PathBuf {
        self.root.join(DATA_FOLDER).join(if open { "tasks/open" } else { "tasks/closed" })
    }

    /// The path from the root to where `path` really leads, which need not exist. `None` if it is outside.
    pub fn locate(&self, base: &Path, path: impl AsRef<Path>) -> Option<String> {
        let real = resolve(&base.join(path), MOST_LINKS);
        Some(real.strip_prefix(&self.root).ok()?.to_string_lossy().into_owned())
    }

    /// Whoever holds it may change lists, and open and close sessions.
    pub(crate) fn lock(&self) -> Result<File, Error> {
        let (data, folder) =
            (self.root.join(DATA_FOLDER), self.root.join(DATA_FOLDER).join("tasks"));
        let take = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            if !data.join(".gitignore").exists() {
                fs::write(data.join(".gitignore"), "*\n")?;
            }
            let lock = File::open(&folder)?;
            lock.lock().map(|()| lock)
        };
        take().at(&folder)
    }
}

/// `folder` and those above it, up to the top of its checkout: a worktree is a project of its own.
pub(crate) fn in_checkout(folder: &Path) -> impl Iterator<Item = &Path> {
    std::iter::successors(Some(folder), |folder| {
        folder.parent().filter(|_| !folder.join(".git").exists())
    })
}

/// Canonical as far as it exists. A link to nothing is followed too, as a write would follow it.
fn resolve(path: &Path, links_left: usize) -> PathBuf {
    if let Ok(real) = path.canonicalize() {
        return real;
    }
    let (Some(parent), Some(last)) = (path.parent(), path.components().next_back()) else {
        return path.into();
    };
    let parent = resolve(parent, links_left);
    match (last, parent.join(last).read_link()) {
        (Component::ParentDir, _) => parent.parent().unwrap_or(&parent).into(),
        (_, Ok(target)) if links_left > 0 => resolve(&parent.join(target), links_left - 1),
        _ => parent.join(last),
    }
}

pub(crate) fn write_atomically(path: &Path, content: &[u8]) -> Result<(), Error> {
    Disk.replace(path, content).at(path)
}
