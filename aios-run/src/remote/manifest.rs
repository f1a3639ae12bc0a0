//! Which content each `file` value stands for.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::stamp::Stamp;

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

    pub fn iter(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.0.iter().map(|(path, hash)| (path.as_path(), hash.as_str()))
    }

    pub fn update(&mut self, newer: Manifest) {
        self.0.extend(newer.0);
    }

    /// Those that `earlier` does not have as they are.
    pub(super) fn since(mut self, earlier: &Manifest) -> Manifest {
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

const LONGEST_PATH: usize = 4096;

/// So that `./a` and `a` are one file.
fn plain(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}
