//! What the page is told of a run. `page/views.d.ts` has the same shapes.

mod layout;
mod level;
mod question;
mod step;
mod values;

use std::path::Path;

use aios_run::{Outline, Report, RunFolder, StepReport, Store};

pub use layout::Layouts;
pub use values::data_address;

pub struct Viewer<'r> {
    pub report: &'r Report,
    outline: Outline<'r>,
    folder: RunFolder,
    root: &'r Path,
    layouts: &'r Layouts,
}

impl<'r> Viewer<'r> {
    pub fn new(report: &'r Report, root: &'r Path, layouts: &'r Layouts) -> Viewer<'r> {
        let folder = Store::of(root).run(report.opening.run_id.clone());
        Viewer { report, outline: report.outline(), folder, root, layouts }
    }

    fn find(&self, id: &str) -> Result<&'r StepReport, String> {
        self.outline.step(id).ok_or_else(|| format!("This run has no step {id}."))
    }
}
