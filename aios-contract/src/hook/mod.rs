//! What a coding agent's hook decides. With no task in progress, everything is allowed.
//!
//! Hooks fail open, and often do not load at all. They only stop a mistake early: what counts is the
//! verification in `complete`.

mod event;
mod install;

use std::path::{Path, PathBuf};

pub use install::{Client, install, uninstall};

use crate::board::Board;
use crate::error::Error;
use crate::ledger::Entry;
use crate::project::{DATA_FOLDER, Project};
use crate::session::{Session, task_in_environment};
use event::{Event, Moment};

const MOST_BLOCKED_STOPS: usize = 5;

pub enum Decision {
    Allow,
    Block(String),
    /// The agent wants to stop, which takes running the contract's commands to decide.
    Verify(Box<Stop>),
}

pub struct Stop(Session);

pub fn decide(event: &[u8]) -> Result<Decision, Error> {
    let event = Event::parse(event)?;
    let (moment, folder) = (event.moment(), event.folder());
    let Some(project) = project_at_work(&event, &folder).filter(|_| moment != Moment::Other) else {
        return Ok(Decision::Allow);
    };
    let mut sessions = Session::all(&project, true)?;
    if let Some((command, printed)) = event.shell().filter(|_| moment == Moment::AfterTool) {
        claim(&mut sessions, event.agent(), command, printed)?;
    }
    let is_sure = attribute(&mut sessions, &event);
    sessions.iter_mut().try_for_each(Session::watch)?;
    match moment {
        Moment::BeforeTool => {
            let objection = event
                .writes()
                .into_iter()
                .find_map(|path| objection(&sessions, &project.locate(&folder, path)?));
            return Ok(objection.map_or(Decision::Allow, Decision::Block));
        }
        // What a stranger reads counts for no task that has an agent of its own.
        Moment::AfterTool => {
            let mut readers =
                sessions.iter_mut().filter(|it| is_sure || it.ledger.claimant().is_none());
            readers.try_for_each(|session| note_reads(session, &event, &folder))?;
        }
        Moment::Stop if is_sure && !event.awaits_subagents() => {
            // A subagent that only helps its parent may stop when it likes.
            let is_answerable =
                |it: &Session| !event.is_subagent() || it.ledger.claimant() == Some(&event.agent());
            return Ok(sessions
                .pop()
                .filter(is_answerable)
                .map_or(Decision::Allow, |it| Decision::Verify(Box::new(Stop(it)))));
        }
        _ => {}
    }
    Ok(Decision::Allow)
}

/// The agent may have left the project's folder, or be writing into it from above.
fn project_at_work(event: &Event, folder: &Path) -> Option<Project> {
    let started_in = ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"]
        .into_iter()
        .filter_map(std::env::var_os)
        .map(PathBuf::from);
    let touched = event
        .writes()
        .into_iter()
        .chain(event.read().map(|(path, _)| path))
        .map(|path| folder.join(path));
    [folder.to_owned()]
        .into_iter()
        .chain(started_in)
        .chain(touched)
        .find_map(|place| Project::at_work(&place))
}

/// An agent that has just run `aios task start` or `next` owns the task that it named or was given.
fn claim(
    sessions: &mut [Session],
    agent: String,
    command: &str,
    printed: &str,
) -> Result<(), Error> {
    let words = |text: &str| {
        text.split(|c: char| c.is_whitespace() || "\"';&|".contains(c))
            .map(|it| it.trim_end_matches([':', ',']).to_owned())
            .collect::<Vec<_>>()
    };
    let after = |verb| {
        command
            .split_once(verb)
            .filter(|(before, _)| before.contains("aios") && before.contains("task"))
            .map(|(_, rest)| rest)
    };
    let named = after(" start").or(after(" next").map(|_| printed)).map(words).unwrap_or_default();
    let mut unclaimed = named.iter().filter_map(|id| {
        sessions.iter().position(|it| it.id() == id && it.ledger.claimant().is_none())
    });
    unclaimed.next().map_or(Ok(()), |at| sessions[at].ledger.add(Entry::Claimed { agent }))
}

/// Keeps only the event's own task, if it has one. If that cannot be told, all of them stay.
fn attribute(sessions: &mut Vec<Session>, event: &Event) -> bool {
    if let Some(id) = task_in_environment() {
        sessions.retain(|session| session.id() == id);
        return true;
    }
    // A workflow's step names itself to its agent.
    sessions.retain(|session| session.record.list.is_some());
    let claimed_by =
        |agent: &str| sessions.iter().rposition(|session| session.ledger.claimant() == Some(agent));
    if let Some(own) = claimed_by(&event.agent()).or_else(|| claimed_by(event.session())) {
        *sessions = vec![sessions.swap_remove(own)];
    }
    sessions.len() == 1
}

/// Why `path` may not be written under any of `sessions`.
fn objection(sessions: &[Session], path: &str) -> Option<String> {
    let first = sessions.first()?;
    let Some(owner) =
        sessions.iter().find(|session| session.terms().paths().any(|own| own == path))
    else {
        let contracts: Vec<_> = sessions
            .iter()
            .map(|it| format!("{} may only {}", it.id(), it.terms().summary()))
            .collect();
        return match path {
            _ if Path::new(path).starts_with(DATA_FOLDER) => {
                Some(format!("{path} belongs to aios, and cannot be written."))
            }
            _ if first.record.list.as_deref() == Some(path) => {
                Some(format!("{path} is changed only through `aios task`; see `aios task --help`."))
            }
            _ if first.tree().ignores(path) => None,
            _ => Some(format!(
                "scope: {path} is outside the contract. {}. Do not write it through the shell either. {}",
                contracts.join("; "),
                way_out(first)
            )),
        };
    };
    let unread: Vec<_> =
        owner.unread().map(|it| shlex::try_quote(it).unwrap_or_default()).collect();
    (!unread.is_empty()).then(|| {
        format!("required_reads: {} must first read all of {1}. Read that, or run `aios task read {1}`, and then write {path}.", owner.id(), unread.join(" "))
    })
}

fn way_out(session: &Session) -> String {
    match &session.record.list {
        Some(_) => format!(
            "If the task cannot be done as it is written, run `aios task fail {} --reason \"why\"`.",
            shlex::try_quote(session.id()).unwrap_or_default()
        ),
        None => "If the task cannot be done as it is written, say so.".into(),
    }
}

/// A shell's output that holds all of a file shows that it was read, whatever the command was.
fn note_reads(session: &mut Session, event: &Event, folder: &Path) -> Result<(), Error> {
    if let Some((path, lines)) = event.read() {
        return session
            .project
            .locate(folder, path)
            .map_or(Ok(()), |path| session.note_read(&path, lines));
    }
    let Some((_, printed)) = event.shell() else { return Ok(()) };
    let was_printed = |path: &&String| {
        std::fs::read_to_string(session.project.root.join(path)).is_ok_and(|text| {
            // Line by line, as they may have been numbered.
            let mut seen = printed.lines();
            !text.trim().is_empty()
                && text
                    .lines()
                    .map(str::trim)
                    .filter(|it| !it.is_empty())
                    .all(|line| seen.any(|it| it.trim_end().ends_with(line)))
        })
    };
    let printed: Vec<_> = session.unread().filter(was_printed).cloned().collect();
    printed.iter().try_for_each(|path| session.note_read(path, None))
}

impl Stop {
    /// Why the agent may not stop yet, if that is so. Clients give up at different counts, or
    /// never, so we count ourselves, and end in a failure.
    pub async fn objection(self) -> Result<Option<String>, Error> {
        let Stop(mut session) = self;
        if session.ledger.blocked_stops() >= MOST_BLOCKED_STOPS {
            return Ok(None);
        }
        let verdict = session.verify(true).await?;
        if verdict.passed {
            return Ok(None);
        }
        session.ledger.add(Entry::StopBlocked)?;
        let (id, count) = (session.id(), session.ledger.blocked_stops());
        let next = match &session.record.list {
            Some(list) if count >= MOST_BLOCKED_STOPS => {
                let board = Board::new(session.project.clone(), list.as_ref(), Default::default())?;
                board.fail(
                    id,
                    &format!("its stop was blocked {count} times:\n{}", verdict.objections()),
                    false,
                )?;
                "The task has now failed. Stop, and say what is still wrong.".to_owned()
            }
            _ => format!(
                "Mend these, and then stop again (this is stop {count} of {MOST_BLOCKED_STOPS}). {}",
                way_out(&session)
            ),
        };
        Ok(Some(format!(
            "{id} is not done. These clauses of its contract do not hold:\n{}\n{next}",
            verdict.objections()
        )))
    }
}
