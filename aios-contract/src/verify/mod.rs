//! Whether a contract was kept. Each clause is a yes or a no, and says what would mend it.

mod commands;
mod files;
mod scope;

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

pub(crate) use commands::{judge, run_checks};
pub(crate) use files::file_clauses;
pub(crate) use scope::scope_clause;

use crate::error::Error;
use crate::ledger::Entry;
use crate::session::Session;
use crate::tree::{Change, Hash, hash};

#[derive(Debug, Serialize)]
pub struct Verdict {
    pub task_id: String,
    pub passed: bool,
    pub clauses: Vec<Clause>,
    /// The contract's files, as they were checked.
    #[serde(skip)]
    pub(crate) files: BTreeMap<String, Hash>,
}

#[derive(Debug, Serialize)]
pub struct Clause {
    /// Its key in a task list, or `scope`, `revision`, `verification` or `checker`.
    pub clause: String,
    /// The file, the command or the checker.
    pub subject: String,
    pub result: Holding,
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Holding {
    Passed,
    Failed,
    /// It should have been checked and was not, which is no pass.
    CouldNotCheck,
    /// It does not apply, or cannot be known here.
    Unchecked,
}

impl Clause {
    pub fn new(
        clause: impl ToString,
        subject: &str,
        result: Holding,
        message: Option<String>,
    ) -> Clause {
        Clause { clause: clause.to_string(), subject: subject.into(), result, message }
    }

    /// It has passed unless there is a `fault`.
    pub(crate) fn unless(clause: impl ToString, subject: &str, fault: Option<String>) -> Clause {
        Clause::new(
            clause,
            subject,
            if fault.is_some() { Holding::Failed } else { Holding::Passed },
            fault,
        )
    }

    pub fn blocks(&self) -> bool {
        matches!(self.result, Holding::Failed | Holding::CouldNotCheck)
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.clause, self.subject).trim().to_owned()
    }
}

impl Verdict {
    pub(crate) fn new(
        task_id: &str,
        clauses: Vec<Clause>,
        files: BTreeMap<String, Hash>,
    ) -> Verdict {
        Verdict {
            task_id: task_id.into(),
            passed: !clauses.iter().any(Clause::blocks),
            clauses,
            files,
        }
    }

    /// One item for each clause that blocks.
    pub fn objections(&self) -> String {
        let lines = self
            .clauses
            .iter()
            .filter(|it| it.blocks())
            .map(|it| format!("- {}", it.to_string().replace('\n', "\n    ")));
        lines.collect::<Vec<_>>().join("\n")
    }
}

impl fmt::Display for Clause {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.title())?;
        formatter.write_str(if self.result == Holding::CouldNotCheck {
            ": could not check"
        } else {
            ""
        })?;
        self.message.iter().try_for_each(|message| write!(formatter, ": {message}"))
    }
}

impl Session {
    /// `was_told` is false for work that reads nothing that we could see, such as a script's.
    pub async fn verify(&mut self, was_told: bool) -> Result<Verdict, Error> {
        self.reread_ledger()?;
        if self.ledger.is_watched() {
            self.note_edits()?;
        }
        let (root, files, baseline) =
            (self.project.root.clone(), self.files_now(), self.baseline()?);
        let has_changed = |path: &str| self.record.before.get(path) != files.get(path);
        let mut clauses = self.caveats();
        clauses.extend(self.read_clauses(was_told));
        let (about_files, is_in_place) = file_clauses(self.terms(), &root, has_changed, |_| true);
        clauses.extend(about_files);
        clauses.extend(self.record.rejected.as_ref().filter(|it| !it.is_empty()).map(|rejected| {
            Clause::unless(
                "revision",
                "",
                (*rejected == files)
                    .then(|| "no file has changed since it was sent back; act on its notes".into()),
            )
        }));
        let (changes, survey) = self.tree().changes(&baseline);
        let strays = self.strays_among(changes)?;
        let restart = "If it is not this task's doing, a person can fail the task and start it with `--fresh`";
        let mut scope = scope_clause(&strays);
        scope.message = scope
            .message
            .map(|it| if self.record.list.is_some() { format!("{it}. {restart}") } else { it });
        clauses.push(scope);

        let tree_paths =
            || baseline.paths().chain(self.terms().paths()).map(String::from).collect();
        let (checks, has_run) = run_checks(self.terms(), &root, is_in_place, &tree_paths).await;
        clauses.extend(checks);
        if has_run {
            let altered = self.files_now().into_iter().filter(|(path, now)| files[path] != *now);
            clauses.extend(altered.map(|(path, _)| {
                Clause::unless(
                    "scope",
                    &path,
                    Some("it changed while it was being checked; check again".into()),
                )
            }));
        }
        if has_run && !survey.still_holds() {
            // What the commands themselves have written, such as a coverage report, is nobody's fault.
            for (path, how) in
                self.strays(&baseline)?.into_iter().filter(|(path, _)| !strays.contains_key(path))
            {
                let news = Some(format!("it was {how} while the commands ran"));
                clauses.extend(
                    (how != Change::Added)
                        .then(|| Clause::new("scope", &path, Holding::Unchecked, news)),
                );
                self.ledger.add(Entry::Excused { hash: hash(&root.join(&path)), path })?;
            }
        }
        Ok(Verdict::new(self.id(), clauses, files))
    }

    fn caveats(&self) -> Vec<Clause> {
        let caveats = [
            self.record.was_altered.then_some("it was changed after the task had first started"),
            self.record
                .reset_at
                .map(|_| "its baseline was taken afresh, so earlier changes are not seen"),
        ];
        caveats
            .into_iter()
            .flatten()
            .map(|why| Clause::new("contract", "", Holding::Unchecked, Some(why.into())))
            .collect()
    }

    fn read_clauses(&self, was_told: bool) -> Vec<Clause> {
        let standing = self.ledger.standing_edits();
        let clause = |path: &String| {
            let (result, message) = match self.ledger.read_whole_at(path) {
                _ if !was_told => {
                    (Holding::Unchecked, Some("nothing can see what a script reads".into()))
                }
                Some(_) if !self.ledger.is_watched() => (
                    Holding::Passed,
                    Some(
                        "it was read, but with no hooks it cannot be seen whether that came first"
                            .into(),
                    ),
                ),
                read_at => {
                    let mut early: Vec<_> = standing
                        .iter()
                        .filter(|(_, at)| read_at.is_none_or(|read_at| **at < read_at))
                        .map(|(it, _)| *it)
                        .collect();
                    early.sort_unstable();
                    let read =
                        format!("`aios task read {}`", shlex::try_quote(path).unwrap_or_default());
                    match (read_at, early.join(" and ")) {
                        (Some(_), early) if early.is_empty() => (Holding::Passed, None),
                        (None, early) if early.is_empty() => (
                            Holding::Failed,
                            Some(format!("it has not been read whole; run {read}")),
                        ),
                        (_, early) => (
                            Holding::Failed,
                            Some(format!(
                                "{early} changed before it was read; revert that, run {read}, and make the change again"
                            )),
                        ),
                    }
                }
            };
            Clause::new("required_reads", path, result, message)
        };
        self.terms().contract.required_reads.iter().map(clause).collect()
    }
}
