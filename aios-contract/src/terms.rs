//! A contract together with all of `aios.toml` that bears on it, so that no later edit changes it.

use std::collections::BTreeMap;
use std::path::Path;

use aios_spec::Config;
use aios_spec::config::{Checker, Contracts};
use aios_spec::model::{Contract, ExpectedFile, Op, outside};
use serde::{Deserialize, Serialize};

use crate::project::{DATA_FOLDER, Project};

/// It is stored: change it only by adding fields with defaults.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    /// Each of its paths starts from the root, and has no link in it.
    pub contract: Contract,
    /// A checker with no command is a built-in one.
    pub(crate) checkers: BTreeMap<String, Option<Checker>>,
    pub(crate) companions: Vec<String>,
    pub(crate) settings: Contracts,
}

impl Terms {
    pub fn new(
        mut contract: Contract,
        has_companions: bool,
        project: &Project,
        config: &Config,
    ) -> Result<Terms, Vec<String>> {
        let mut problems = Vec::new();
        let layer = contract.layer.as_ref().map(|name| config.layer(name)).transpose();
        let layer = layer.map_err(|why| problems.push(why)).ok().flatten().unwrap_or_default();
        for path in contract
            .required_reads
            .iter_mut()
            .chain(contract.files.iter_mut().map(|file| &mut file.path))
        {
            if !project.root.join(&*path).exists() {
                *path = aios_spec::data::composed(path).into_owned();
            }
            let is_ours = |real: &str| {
                Path::new(real).iter().any(|name| name == ".git" || name == DATA_FOLDER)
            };
            match project.locate(&project.root, &*path) {
                None => problems.push(outside(path)),
                Some(real) if is_ours(&real) => problems
                    .push(format!("{path} belongs to git or to aios; name a file of the project")),
                Some(real) if project.root.join(&real).is_dir() => {
                    problems.push(format!("{path} is a folder; name each file"))
                }
                Some(real) => *path = real,
            }
        }
        let repeats = contract
            .files
            .iter()
            .enumerate()
            .filter(|(at, file)| contract.files[..*at].iter().any(|it| it.path == file.path));
        problems.extend(
            repeats
                .map(|(_, file)| format!("{} is in `files_expected` twice; keep one", file.path)),
        );
        if !problems.is_empty() {
            return Err(problems);
        }
        Ok(Terms {
            contract,
            checkers: layer
                .checkers
                .into_iter()
                .map(|name| (name.clone(), config.checkers.get(&name).cloned()))
                .collect(),
            companions: if has_companions { layer.companions } else { Vec::new() },
            settings: config.contracts.clone(),
        })
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.contract.files.iter().map(|file| file.path.as_str())
    }

    /// The files that are there when the task is done.
    pub(crate) fn products(&self) -> impl Iterator<Item = &str> {
        self.contract
            .files
            .iter()
            .filter(|file| file.op != Op::Delete)
            .map(|file| file.path.as_str())
    }

    /// Its clauses, for whoever is to keep them.
    pub fn briefing(&self) -> String {
        let Contract { required_reads, files, verification, .. } = &self.contract;
        let listed = |lead: &str, items: &[String]| {
            (!items.is_empty()).then(|| format!("{lead} `{}`", items.join("`, `")))
        };
        let file = |file: &ExpectedFile| {
            let symbols = [
                listed("; it must contain", &file.symbols_required),
                listed("; it must not contain", &file.symbols_forbidden),
            ];
            format!(
                "{} {}{}",
                file.op,
                file.path,
                symbols.into_iter().flatten().collect::<String>()
            )
        };
        let checkers: Vec<_> = self.checkers.keys().cloned().collect();
        let clauses = listed("before any change, read all of", required_reads)
            .into_iter()
            .chain(files.iter().map(file))
            .chain([format!("change no {}file", if files.is_empty() { "" } else { "other " })])
            .chain(listed("these must exit 0:", verification))
            .chain(listed("these checkers must pass:", &checkers));
        format!(
            "The contract, which is checked against the disk:{}",
            clauses.map(|it| format!("\n- {it}")).collect::<String>()
        )
    }

    /// Such as `create src/a.ts, delete src/b.ts`.
    pub fn summary(&self) -> String {
        let files: Vec<_> =
            self.contract.files.iter().map(|file| format!("{} {}", file.op, file.path)).collect();
        if files.is_empty() { "change no file".into() } else { files.join(", ") }
    }
}
