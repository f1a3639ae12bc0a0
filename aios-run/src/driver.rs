//! The loop between the machine and the world.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::cost::Charges;
use crate::error::Error;
use crate::jobs::{Sitting, withdraw};
use crate::machine::{Command, Event, Job, Machine};
use crate::notices::{Herald, Notifier};
use crate::people::Inbox;
use crate::record::Record;
use crate::scribe::Scribe;
use crate::store::Claim;

/// While jobs keep answering at once, as cached steps do, the loop still pauses this often to
/// commit and to hear signals.
const BREATH: Duration = Duration::from_millis(20);

/// What a sitting deals with besides its jobs and its books.
pub(crate) struct Sidelines {
    pub charges: Charges,
    pub herald: Herald,
    pub notifier: Option<Arc<dyn Notifier>>,
    pub notifications: JoinSet<()>,
}

pub(crate) struct Driver<'r> {
    sitting: &'r Sitting<'r>,
    machine: Machine<'r>,
    scribe: &'r mut Scribe,
    sidelines: &'r mut Sidelines,
    inbox: Inbox,
    /// A job does nothing until it is polled, so a commit can still come before it.
    in_hand: FuturesUnordered<LocalBoxFuture<'r, Event>>,
    last_breath: Instant,
}

impl<'r> Driver<'r> {
    pub fn new(
        sitting: &'r Sitting<'r>,
        machine: Machine<'r>,
        scribe: &'r mut Scribe,
        sidelines: &'r mut Sidelines,
    ) -> Driver<'r> {
        let (inbox, in_hand) = Default::default();
        Driver { sitting, machine, scribe, sidelines, inbox, in_hand, last_breath: Instant::now() }
    }

    /// `interrupt` must bear being polled after it has completed.
    pub async fn drive(
        mut self,
        opening: Vec<Record>,
        interrupt: Pin<&mut impl Future<Output = ()>>,
    ) -> Result<(), Error> {
        let result = self.run_to_the_end(opening, interrupt).await;
        // If storage has failed, what has finished is still saved if it can be, and all else stops.
        let saved = self.scribe.claim.journal.commit();
        self.sitting.stop.cancel();
        while self.in_hand.next().await.is_some() {}
        result.and(saved)
    }

    async fn run_to_the_end(
        &mut self,
        opening: Vec<Record>,

        mut interrupt: Pin<&mut impl Future<Output = ()>>,
    ) -> Result<(), Error> {
        opening.into_iter().try_for_each(|record| self.record(record))?;
        let started = Instant::now();
        let mut event = Event::Start;
        loop {
            // A call's cost is on the books before its answer is judged.
            while let Ok((step, charge)) = self.sidelines.charges.try_recv() {
                self.record(Record::Charged { step, charge })?;
            }
            let commands = self.machine.apply(started.elapsed(), event);
            let changes_the_world = commands.iter().any(|it| {
                matches!(
                    it,
                    Command::Perform(
                        ..,
                        Job::Execute { .. } | Job::Judge { .. } | Job::Publish { .. }
                    )
                )
            });
            commands.into_iter().try_for_each(|command| self.obey(command))?;
            if self.scribe.claim.report.status.has_ended() {
                return self.commit();
            }
            if changes_the_world {
                self.commit()?;
            }
            event = self.next_event(interrupt.as_mut()).await?;
        }
    }

    fn obey(&mut self, command: Command) -> Result<(), Error> {
        match command {
            Command::Record(record) => return self.record(record),
            Command::Perform(ticket, inputs, job) => {
                let site = self.machine.site(ticket.step);
                tracing::trace!(step = site.name(), job = job.name());
                let jobs = self.sitting.jobs(site);
                self.in_hand.push(Box::pin(async move {
                    Event::Done(ticket, jobs.perform(&inputs, job).await)
                }));
            }
            Command::EndWaits => self.sitting.end_waits.cancel(),
            Command::Stop => self.sitting.stop.cancel(),
        }
        Ok(())
    }

    /// Commits before it waits for anything.
    async fn next_event(
        &mut self,
        mut interrupt: Pin<&mut impl Future<Output = ()>>,
    ) -> Result<Event, Error> {
        if self.last_breath.elapsed() > BREATH {
            tokio::task::yield_now().await;
            self.last_breath = Instant::now();
        } else if let Some(Some(ready)) = self.in_hand.next().now_or_never() {
            return Ok(ready);
        }
        loop {
            self.commit()?;
            if let Some(reply) = self.inbox.take() {
                return Ok(reply);
            }
            let Claim { folder, report, .. } = &self.scribe.claim;
            if self.in_hand.is_empty() && !self.sitting.around.observer.is_attended() {
                self.inbox.look(folder, report)?;
                return Ok(self.inbox.take().unwrap_or(Event::Unattended));
            }
            tokio::select! {
                biased;
                () = &mut interrupt => return Ok(Event::Interrupt),
                () = self.scribe.state_file.due() => self.scribe.update_state_file()?,
                () = self.inbox.due() => self.inbox.look(folder, report)?,
                Some(done) = self.in_hand.next() => return Ok(done),
                Some((step, charge)) = self.sidelines.charges.recv() => self.record(Record::Charged { step, charge })?,
            }
        }
    }

    fn record(&mut self, mut record: Record) -> Result<(), Error> {
        record.add_stamps(&self.machine, |step| self.sitting.stamp(step));
        let asker = record.asker();
        if let Record::Ended { .. } = record {
            self.commit()?;
        }
        self.scribe.record(record)?;
        asker.into_iter().for_each(|step| self.inbox.note(step, &self.scribe.claim.report));
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.sitting.cache.close_view();
        let jobs = |step| self.sitting.jobs(self.machine.site(step));
        for record in self.scribe.commit()? {
            let Sidelines { herald, notifier, notifications, .. } = self.sidelines;
            for post in herald.posts(&record, &self.machine) {
                let Some(notifier) = notifier.clone() else { break };
                let around = self.sitting.around.clone();
                notifications.spawn(async move {
                    post.send(&*notifier, &around.secrets)
                        .await
                        .iter()
                        .for_each(|it| around.observer.warn(it));
                });
            }
            match record {
                Record::Reset { steps, .. } => steps.into_iter().try_for_each(|step| {
                    withdraw(self.machine.site(step).step(), &self.sitting.output_folder)
                })?,
                Record::TryFailed { step, .. } => jobs(step).discard_snapshot(),
                // The person who is still to judge its outputs may call for a rollback.
                Record::Settled(it) if self.scribe.claim.report[it.step].question.is_none() => {
                    jobs(it.step).discard_snapshot()
                }
                _ => {}
            }
        }
        Ok(())
    }
}
