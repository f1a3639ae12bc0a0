//! Verification against a git revision, for CI, where no task was started and no hook has fired.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use crate::board::Board;
use crate::error::{Error, refuse};
use crate::list::{Document, List};
use crate::row::{Row, Status};
use crate::terms::Terms;
use crate::tree::{Change, Tree};
use crate::verify::{Clause, Holding, Verdict, file_clauses, run_checks, scope_clause};

struct Base<'b> {
    board: &'b Board,
    changes: BTreeMap<String, Change>,
    /// The list as it was then.
    rows: Vec<Row>,
}

impl Board {
    /// With no `id`, every task that has been started or completed since `revision`.
    pub async fn verify_since(
        &self,
        revision: &str,
        id: Option<&str>,
    ) -> Result<Vec<Verdict>, Error> {
        let (base, list) = (Base::find(self, revision)?, self.read()?);
        let was_completed =
            |row: &Row| base.row(&row.id).is_some_and(|it| it.status() == Status::Completed);
        let at_work: Vec<_> = list
            .rows
            .iter()
            .filter(|row| {
                row.status() != Status::Pending
                    && row.status() != Status::Failed
                    && !was_completed(row)
            })
            .collect();
        let wanted = match id {
            Some(id) => vec![&list.rows[list.position(id)?]],
            None if at_work.is_empty() => {
                return refuse(format!(
                    "no task has been started or completed since {revision}; name one"
                ));
            }
            None => at_work.clone(),
        };
        let mut verdicts = Vec::new();
        for row in wanted {
            verdicts.push(base.verify(row, &at_work).await?);
        }
        Ok(verdicts)
    }
}

impl Base<'_> {
    fn find<'b>(board: &'b Board, revision: &str) -> Result<Base<'b>, Error> {
        let root = &board.project.root;
        // Where the two parted, so that what the base has gained since is not taken for our work.
        let commit = git(root, &["merge-base", "--end-of-options", revision, "HEAD"])?;
        let commit = commit.trim();
        let diff = git(
            root,
            &[
                "-c",
                "core.fileMode=false",
                "diff",
                "--relative",
                "--no-renames",
                "--name-status",
                "-z",
                commit,
                "--",
            ],
        )?;
        let fields: Vec<_> = diff.split('\0').collect();
        let how = |status: &str| match status {
            "A" => Change::Added,
            "D" => Change::Removed,
            _ => Change::Modified,
        };
        let mut changes: BTreeMap<_, _> =
            fields.chunks_exact(2).map(|pair| (pair[1].to_owned(), how(pair[0]))).collect();
        let untracked = git(root, &["ls-files", "--others", "--exclude-standard", "-z"])?;
        let tree = Tree { root, ignore: &board.config.contracts.ignore };
        changes
            .extend(untracked.split_terminator('\0').map(|path| (path.to_owned(), Change::Added)));
        let patterns = tree.own_patterns();
        changes.retain(|path, _| !patterns.matched_path_or_any_parents(path, false).is_ignore());

        let then = git(root, &["show", &format!("{commit}:./{}", board.name)]).ok();
        let then = then.and_then(|text| {
            Document::parse(&board.path, text.trim_start_matches('\u{feff}'))
                .and_then(List::of)
                .ok()
        });
        Ok(Base { board, changes, rows: then.map(|list| list.rows).unwrap_or_default() })
    }

    fn row(&self, id: &str) -> Option<&Row> {
        self.rows.iter().find(|row| row.id == id)
    }

    /// A task that the base has is held to its contract there, which this change cannot have loosened.
    fn terms(&self, row: &Row) -> Result<Terms, Error> {
        self.board.terms(self.row(&row.id).unwrap_or(row))
    }

    async fn verify(&self, row: &Row, at_work: &[&Row]) -> Result<Verdict, Error> {
        let (terms, root) = (self.terms(row)?, &self.board.project.root);
        let unknown = |clause, subject: &str, why: &str| {
            Clause::new(clause, subject, Holding::Unchecked, Some(why.into()))
        };
        let mut clauses: Vec<_> = terms
            .contract
            .required_reads
            .iter()
            .map(|path| unknown("required_reads", path, "what was read cannot be known from git"))
            .collect();
        if self.row(&row.id).is_none() {
            clauses.push(unknown("contract", "", "the base does not have this task, so it cannot be known whether its contract was loosened"));
        }
        let others = at_work
            .iter()
            .filter(|other| other.id != row.id)
            .map(|other| self.terms(other))
            .collect::<Result<Vec<_>, _>>()?;
        let is_shared = |path: &str| others.iter().any(|other| other.paths().any(|it| it == path));
        let is_new = |path: &str| self.changes.get(path) == Some(&Change::Added) || is_shared(path);
        // A file that a later task has too is as that task left it.
        let order = |row: &Row| {
            (
                row.status() != Status::Completed,
                row.text("completed_at").parse::<jiff::Timestamp>().ok(),
            )
        };
        let later = at_work
            .iter()
            .filter(|other| other.id != row.id)
            .zip(&others)
            .filter(|(other, _)| order(other) > order(row));
        let superseded: Vec<_> = later.flat_map(|(_, terms)| terms.paths()).collect();
        let mut standing = terms.clone();
        standing.contract.files.retain(|file| !superseded.contains(&file.path.as_str()));
        let has_changed = |path: &str| self.changes.contains_key(path);
        let (about_files, is_in_place) = file_clauses(&standing, root, has_changed, is_new);
        clauses.extend(about_files);
        clauses.extend(terms.paths().filter(|path| is_shared(path)).map(|path| {
            unknown(
                "scope",
                path,
                "another task has it too, so only the last one's clauses on it are checked",
            )
        }));

        let mut strays = self.changes.clone();
        strays.retain(|path, _| {
            *path != self.board.name && !terms.paths().any(|own| own == path) && !is_shared(path)
        });
        clauses.push(scope_clause(&strays));
        let tree_paths = || {
            let tracked = git(root, &["ls-files", "-z"]).unwrap_or_default();
            tracked
                .split_terminator('\0')
                .map(String::from)
                .chain(self.changes.keys().cloned())
                .collect()
        };
        clauses.extend(run_checks(&standing, root, is_in_place, &tree_paths).await.0);
        Ok(Verdict::new(&row.id, clauses, BTreeMap::new()))
    }
}

pub(crate) fn git(root: &Path, arguments: &[&str]) -> Result<String, Error> {
    match Command::new("git").args(arguments).current_dir(root).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => refuse(format!(
            "`--base` needs a revision that git knows and that HEAD shares history with; in CI, fetch the whole history\n{}",
            String::from_utf8_lossy(&output.stderr)
        ).trim_end()),
        Err(error) => refuse(format!("`--base` needs git: {error}")),
    }
}
