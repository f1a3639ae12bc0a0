//! `aios lock`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use aios_spec::{Code, Disk, Files, LOCK_FILE, Lock};
use anyhow::Context;

use crate::exit::Exit;
use crate::{load, terminal, words};

/// With one of these, the lock would lack something that a run uses.
const UNLOCKABLE: [Code; 5] =
    [Code::NoTask, Code::BadConfig, Code::MissingFile, Code::UnreadableFile, Code::BadPlugin];

pub fn lock(paths: &[PathBuf]) -> anyhow::Result<Exit> {
    let analysis = load::analyse(paths)?;
    load::refuse(&analysis, "what is to be locked", |it| UNLOCKABLE.contains(&it.code))?;
    let mut locks = BTreeMap::new();
    for workflow in &analysis.workflows {
        let root = workflow.root.as_path();
        if !locks.contains_key(root) {
            // A part of a project keeps the entries of its other workflows.
            let is_whole = paths
                .iter()
                .any(|path| path.canonicalize().is_ok_and(|path| root.starts_with(path)));
            locks.insert(
                root,
                if is_whole || !root.join(LOCK_FILE).exists() {
                    Lock::default()
                } else {
                    read(root)?
                },
            );
        }
        let own = Lock::of(workflow, &Disk).map_err(anyhow::Error::msg)?;
        locks.entry(root).or_default().extend(own);
    }
    for (root, lock) in locks {
        let (path, text) = (root.join(LOCK_FILE), lock.to_text().map_err(anyhow::Error::msg)?);
        Disk.replace(&path, text.as_bytes())
            .with_context(|| format!("cannot write {}", words::path(&path)))?;
        terminal::tell(&format!(
            "Locked {} in {}.\n",
            words::count(lock.count(), "item"),
            words::path(&path)
        ));
    }
    Ok(Exit::Succeeded)
}

fn read(root: &Path) -> anyhow::Result<Lock> {
    let path = root.join(LOCK_FILE);
    let lock =
        Disk.read(&path).map_err(|error| error.to_string()).and_then(|text| Lock::parse(&text));
    lock.map_err(|why| anyhow::anyhow!("cannot read {}: {why}", words::path(&path)))
}
