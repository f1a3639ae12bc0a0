//! What a layer checks in a task's files.

mod journal;
mod linters;

use std::path::Path;

use aios_process::Command;
use aios_spec::config::Checker;

use crate::program;
use crate::terms::Terms;
use crate::verify::{Holding, judge};

pub type Finding = (Holding, Option<String>);

pub struct Inspection<'i> {
    pub terms: &'i Terms,
    pub root: &'i Path,
    /// The project's files, some of which may be gone.
    pub tree_paths: &'i (dyn Fn() -> Vec<String> + Sync),
}

pub async fn run(name: &str, custom: Option<&Checker>, inspection: &Inspection<'_>) -> Finding {
    let Some(Checker { command: words, extensions }) = custom else {
        return if name == "migration-journal" {
            journal::check(inspection)
        } else {
            linters::check(name, inspection).await
        };
    };
    let files = inspection.files(extensions);
    let Some((program, arguments)) = words.split_first().filter(|_| !files.is_empty()) else {
        return nothing_to_check();
    };
    let mut command = Command::new(inspection.find(program).unwrap_or(program.into()));
    command.args(arguments).args(files);
    judge(program::run(command, inspection.root, inspection.terms.settings.timeout).await)
}

fn nothing_to_check() -> Finding {
    (Holding::Unchecked, Some("none of the task's files is of its kind".into()))
}

impl Inspection<'_> {
    /// Each starts with `./`, so that none can pass for an option.
    fn files(&self, extensions: &[impl AsRef<str>]) -> Vec<String> {
        let is_wanted = |path: &&str| {
            let own = Path::new(path).extension().unwrap_or_default();
            extensions.is_empty()
                || extensions
                    .iter()
                    .any(|it| own.eq_ignore_ascii_case(it.as_ref().trim_start_matches('.')))
        };
        self.terms.products().filter(is_wanted).map(|path| format!("./{path}")).collect()
    }

    /// The project's own copy of a program comes first.
    fn find(&self, program: &str) -> Option<std::path::PathBuf> {
        let own = self
            .root
            .ancestors()
            .flat_map(|folder| [folder.join("node_modules/.bin"), folder.join(".venv/bin")]);
        let folders = own.chain(
            std::env::var_os("PATH").iter().flat_map(std::env::split_paths).collect::<Vec<_>>(),
        );
        which::which_in(program, std::env::join_paths(folders).ok(), self.root).ok()
    }
}
