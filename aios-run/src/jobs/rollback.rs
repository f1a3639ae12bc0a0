//! `rollback: true`: saves the files that a step declares before each try, and puts them back.

use std::io;
use std::path::{Path, PathBuf};

use aios_plugin_api::Values;
use aios_spec::StepId;

use super::{Jobs, in_background};
use crate::store::Snapshot;

impl Jobs<'_> {
    fn snapshot(&self, id: StepId) -> Option<Snapshot> {
        let (step, folder) = (&self.plan[id], &self.around.folder);
        step.rolls_back().then(|| Snapshot::at(folder.rollback_folder(&self.site.name())))
    }

    pub(super) async fn prepare_rollback(&self, id: StepId, inputs: &Values) -> io::Result<()> {
        let Some(snapshot) = self.snapshot(id) else { return Ok(()) };
        // One that is there already is from a try that a crash cut short, or that was not undone.
        if snapshot.exists() {
            let news = self.restore(snapshot, Vec::new()).await?;
            news.iter().for_each(|news| {
                self.around.observer.warn(&format!("{}: {news}", self.site.label()))
            });
            return Ok(());
        }
        let root = &self.around.root;
        let mut places = self.input_paths(id, inputs);
        // Where a step will write is not known yet, but it is often told by a string.
        if self.plan[id].task.outputs.iter().any(|output| output.ty.has_paths()) {
            let strings = inputs.values().filter_map(|value| value.as_str());
            places.extend(strings.map(PathBuf::from).filter(|path| root.join(path).is_file()));
        }
        let mut places: Vec<_> =
            places.iter().map(|path| root.join(path).canonicalize()).collect::<Result<_, _>>()?;
        if let Ok(Some(terms)) = self.terms(id) {
            let root = root.canonicalize()?;
            places.extend(terms.paths().map(|path| root.join(path)));
        }
        in_background(move || snapshot.take(places)).await
    }

    /// Gives what there is to say about it.
    pub(super) async fn roll_back(&self, id: StepId, outputs: &Values) -> Option<String> {
        let snapshot = self.snapshot(id).filter(Snapshot::exists)?;
        let produced =
            self.output_paths(id, outputs).iter().map(|path| self.around.root.join(path)).collect();
        self.restore(snapshot, produced).await.unwrap_or_else(|error| Some(error.to_string()))
    }

    async fn restore(
        &self,
        snapshot: Snapshot,
        produced: Vec<PathBuf>,
    ) -> io::Result<Option<String>> {
        let (root, rejected) =
            (self.around.root.clone(), self.around.folder.rejected_folder(&self.site.name()));
        let kept_in = rejected.clone();
        let restored = in_background(move || snapshot.restore(&produced, &root, &rejected)).await?;
        let show = |path: &Path| {
            path.strip_prefix(&self.around.root).unwrap_or(path).display().to_string()
        };
        let unsaved = restored.unsaved.iter().map(|path| {
            format!(
                "cannot roll back {}: to have a file saved first, make it a `file` input",
                show(path)
            )
        });
        let done = restored
            .has_displaced
            .then(|| format!("its files were rolled back; what it left is in {}", show(&kept_in)));
        let lines: Vec<_> = done.into_iter().chain(unsaved).collect();
        Ok((!lines.is_empty()).then(|| lines.join("\n")))
    }

    pub(crate) fn discard_snapshot(&self) {
        self.snapshot(self.site.defined_as).into_iter().for_each(Snapshot::discard);
    }
}
