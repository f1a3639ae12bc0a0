//! All that `aios validate`, `--fix` and `migrate` do with one text.

use std::io;
use std::path::{Path, PathBuf};

use aios_spec::{Analysis, FileKind, Files, migrate};

const PATH: &str = "/workflow.md";

struct OneFile<'t>(&'t str);

impl Files for OneFile<'_> {
    fn kind(&self, path: &Path) -> Option<FileKind> {
        (path == PATH).then_some(FileKind::File)
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        self.kind(path).map(|_| self.0.to_owned()).ok_or(io::ErrorKind::NotFound.into())
    }

    fn list(&self, _: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
}

pub fn read(text: &str) {
    let files = OneFile(text);
    let mut analysis = Analysis::new(&files, "/".into());
    analysis.add(PATH.as_ref()).expect("the file is there");
    for problem in analysis.diagnostics.iter().take(20) {
        problem.render(&analysis.sources, false, false);
    }
    let fixes = analysis.diagnostics.iter().filter_map(|it| it.fix.as_deref().cloned());
    migrate::apply(text, fixes.map(|(span, text)| (span.range(), text)).collect());
    migrate::migrate(text);
}
