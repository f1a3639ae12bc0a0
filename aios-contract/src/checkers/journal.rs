//! Every migration is in Drizzle's journal, in order.

use std::collections::BTreeSet;
use std::path::Path;

use aios_spec::{Disk, Files};
use serde::Deserialize;

use super::{Finding, Inspection};
use crate::verify::Holding;

const JOURNAL: &str = "meta/_journal.json";

#[derive(Deserialize)]
struct Journal {
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    idx: usize,
    when: u64,
    tag: String,
}

pub fn check(Inspection { terms, root, tree_paths }: &Inspection) -> Finding {
    let paths = tree_paths();
    let journals = paths.iter().filter(|path| Path::new(path).ends_with(JOURNAL));
    let is_migration = |path: &&Path| {
        path.extension().is_some_and(|it| it == "sql")
            && path.file_name().is_some_and(|it| it.as_encoded_bytes()[0].is_ascii_digit())
    };
    let new_migrations = terms.products().map(Path::new).filter(is_migration);
    let folders = journals
        .filter_map(|path| Path::new(path).ancestors().nth(2))
        .chain(new_migrations.filter_map(Path::parent));
    let folders: BTreeSet<_> = folders.filter(|folder| root.join(folder).is_dir()).collect();
    let faults: Vec<_> = folders.iter().flat_map(|folder| faults(root, folder)).collect();
    match faults.as_slice() {
        _ if folders.is_empty() => {
            (Holding::Unchecked, Some("the project has no migration journal".into()))
        }
        [] => (Holding::Passed, None),
        _ => (Holding::Failed, Some(faults.join("\n"))),
    }
}

fn faults(root: &Path, folder: &Path) -> Vec<String> {
    let name = folder.join(JOURNAL).display().to_string();
    let read = Disk.read(&root.join(&name)).map_err(|error| error.to_string());
    let Journal { entries } = match read
        .and_then(|text| serde_json::from_str(&text).map_err(|error| error.to_string()))
    {
        Ok(journal) => journal,
        Err(why) => {
            return vec![format!(
                "cannot read {name}: {why}; without Drizzle, give the layer other `checkers` in aios.toml"
            )];
        }
    };
    let files = Disk.list(&root.join(folder));
    let migrations: BTreeSet<_> =
        files.iter().filter_map(|path| path.file_name()?.to_str()?.strip_suffix(".sql")).collect();
    let unlisted = migrations.iter().filter(|tag| !entries.iter().any(|entry| entry.tag == **tag));
    let mut faults: Vec<_> =
        unlisted.map(|tag| format!("{tag}.sql is not in {name}; add its entry")).collect();
    let absent = entries.iter().filter(|entry| !migrations.contains(entry.tag.as_str()));
    faults.extend(
        absent.map(|entry| format!("{name} lists {0}, but there is no {0}.sql", entry.tag)),
    );
    // Drizzle passes over a migration that is not later than the last one that it has run.
    let is_ordered = |one: &Entry, next: &Entry| {
        one.idx < next.idx && one.when < next.when && one.tag < next.tag
    };
    let misplaced =
        entries.iter().zip(entries.iter().skip(1)).filter(|(one, next)| !is_ordered(one, next));
    faults.extend(misplaced.map(|(one, next)| format!("in {name}, {} is out of order: its `idx`, `when` and `tag` must come after those of {}", next.tag, one.tag)));
    faults
}
