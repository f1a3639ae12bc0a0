//! The loop between the machine and the world.

use std::pin::{Pin, pin};
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::Instant;

use crate::error::Error;
use crate::jobs::Jobs;
use crate::machine::{Command, Event, Job, Machine};
use crate::record::Record;
use crate::store::{Claim, StateFile};

/// While jobs keep answering at once, as cached steps do, the loop still pauses this often to
/// commit and to hear signals.
const BREATH: Duration = Duration::from_millis(20);

const LONGEST_MESSAGE: usize = 8 * 1024;

pub(crate) struct Driver<'r> {
    jobs: &'r Jobs<'r>,
    claim: &'r mut Claim,
    state_file: StateFile,
    /// A job does nothing until it is polled, so a commit can still come before it.
    in_hand: FuturesUnordered<LocalBoxFuture<'r, Event>>,
    /// Files follow the journal, never the other way round: these wait for their commit.
    uncommitted: Vec<Record>,
    last_breath: Instant,
}

impl<'r> Driver<'r> {
    pub fn new(jobs: &'r Jobs<'r>, claim: &'r mut Claim) -> Driver<'r> {
        let state_file = StateFile::at(claim.folder.state_path(&jobs.plan.state_file));
        Driver {
            jobs,
            claim,
            state_file,
            in_hand: FuturesUnordered::new(),
            uncommitted: Vec::new(),
            last_breath: Instant::now(),
        }
    }

    pub async fn drive(
        mut self,
        opening: Vec<Record>,
        machine: Machine<'_>,
        interrupt: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        let result = self.run_to_the_end(opening, machine, interrupt).await;
        // If storage has failed, what has finished is still saved if it can be, and all else stops.
        let saved = self.claim.journal.commit();
        self.jobs.stop.cancel();
        while self.in_hand.next().await.is_some() {}
        result.and(saved)
    }

    async fn run_to_the_end(
        &mut self,
        opening: Vec<Record>,
        mut machine: Machine<'_>,
        interrupt: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        opening.into_iter().try_for_each(|record| self.record(record))?;
        let mut interrupt = pin!(interrupt.fuse());
        let started = Instant::now();
        let mut event = Event::Start;
        loop {
            let commands = machine.apply(started.elapsed(), event);
            let changes_the_world = commands.iter().any(|it| {
                matches!(it, Command::Perform(.., Job::Execute { .. } | Job::Publish { .. }))
            });
            commands.into_iter().try_for_each(|command| self.obey(command))?;
            if self.claim.report.status.has_ended() {
                return self.commit();
            }
            if changes_the_world {
                self.commit()?;
            }
            event = self.next_event(interrupt.as_mut()).await?;
        }
    }

    fn obey(&mut self, command: Command) -> Result<(), Error> {
        let jobs = self.jobs;
        match command {
            Command::Record(record) => return self.record(record),
            Command::Perform(ticket, inputs, job) => {
                tracing::trace!(step = *jobs.plan[ticket.step].task.id, job = job.name());
                self.in_hand.push(Box::pin(async move {
                    Event::Done(ticket, jobs.perform(ticket.step, &inputs, job).await)
                }));
            }
            Command::EndWaits => jobs.end_waits.cancel(),
            Command::Stop => jobs.stop.cancel(),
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
        self.commit()?;
        loop {
            tokio::select! {
                biased;
                () = &mut interrupt => return Ok(Event::Interrupt),
                () = self.state_file.due() => self.state_file.bring_up_to_date(&self.claim.report)?,
                Some(done) = self.in_hand.next() => return Ok(done),
            }
        }
    }

    fn record(&mut self, mut record: Record) -> Result<(), Error> {
        let around = &self.jobs.around;
        for message in record.messages() {
            *message = around.secrets.mask(message, LONGEST_MESSAGE).into_owned();
        }
        // A run is not over until its state file is complete.
        if let Record::Ended { .. } = record {
            self.commit()?;
            self.state_file.bring_up_to_date(&self.claim.report)?;
        }
        let Claim { report, journal, .. } = self.claim;
        report.apply(&record);
        journal.append(&record, report)?;
        around.observer.record(&record, report);
        self.uncommitted.push(record);
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.claim.journal.commit()?;
        for record in self.uncommitted.drain(..) {
            match record {
                Record::Opened(_) => self.state_file.note_change(),
                Record::Reset { steps, .. } => {
                    steps.into_iter().try_for_each(|step| self.jobs.withdraw(step))?
                }
                Record::TryFailed { step, .. } => self.jobs.discard_snapshot(step),
                Record::Settled(settlement) => {
                    self.claim.report.release_values(settlement.step);
                    self.jobs.discard_snapshot(settlement.step);
                    if settlement.outputs.iter().any(|output| output.persisted) {
                        self.state_file.note_change();
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
