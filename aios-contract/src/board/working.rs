//! A task's way from pending to completed or failed.

use serde::Serialize;

use super::{Board, about};
use crate::error::{Error, refuse};
use crate::list::List;
use crate::row::{Row, Status};
use crate::session::Session;
use crate::verify::Verdict;

#[derive(Serialize)]
pub struct Completion {
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The ids of those that now follow it.
    pub companions: Vec<String>,
}

impl Board {
    /// Starting a task that is in progress changes nothing.
    pub fn start(&self, id: &str, is_fresh: bool) -> Result<(Row, Session), Error> {
        if is_fresh && self.session(id, true)?.is_some() {
            return refuse(format!(
                "{id} is in progress; for a new baseline, first run `aios task fail {id}`"
            ));
        }
        self.change(|list| self.start_at(list, list.position(id)?, is_fresh))
    }

    /// Starts the first task that can be. If there is none, it says what holds each one back.
    pub fn next(&self) -> Result<Result<(Row, Session), Vec<String>>, Error> {
        self.change(|list| {
            let mut obstacles = Vec::new();
            for at in 0..list.rows.len() {
                if matches!(list.rows[at].status(), Status::Pending | Status::NeedsRevision) {
                    match self.start_at(list, at, false) {
                        Err(Error::Refused(reasons)) => obstacles.extend(reasons),
                        started => return started.map(Ok),
                    }
                }
            }
            Ok(Err(obstacles))
        })
    }

    fn start_at(
        &self,
        list: &mut List,
        at: usize,
        is_fresh: bool,
    ) -> Result<(Row, Session), Error> {
        let row = &list.rows[at];
        let id = &row.id;
        if let Some(session) = self.session(id, true)? {
            return Ok((row.clone(), session));
        }
        if row.status() == Status::Completed {
            return refuse(format!("{id} is completed; add another task for more work"));
        }
        let mut waits_for = row.dependencies();
        waits_for.retain(|need| {
            !list.rows.iter().any(|it| it.id == *need && it.status() == Status::Completed)
        });
        if !waits_for.is_empty() {
            return refuse(format!("{id} waits for {} to be completed", waits_for.join(" and ")));
        }
        let session =
            Session::start(&self.project, Some(&self.name), id, self.terms(row)?, is_fresh)
                .map_err(|error| match error {
                    Error::Refused(reasons) => {
                        Error::Refused(reasons.iter().map(|it| about(id, it)).collect())
                    }
                    other => other,
                })?;
        list.rows[at].set_status(Status::InProgress);
        Ok((list.rows[at].clone(), session))
    }

    fn open_session(&self, id: &str) -> Result<Session, Error> {
        match self.session(id, true)? {
            Some(session) => Ok(session),
            None => match self.row(id)?.status() {
                Status::Completed => refuse(format!(
                    "{id} is completed; to check its work against git, add `--base REVISION`"
                )),
                _ => refuse(format!(
                    "{id} is not in progress here; run `aios task start {id}` before any change"
                )),
            },
        }
    }

    /// Whether it has been completed here, by `complete` and not by an edit of the list.
    pub fn was_verified(&self, id: &str) -> Result<bool, Error> {
        let ending = self.session(id, false)?.and_then(|it| it.record.ending);
        Ok(ending.is_some_and(|it| it.status == Status::Completed)
            && self.row(id)?.status() == Status::Completed)
    }

    pub async fn verify(&self, id: &str) -> Result<Verdict, Error> {
        self.open_session(id)?.verify(true).await
    }

    /// It is completed only if its verdict has passed.
    pub async fn complete(&self, id: &str) -> Result<Completion, Error> {
        // A list that cannot be written is found before the commands take their time.
        self.read()?;
        let verdict = self.verify(id).await?;
        if !verdict.passed {
            return Ok(Completion { verdict, companions: Vec::new() });
        }
        let _lock = self.project.lock()?;
        let (mut session, mut list) = (self.open_session(id)?, self.read()?);
        if session.files_now() != verdict.files {
            return refuse(format!(
                "the files of {id} changed after they were checked; complete it again"
            ));
        }
        let at = list.position(id)?;
        list.rows[at].set_status(Status::Completed);
        let companions = self.add_companions(&mut list, at, session.terms());
        // The list first: after a crash in between, the task is still open, and is completed again.
        list.save()?;
        session.close(Status::Completed, Vec::new())?;
        Ok(Completion { verdict, companions })
    }

    /// A companion that fails with `rejects` sends its task back, and its id is then given.
    pub fn fail(&self, id: &str, reason: &str, rejects: bool) -> Result<Option<String>, Error> {
        let _lock = self.project.lock()?;
        let mut session = self.open_session(id)?;
        // A task can be given up even if its list is damaged, or has lost it.
        let listed = self.read();
        session.close(Status::Failed, Vec::new())?;
        let mut list = listed?;
        let at = list.position(id)?;
        list.rows[at].set_status(Status::Failed);
        list.rows[at].add_note(&format!("Failed: {reason}"));
        let parent = list.rows[at].parent().map(String::from).filter(|_| rejects);
        if let Some(parent) = &parent {
            self.send_back(&mut list, parent, &format!("Sent back by {id}: {reason}"))?;
        }
        list.save().map(|()| parent)
    }

    fn send_back(&self, list: &mut List, id: &str, note: &str) -> Result<(), Error> {
        let at = list.position(id)?;
        list.rows[at].add_note(note);
        if list.rows[at].status() == Status::Completed {
            list.rows[at].set_status(Status::NeedsRevision);
            self.session(id, false)?
                .iter_mut()
                .try_for_each(|it| it.close(Status::NeedsRevision, Vec::new()))?;
        }
        Ok(())
    }
}
