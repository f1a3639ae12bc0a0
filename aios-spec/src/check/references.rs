//! Finding and reading the files that a workflow refers to, each once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aios_plugin_api::Manifest;

use super::Checker;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::files::FileKind;
use crate::model::Text;
use crate::prompt::Handlebars;
use crate::read::RuleFile;
use crate::source::Span;
use crate::types::Schema;

#[derive(Default)]
pub struct Opened {
    found: HashMap<String, Option<PathBuf>>,
    texts: HashMap<PathBuf, Result<(Arc<String>, Span), String>>,
    /// Each with whether it is wasm.
    pub manifests: HashMap<PathBuf, Result<(Manifest, bool), String>>,
    pub rules: HashMap<(PathBuf, &'static str), Option<Arc<RuleFile>>>,
    /// The agent files of the squad.
    pub agents: Option<Arc<[PathBuf]>>,
    pub templates: HashMap<PathBuf, Option<Arc<Handlebars>>>,
    pub schemas: HashMap<PathBuf, Option<Arc<Schema>>>,
}

impl Checker<'_> {
    /// Tries the workflow's folder, then the root. The result is relative to the root.
    pub(super) fn find(&mut self, written: &str) -> Option<PathBuf> {
        if let Some(known) = self.opened.found.get(written) {
            return known.clone();
        }
        let setting = &self.setting;
        let mut candidates =
            [setting.folder, setting.root].into_iter().map(|base| base.join(written));
        let found = candidates.find(|path| setting.files.kind(path) == Some(FileKind::File));
        let found = found.map(|path| self.relative_to_root(&path));
        self.opened.found.insert(written.to_owned(), found.clone());
        found
    }

    pub(super) fn relative_to_root(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.setting.root).unwrap_or(path).components().collect()
    }

    /// Like [`Checker::find`], and reports a file that is not there.
    pub(super) fn require(&mut self, written: &Text, what: &str) -> Option<PathBuf> {
        let found = self.find(written);
        if found.is_none() {
            let message = format!("the {what} `{written}` does not exist");
            self.report_missing(written, Diagnostic::new(Code::MissingFile, written.span, message));
        }
        found
    }

    /// Like [`Checker::require`], for a file that no run reads.
    pub(super) fn mention(&mut self, written: &Text, what: &str) -> Option<PathBuf> {
        let found = self.find(written);
        if found.is_none() {
            let problem = Diagnostic::new(
                Code::StalePath,
                written.span,
                format!("the {what} `{written}` does not exist"),
            );
            self.report(problem.help("this step does not use it, so mend the path or take it out"));
        }
        found
    }

    pub(super) fn report_missing(&mut self, written: &str, problem: Diagnostic) {
        let [folder, root] =
            [self.setting.folder, self.setting.root].map(|it| self.sources.show(it));
        let searched = if folder == root {
            format!("`{root}`")
        } else {
            format!("`{folder}` and in `{root}`")
        };
        let meant = self.neighbour(Path::new(written)).map(|path| path.display().to_string());
        self.report(
            problem.help(format!("create it; it was looked for in {searched}")).did_you_mean(meant),
        );
    }

    /// A file beside the missing one, with nearly its name.
    fn neighbour(&self, written: &Path) -> Option<PathBuf> {
        /// Each look lists a folder, so a flood of errors goes without.
        const MAX_PROBLEMS: usize = 2000;
        let parent = written.parent().filter(|_| self.diagnostics.len() < MAX_PROBLEMS)?;
        let bases = [self.setting.folder, self.setting.root];
        let beside = bases.into_iter().flat_map(|base| self.setting.files.list(&base.join(parent)));
        let beside: Vec<_> = beside.collect();
        let stem = closest(
            written.file_stem()?.to_str()?,
            beside.iter().filter_map(|path| path.file_stem()?.to_str()),
        )?;
        let found = beside.iter().find(|path| path.file_stem().is_some_and(|it| it == stem))?;
        Some(parent.join(found.file_name()?))
    }

    /// The text of a file that was found, and its span.
    pub(super) fn open(&mut self, path: &Path) -> Result<(Arc<String>, Span), String> {
        if !self.opened.texts.contains_key(path) {
            let full = self.setting.root.join(path);
            let text = self.setting.files.read(&full).map(Arc::new);
            let opened = text.map(|text| (text.clone(), self.sources.add(&full, text)));
            let worded = opened.map_err(|error| format!("cannot read {}: {error}", path.display()));
            self.opened.texts.insert(path.into(), worded);
        }
        self.opened.texts[path].clone()
    }

    /// Like [`Checker::open`], and reports at `reference` a file that cannot be read.
    pub(super) fn read(&mut self, path: &Path, reference: Span) -> Option<(Arc<String>, Span)> {
        self.open(path)
            .map_err(|why| self.report(Diagnostic::new(Code::UnreadableFile, reference, why)))
            .ok()
    }
}

/// The span of a place in a file, given as its line and column from 1.
pub fn place_in(text: &str, file: Span, line: usize, column: usize) -> Span {
    let above: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let start = text.floor_char_boundary(above + column.saturating_sub(1));
    file.part(start..start + 1)
}
