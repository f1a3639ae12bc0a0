//! What a step's result depends on, hashed part by part so that a difference can be named.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use aios_plugin_api::Values;
use aios_spec::Step;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use walkdir::WalkDir;

use crate::store::DATA_FOLDER;

const DEFINITION: &str = "definition";
const TEXT: &str = "text";
const MODEL: &str = "model";
const FILE: &str = "file:";
const INPUT: &str = "input:";

/// A file this fresh could change again without its time changing, so its hash is not remembered.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// From the name of each part to its hash.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp(IndexMap<String, String>);

#[derive(Debug, PartialEq)]
pub(crate) enum Change<'s> {
    Definition,
    Model,
    File(&'s str),
    Input(&'s str),
}

impl Stamp {
    /// The step's own text, and the files that it refers to.
    pub(crate) fn of_definition(step: &Step, contents: &Contents) -> Stamp {
        Stamp::of_text(step).with_files(&step.files, contents)
    }

    /// The same for each step, with one look at a file that several share.
    pub(crate) fn of_definitions<'s>(
        steps: &'s [Step],
        contents: &'s Contents,
    ) -> impl Iterator<Item = Stamp> {
        let mut hashes = HashMap::new();
        steps.iter().map(move |step| {
            let mut stamp = Stamp::of_text(step);
            for path in &step.files {
                let hash = hashes.entry(path.as_os_str()).or_insert_with(|| contents.hash(path));
                stamp.add_file(path, hash.clone());
            }
            stamp
        })
    }

    fn of_text(step: &Step) -> Stamp {
        let mut stamp = Stamp(IndexMap::with_capacity(1 + step.files.len()));
        stamp.0.insert(DEFINITION.into(), short_hash(step.task.digest.into()));
        if let Some(text) = step.wording.as_ref().and_then(|it| it.own_text(&step.task)) {
            stamp.0.insert(TEXT.into(), hash_value(&text.into()));
        }
        if step.nest.is_some() {
            step.inner_settings()
                .iter()
                .for_each(|(name, it)| stamp.add_input(name, hash_value(it)));
        }
        stamp
    }

    /// Only the files of these stamps.
    pub(crate) fn of_files<'s>(stamps: impl Iterator<Item = &'s Stamp>) -> Stamp {
        let files = stamps.flat_map(|stamp| &stamp.0).filter(|(part, _)| part.starts_with(FILE));
        Stamp(files.map(|(part, hash)| (part.clone(), hash.clone())).collect())
    }

    /// Whether the parts that both have are the same.
    pub(crate) fn agrees_with(&self, other: &Stamp) -> bool {
        self.0.iter().all(|(part, hash)| other.0.get(part).is_none_or(|theirs| theirs == hash))
    }

    fn add_file(&mut self, path: &Path, hash: String) {
        self.0.insert(format!("{FILE}{}", path.display()), hash);
    }

    pub(crate) fn add_input(&mut self, name: &str, hash: String) {
        self.0.insert(format!("{INPUT}{name}"), hash);
    }

    pub(crate) fn add_model(&mut self, fingerprint: Option<String>) {
        self.0.insert(MODEL.into(), hash_value(&fingerprint.into()));
    }

    pub(crate) fn has_file(&self, path: &str) -> bool {
        self.0.contains_key(&format!("{FILE}{path}"))
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.hashed_files().map(|(path, _)| path)
    }

    pub fn hashed_files(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.0
            .iter()
            .filter_map(|(part, hash)| Some((Path::new(part.strip_prefix(FILE)?), hash.as_str())))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn update(&mut self, newer: &Stamp) {
        self.0.extend(newer.0.clone());
    }

    /// The same, with each of these files as it is now.
    pub fn with_files(mut self, paths: &[PathBuf], contents: &Contents) -> Stamp {
        paths.iter().for_each(|path| self.add_file(path, contents.hash(path)));
        self
    }

    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        self.files().map(PathBuf::from).collect()
    }

    pub fn key(&self) -> [u8; 32] {
        let parts = self.0.iter().flat_map(|(part, hash)| [part, "\0", hash, "\0"]);
        blake3::hash(parts.collect::<String>().as_bytes()).into()
    }

    pub(crate) fn changes<'s>(&'s self, earlier: &'s Stamp) -> Vec<Change<'s>> {
        let differing = self.0.iter().filter(|(part, hash)| earlier.0.get(*part) != Some(hash));
        let gone = earlier.0.keys().filter(|part| !self.0.contains_key(*part));
        let name = |part: &'s String| match (part.strip_prefix(FILE), part.strip_prefix(INPUT)) {
            (Some(path), _) => Change::File(path),
            (_, Some(name)) => Change::Input(name),
            _ if part == MODEL => Change::Model,
            _ => Change::Definition,
        };
        let mut changes: Vec<_> = differing.map(|(part, _)| part).chain(gone).map(name).collect();
        changes.dedup();
        changes
    }
}

impl<'s> Change<'s> {
    pub fn file(&self) -> Option<&'s str> {
        if let Change::File(path) = self { Some(path) } else { None }
    }
    pub fn list(changes: &[Change]) -> String {
        let words = changes.iter().map(|change| match change {
            Change::Definition => "its definition".to_owned(),
            Change::Model => "its model".to_owned(),
            Change::File(path) => (*path).to_owned(),
            Change::Input(name) => format!("the input `{name}`"),
        });
        format!("{} changed", words.collect::<Vec<_>>().join(" and "))
    }
}

pub(crate) fn hash_value(value: &Value) -> String {
    let mut hasher = blake3::Hasher::new();
    // Writing to a hasher cannot fail, and a `Value` always serialises.
    let _ = serde_json::to_writer(&mut hasher, value);
    short_hash(hasher.finalize())
}

/// A hash of `values`, on top of an `earlier` one.
pub(crate) fn hash_values(earlier: &str, values: &Values) -> String {
    let mut hasher = blake3::Hasher::new();
    let _ = serde_json::to_writer(hasher.update(earlier.as_bytes()), values);
    short_hash(hasher.finalize())
}

/// Its first 128 bits, in hexadecimal.
pub(crate) fn short_hash(hash: blake3::Hash) -> String {
    let half = hash.as_bytes().first_chunk().map_or(0, |half| u128::from_be_bytes(*half));
    format!("{half:032x}")
}

/// Hashes files and folders under the project root, and remembers those that have not changed.
pub struct Contents {
    root: PathBuf,
    known: Mutex<HashMap<PathBuf, (Identity, String)>>,
    /// These are taken on trust, and not looked at.
    given: Stamp,
}

type Identity = (u64, u64, i64, i64);

impl Contents {
    pub fn new(root: &Path) -> Contents {
        Contents { root: root.into(), known: Mutex::default(), given: Stamp::default() }
    }

    /// For a machine that does not have the files.
    pub fn as_in(given: Stamp) -> Contents {
        Contents { given, ..Contents::new("".as_ref()) }
    }

    pub fn hash(&self, path: &Path) -> String {
        if !self.given.is_empty() {
            return self
                .given
                .0
                .get(&format!("{FILE}{}", path.display()))
                .cloned()
                .unwrap_or_default();
        }
        self.try_hash(&self.root.join(path))
            .unwrap_or_else(|error| format!("unreadable: {}", error.kind()))
    }

    fn try_hash(&self, path: &Path) -> io::Result<String> {
        let metadata = fs::metadata(path)?;
        if !metadata.is_dir() {
            return self.hash_file(path, &metadata);
        }
        let mut hasher = blake3::Hasher::new();
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.file_name() != DATA_FOLDER).flatten() {
            hasher
                .update(
                    entry.path().strip_prefix(path).unwrap_or(path).as_os_str().as_encoded_bytes(),
                )
                .update(&[0]);
            if entry.file_type().is_file() {
                hasher.update(self.hash_file(entry.path(), &entry.metadata()?)?.as_bytes());
            }
        }
        Ok(short_hash(hasher.finalize()))
    }

    fn hash_file(&self, path: &Path, metadata: &Metadata) -> io::Result<String> {
        if !metadata.is_file() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let identity = (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec());
        if let Some((_, hash)) = self.known().get(path).filter(|(known, _)| *known == identity) {
            return Ok(hash.clone());
        }
        let is_settled = metadata.modified()?.elapsed().is_ok_and(|age| age > CLOCK_TICK);
        let hash = hash_content(path)?;
        if is_settled {
            self.known().insert(path.into(), (identity, hash.clone()));
        }
        Ok(hash)
    }

    fn known(&self) -> MutexGuard<'_, HashMap<PathBuf, (Identity, String)>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn hash_content(path: &Path) -> io::Result<String> {
    Ok(short_hash(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize()))
}
