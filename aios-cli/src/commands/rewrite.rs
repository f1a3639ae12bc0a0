//! `aios validate --fix` and `aios migrate`, which change a user's files and leave every other byte.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use aios_spec::migrate::{self, Edit};
use aios_spec::{Disk, Files};
use anyhow::Context;
use indexmap::IndexMap;
use similar::TextDiff;

use crate::args::Migrate;
use crate::exit::Exit;
use crate::{load, terminal, words};

/// One mend can bring another to light.
const MOST_ROUNDS: usize = 8;

pub fn fix(paths: &[PathBuf]) -> anyhow::Result<()> {
    let (mut mends, mut files) = (0, BTreeSet::new());
    for _ in 0..MOST_ROUNDS {
        let analysis = load::analyse(paths)?;
        let mut edits = IndexMap::<_, Vec<Edit>>::new();
        for (span, text) in analysis.diagnostics.iter().filter_map(|it| it.fix.as_deref().cloned())
        {
            edits
                .entry((analysis.sources.path(span), analysis.sources.text(span)))
                .or_default()
                .push((span.range(), text));
        }
        if edits.is_empty() {
            break;
        }
        for ((path, text), mut edits) in edits {
            // A file that is named twice has each mend twice.
            edits.sort_by_key(|(range, _)| range.start);
            edits.dedup();
            mends += edits.len();
            save(path, text, &migrate::apply(text, edits))?;
            files.insert(path.to_owned());
        }
    }
    terminal::tell(&format!(
        "Made {} in {}.\n",
        words::count(mends, "mend"),
        words::count(files.len(), "file")
    ));
    Ok(())
}

pub fn migrate(Migrate { paths, write }: &Migrate) -> anyhow::Result<Exit> {
    let analysis = load::analyse(paths)?;
    let tasks = analysis
        .workflows
        .iter()
        .flat_map(|workflow| &workflow.plan.steps)
        .map(|step| step.task.name.span);
    let files: IndexMap<_, _> =
        tasks.map(|span| (analysis.sources.path(span), analysis.sources.text(span))).collect();
    anyhow::ensure!(!files.is_empty(), "there is no task to migrate");
    let (mut changed, mut marks) = (0, 0);
    for (path, old) in files {
        let (name, new) = (words::path(path), migrate::migrate(old));
        if new == old {
            continue;
        }
        changed += 1;
        marks += new.matches("# TODO").count() - old.matches("# TODO").count();
        match write {
            true => save(path, old, &new)?,
            false => terminal::print_text(
                &TextDiff::from_lines(old, &new).unified_diff().header(&name, &name).to_string(),
            )?,
        }
    }
    let (files, marks) = (words::count(changed, "file"), words::count(marks, "place"));
    terminal::tell(&match (changed, write) {
        (0, _) => "There is nothing to migrate.\n".to_owned(),
        (_, true) => {
            format!("Changed {files}. Fill in the {marks} marked TODO, then run `aios validate`.\n")
        }
        (_, false) => format!(
            "This would change {files}, and mark {marks} with TODO. Add `--write` to do it.\n"
        ),
    });
    Ok(Exit::Succeeded)
}

/// `old` is the file's text as it was read, which has no byte order mark.
fn save(path: &Path, old: &str, new: &str) -> anyhow::Result<()> {
    let write = || {
        let bytes = Disk.read_bytes(path)?;
        let mark = bytes
            .strip_suffix(old.as_bytes())
            .filter(|it| it.is_empty() || *it == "\u{feff}".as_bytes());
        let mark =
            mark.context("it has changed since it was read, or its lines end in a bare CR")?;
        anyhow::Ok(Disk.replace(path, &[mark, new.as_bytes()].concat())?)
    };
    write().with_context(|| format!("cannot rewrite {}", words::path(path)))
}
