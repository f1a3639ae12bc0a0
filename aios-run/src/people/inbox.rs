//! Watches a live run's open questions for replies and deadlines.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use aios_spec::StepId;
use tokio::time::Instant;

use super::Reply;
use crate::error::Error;
use crate::machine::Event;
use crate::report::Report;
use crate::store::RunFolder;

const INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Inbox {
    /// By the question's id.
    open: HashMap<String, StepId>,
    arrived: VecDeque<Event>,
    last_look: Option<Instant>,
}

impl Inbox {
    pub fn note(&mut self, asker: StepId, report: &Report) {
        self.open.extend(report[asker].open_question().map(|it| (it.id.clone(), asker)));
    }

    /// Completes when it is time to look again, which is never while no question is open.
    pub async fn due(&self) {
        match self.last_look {
            _ if self.open.is_empty() => std::future::pending().await,
            Some(then) => tokio::time::sleep_until(then + INTERVAL).await,
            None => {}
        }
    }

    pub fn look(&mut self, folder: &RunFolder, report: &Report) -> Result<(), Error> {
        for (id, step) in &self.open {
            if report[*step].open_question().is_some_and(|question| question.is_overdue()) {
                folder.reply_first(id, &Reply::Silence)?;
            }
        }
        for id in folder.replied_questions() {
            if let Some(step) = self.open.remove(&id)
                && folder.reply(&id)?.is_some()
            {
                self.arrived.push_back(Event::Replied { step, question: id });
            }
        }
        self.last_look = Some(Instant::now());
        Ok(())
    }

    pub fn take(&mut self) -> Option<Event> {
        self.arrived.pop_front()
    }
}
