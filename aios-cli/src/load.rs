//! Reads the workflows that a command names, and shows what is wrong with them.

use std::path::{Path, PathBuf};

use aios_spec::{Analysis, Diagnostic, Disk, Severity, Workflow};
use anyhow::{Context, bail};

use crate::{terminal, words};

/// More than this are only counted: `validate` is the place to read them.
const WARNINGS_SHOWN: usize = 3;

pub fn analyse(paths: &[PathBuf]) -> anyhow::Result<Analysis<'static>> {
    let mut analysis =
        Analysis::new(&Disk, std::env::current_dir().context("cannot find the current folder")?);
    for path in paths {
        analysis.add(&absolute(path)?)?;
    }
    Ok(analysis)
}

/// Resolves the folders but not the file: a link to a shared workflow runs where the link is.
fn absolute(path: &Path) -> anyhow::Result<PathBuf> {
    let full =
        std::path::absolute(path).with_context(|| format!("cannot find `{}`", path.display()))?;
    let resolved = match (full.is_dir(), full.parent(), full.file_name()) {
        (false, Some(folder), Some(name)) => folder.canonicalize().map(|folder| folder.join(name)),
        _ => full.canonicalize(),
    };
    Ok(resolved.unwrap_or(full))
}

/// The one workflow at `path`, unless a diagnostic `is_fatal`.
pub fn workflow(path: &Path, is_fatal: impl Fn(&Diagnostic) -> bool) -> anyhow::Result<Workflow> {
    let mut analysis = analyse(&[path.to_owned()])?;
    let shown = words::path(path);
    let fatal: Vec<_> = analysis.diagnostics.iter().filter(|it| is_fatal(it)).collect();
    for diagnostic in &fatal {
        terminal::tell(
            &(diagnostic.render(&analysis.sources, false, console::colors_enabled_stderr())
                + "\n\n"),
        );
    }
    if !fatal.is_empty() {
        bail!("{shown} has {}", words::count(fatal.len(), "error"));
    }
    if analysis.workflows.len() > 1 {
        let paths: Vec<_> = analysis.workflows.iter().map(|it| words::path(&it.path)).collect();
        bail!("{shown} holds {} workflows; name one of them: {}", paths.len(), paths.join(", "));
    }
    mention_lesser_problems(&analysis, &shown);
    analysis.workflows.pop().with_context(|| format!("{shown} has no task"))
}

pub fn is_error(diagnostic: &Diagnostic) -> bool {
    diagnostic.severity(false) == Severity::Error
}

fn mention_lesser_problems(analysis: &Analysis, path: &str) {
    let problems: Vec<_> =
        analysis.diagnostics.iter().filter(|it| it.severity(false) != Severity::Note).collect();
    if problems.len() > WARNINGS_SHOWN {
        let total = words::count(problems.len(), "problem");
        return terminal::tell(&terminal::warning(&format!(
            "{path} has {total}; `aios validate` shows them"
        )));
    }
    for problem in problems {
        let place = analysis.sources.location(problem.span);
        terminal::tell(&terminal::warning(&format!(
            "{}:{}: {}",
            place.file, place.line, problem.message
        )));
    }
}
