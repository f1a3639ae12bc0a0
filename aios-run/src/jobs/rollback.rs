//! `rollback: true`: saves the files that a step declares, and puts them back.
//!
//! The copies last until the step settles, so a try after a crash still has the true originals.
//! What a rollback displaces is kept in the run's `rejected` folder.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use aios_plugin_api::Values;
use aios_spec::StepId;
use serde::{Deserialize, Serialize};

use super::{Jobs, Surroundings, in_background};
use crate::stamp::files_under;
use crate::store::{write_atomically, write_json};

const MANIFEST: &str = "manifest.json";

#[derive(Serialize, Deserialize)]
struct Snapshot {
    /// Files and folders that are watched, whether or not they existed.
    places: Vec<PathBuf>,
    /// Each file that was there, and the name of its copy.
    copies: BTreeMap<PathBuf, String>,
}

impl Jobs<'_> {
    fn rollback_folder(&self, id: StepId) -> Option<PathBuf> {
        let step = &self.plan[id];
        step.gates
            .iter()
            .any(|gate| gate.rollback)
            .then(|| self.around.folder.rollback_folder(&step.task.id))
    }

    pub(super) async fn prepare_rollback(&self, id: StepId, inputs: &Values) -> io::Result<()> {
        let Some(folder) = self.rollback_folder(id).filter(|it| !it.join(MANIFEST).exists()) else {
            return Ok(());
        };
        let mut places = self.input_paths(id, inputs);
        // Where a step will write is not known yet, but it is often told by a string.
        if self.plan[id].task.outputs.iter().any(|output| output.ty.has_paths()) {
            let strings = inputs.values().filter_map(|value| value.as_str());
            places.extend(
                strings.map(PathBuf::from).filter(|path| self.around.root.join(path).is_file()),
            );
        }
        let places = places.iter().map(|path| self.around.root.join(path)).collect();
        in_background(move || save(&folder, places)).await
    }

    /// Gives what there is to say about it.
    pub(super) async fn roll_back(&self, id: StepId, outputs: &Values) -> Option<String> {
        let folder = self.rollback_folder(id)?;
        let produced: Vec<_> =
            self.output_paths(id, outputs).iter().map(|path| self.around.root.join(path)).collect();
        let (around, rejected) =
            (self.around.clone(), self.around.folder.rejected_folder(&self.plan[id].task.id));
        match in_background(move || restore(&folder, &produced, &rejected, &around)).await {
            Ok(lost) if lost.is_empty() => None,
            Ok(lost) => Some(format!(
                "cannot roll back {}: to have a file saved first, make it a `file` input",
                lost.join(", ")
            )),
            Err(error) => Some(format!("the rollback failed: {error}")),
        }
    }

    pub(crate) fn discard_rollback(&self, id: StepId) {
        if let Some(folder) = self.rollback_folder(id) {
            // It is not there if the step never ran.
            let _ = fs::remove_dir_all(folder);
        }
    }
}

fn save(folder: &Path, places: Vec<PathBuf>) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut copies = BTreeMap::new();
    for (number, file) in places.iter().flat_map(|place| files_under(place)).enumerate() {
        fs::copy(&file, folder.join(number.to_string()))?;
        copies.insert(file, number.to_string());
    }
    write_atomically(&folder.join(MANIFEST), |file| write_json(file, &Snapshot { places, copies }))
}

/// Gives the produced files that were changed and that it has no copy of.
fn restore(
    folder: &Path,
    produced: &[PathBuf],
    rejected: &Path,
    around: &Surroundings,
) -> io::Result<Vec<String>> {
    let manifest = folder.join(MANIFEST);
    let Snapshot { places, copies } = serde_json::from_slice(&fs::read(&manifest)?)?;
    // By the file system's clock, which is coarser than ours.
    let saved_at = fs::metadata(&manifest)?.modified()?;
    let shown = |file: &Path| file.strip_prefix(&around.root).unwrap_or(file).to_owned();
    let set_aside = |file: &Path| {
        let inside: PathBuf =
            shown(file).components().filter(|it| matches!(it, Component::Normal(_))).collect();
        let target = rejected.join(inside);
        fs::create_dir_all(target.parent().unwrap_or(rejected))?;
        fs::copy(file, target).map(drop)
    };

    let mut lost = Vec::new();
    for file in places.iter().chain(produced).flat_map(|place| files_under(place)) {
        let Ok(metadata) = fs::metadata(&file) else { continue };
        let since_saving = |time: io::Result<SystemTime>| time.is_ok_and(|time| time >= saved_at);
        if copies.contains_key(&file) {
            continue;
        }
        if places.iter().any(|place| file.starts_with(place)) || since_saving(metadata.created()) {
            set_aside(&file)?;
            fs::remove_file(&file)?;
        } else if since_saving(metadata.modified()) {
            lost.push(shown(&file).display().to_string());
        }
    }
    for (file, copy) in &copies {
        let copy = folder.join(copy);
        if around.contents.hash(file) != around.contents.hash(&copy) {
            if file.exists() {
                set_aside(file)?;
            }
            fs::create_dir_all(file.parent().unwrap_or(file))?;
            fs::copy(copy, file)?;
        }
    }
    Ok(lost)
}
