//! Writes verified outputs to the output folder.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use aios_plugin_api::Values;
use aios_spec::types::Type;
use aios_spec::{Step, StepId};
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use super::{Jobs, in_background};
use crate::error::{At, Error};
use crate::store::{file_name, write_atomically, write_json};

impl Jobs<'_> {
    pub(super) async fn publish(&self, id: StepId, outputs: &Values) -> Result<(), String> {
        for (output, name) in self.plan[id].output_files() {
            let Some(value) = outputs.get(&*output.name).filter(|value| !value.is_null()).cloned()
            else {
                continue;
            };
            let is_file = output.ty.members().contains(&Type::File);
            let original =
                value.as_str().filter(|_| is_file).map(|path| self.around.root.join(path));
            let (folder, target) = (
                self.output_folder.clone(),
                self.output_folder.join(&self.site.scene.folder).join(name),
            );
            let written =
                in_background(move || write_inside(&folder, &target, &value, original.as_deref()))
                    .await;
            written.map_err(|error| {
                format!("cannot write {name} in {}: {error}", self.output_folder.display())
            })?;
        }

        Ok(())
    }
}

/// Takes a discarded result's files away, as the step might be skipped this time.
pub(crate) fn withdraw(step: &Step, output_folder: &Path) -> Result<(), Error> {
    let files = step.output_files().map(|(_, name)| output_folder.join(name));
    let inner: Vec<_> = step.inner_steps().into_iter().flat_map(Step::output_files).collect();
    let folder = (!inner.is_empty()).then(|| output_folder.join(file_name(&step.task.id)));
    let below = folder.into_iter().flat_map(WalkDir::new).flatten().map(DirEntry::into_path);
    let below = below.filter(|file| inner.iter().any(|(_, name)| file.ends_with(name)));
    let mut ours = files
        .chain(below)
        .filter(|file| file.is_file() && leaves(output_folder, file).is_ok_and(|it| it.is_none()));
    ours.try_for_each(|file| fs::remove_file(&file).at(&file))
}

/// The link by which `target` is outside `folder`. One at its very end is replaced, not followed.
fn leaves<'t>(folder: &Path, target: &'t Path) -> io::Result<Option<&'t Path>> {
    let existing =
        target.ancestors().skip(1).find(|it| it.symlink_metadata().is_ok()).unwrap_or(target);
    Ok((!existing.canonicalize()?.starts_with(folder.canonicalize()?)).then_some(existing))
}

/// Makes the output folder, and refuses a `target` that a link puts outside it.
pub fn stays_inside(folder: &Path, target: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    leaves(folder, target)?.map_or(Ok(()), |link| {
        Err(io::Error::other(format!("{} is a link that leads out of it", link.display())))
    })
}

/// A `file` value is copied, a string is written as it is, and anything else as JSON.
fn write_inside(
    folder: &Path,
    target: &Path,
    value: &Value,
    original: Option<&Path>,
) -> io::Result<()> {
    stays_inside(folder, target)?;
    write_atomically(target, |file| match (original.filter(|path| path.is_file()), value) {
        (Some(original), _) => io::copy(&mut File::open(original)?, file).map(drop),
        (None, Value::String(text)) => file.write_all(text.as_bytes()),
        (None, other) => write_json(file, other),
    })
}
