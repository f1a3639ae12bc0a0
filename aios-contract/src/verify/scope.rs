//! Nothing else may change.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use super::Clause;
use crate::error::Error;
use crate::row::Status;
use crate::session::{Ending, Session};
use crate::tree::{Baseline, Change, hash};

const STRAYS_NAMED: usize = 10;

impl Session {
    /// What has changed that neither this contract, nor that of a task beside it, allows.
    pub(crate) fn strays(&self, baseline: &Baseline) -> Result<BTreeMap<String, Change>, Error> {
        self.strays_among(self.tree().changes(baseline).0)
    }

    pub(super) fn strays_among(
        &self,
        mut changes: BTreeMap<String, Change>,
    ) -> Result<BTreeMap<String, Change>, Error> {
        changes.retain(|path, _| {
            !self.terms().paths().any(|own| own == path) && self.record.list.as_ref() != Some(path)
        });
        changes.retain(|path, _| !self.overlooked.contains(path));
        // A file that the task has stopped ignoring is not new.
        if self.terms().paths().any(|path| path.ends_with(".gitignore")) {
            let is_old = |path: &String| {
                self.project
                    .root
                    .join(path)
                    .symlink_metadata()
                    .is_ok_and(|it| it.ctime() < self.record.since.as_second())
            };
            changes.retain(|path, how| *how != Change::Added || !is_old(path));
        }
        if changes.is_empty() {
            return Ok(changes);
        }
        // The open ones first: one that closes in between is then seen twice, and not missed.
        let mut others = Session::all(&self.project, true)?;
        others.extend(Session::all(&self.project, false)?);
        others.retain(|other| {
            other.record.ending.as_ref().is_none_or(|ending| ending.at > self.record.since)
        });
        changes.retain(|path, _| {
            let now = hash(&self.project.root.join(path));
            let answers_for_it = |other: &Session| {
                let owns_it = match &other.record.ending {
                    Some(Ending {
                        status: Status::Completed | Status::NeedsRevision,
                        files,
                        ..
                    }) => files.get(path) == Some(&now),
                    _ => other.terms().paths().any(|it| it == path),
                };
                owns_it
                    || other.record.list.as_ref() == Some(path)
                    || other.ledger.excuses(path, now)
            };
            !others.iter().any(answers_for_it) && !self.ledger.excuses(path, now)
        });
        Ok(changes)
    }
}

pub fn scope_clause(strays: &BTreeMap<String, Change>) -> Clause {
    let named = strays.iter().take(STRAYS_NAMED).map(|(path, how)| format!("{path} was {how}"));
    let more = strays
        .len()
        .checked_sub(STRAYS_NAMED)
        .filter(|more| *more > 0)
        .map(|more| format!("and {more} more"));
    let list = named.chain(more).collect::<Vec<_>>().join(", ");
    Clause::unless(
        "scope",
        "",
        (!strays.is_empty()).then(|| {
            format!("{list}, outside the contract; undo that, and leave it to another task")
        }),
    )
}
