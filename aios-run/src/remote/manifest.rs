//! Which content each `file` value stands for.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use aios_spec::Step;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::stamp::{Contents, Stamp};

const LONGEST_PATH: usize = 4096;

/// From each path to the hash of its content.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Manifest(BTreeMap<PathBuf, String>);

impl Manifest {
    /// Without the files that could not be read.
    pub fn of<'s>(stamps: impl IntoIterator<Item = &'s Stamp>) -> Manifest {
        let files = stamps.into_iter().flat_map(Stamp::hashed_files);
        let sound = files.filter(|(_, hash)| hash.bytes().all(|it| it.is_ascii_hexdigit()));
        Manifest(sound.map(|(path, hash)| (plain(path), hash.into())).collect())
    }

    /// As the files are now.
    pub(super) fn taken(paths: &[PathBuf], contents: &Contents) -> Manifest {
        Manifest::of([&Stamp::default().with_files(paths, contents)])
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.0.iter().map(|(path, hash)| (path.as_path(), hash.as_str()))
    }

    pub fn get(&self, path: &Path) -> Option<&str> {
        self.0.get(path).map(String::as_str)
    }

    /// Gives what it had for those paths.
    pub fn update(&mut self, newer: Manifest) -> Manifest {
        Manifest(
            newer
                .0
                .into_iter()
                .filter_map(|(path, hash)| self.0.insert(path.clone(), hash).map(|old| (path, old)))
                .collect(),
        )
    }

    pub fn forget(&mut self, others: &Manifest) {
        others.0.keys().for_each(|path| drop(self.0.remove(path)));
    }

    pub(super) fn add_missing(&mut self, others: Manifest) {
        for (path, hash) in others.0 {
            self.0.entry(path).or_insert(hash);
        }
    }

    /// Those that `earlier` does not have as they are.
    pub fn since(mut self, earlier: &Manifest) -> Manifest {
        self.0.retain(|path, hash| earlier.0.get(path) != Some(hash));
        self
    }

    /// Those that any string in the values names.
    pub(super) fn named_in<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Manifest {
        let (mut named, mut unopened) = (BTreeMap::new(), Vec::from_iter(values));
        while let Some(value) = unopened.pop() {
            match value {
                Value::String(path) if path.len() <= LONGEST_PATH => {
                    let known = self.0.get_key_value(&plain(path.as_ref()));
                    named.extend(known.map(|(path, hash)| (path.clone(), hash.clone())));
                }
                Value::Array(items) => unopened.extend(items),
                Value::Object(members) => unopened.extend(members.values()),
                _ => {}
            }
        }
        Manifest(named)
    }
}

/// Makes the paths of the project's files start from its root, which is elsewhere on each machine.
pub(crate) fn unroot(value: &mut Value, root: &Path) {
    match value {
        Value::String(path) => {
            if let Some(within) =
                Path::new(path).strip_prefix(root).ok().filter(|it| root.join(it).is_file())
            {
                *path = within.display().to_string();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| unroot(item, root)),
        Value::Object(members) => members.values_mut().for_each(|member| unroot(member, root)),
        _ => {}
    }
}

/// The same, for the step's outputs that may name files.
pub(super) fn unroot_outputs(outputs: &mut Value, step: &Step, root: &Path) {
    for output in step.task.outputs.iter().filter(|it| it.ty.has_paths()) {
        outputs.get_mut(&*output.name).into_iter().for_each(|value| unroot(value, root));
    }
}

/// So that `./a` and `a` are one file.
fn plain(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}
