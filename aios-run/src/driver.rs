//! The loop between the machine and the world.

use std::pin::Pin;
use std::time::Duration;

use aios_spec::model::ExecutorKind;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::Instant;

use crate::cost::Charges;
use crate::error::Error;
use crate::jobs::Jobs;
use crate::machine::{Command, Event, Job, Machine};
use crate::notices::Notices;
use crate::people::Inbox;
use crate::record::{Record, RunStatus};
use crate::recording::Recording;
use crate::store::{Claim, StateFile};

/// While jobs keep answering at once, as cached steps do, the loop still pauses this often to
/// commit and to hear signals.
const BREATH: Duration = Duration::from_millis(20);

const LONGEST_MESSAGE: usize = 8 * 1024;

/// What a sitting deals with besides its jobs and its journal.
pub(crate) struct Sidelines<'w> {
    pub charges: Charges,
    pub notices: Notices<'w>,
    pub recording: Option<Recording>,
}

pub(crate) struct Driver<'r, 'w> {
    jobs: &'r Jobs<'r>,
    claim: &'r mut Claim,
    sidelines: &'r mut Sidelines<'w>,
    state_file: StateFile,
    inbox: Inbox,
    /// A job does nothing until it is polled, so a commit can still come before it.
    in_hand: FuturesUnordered<LocalBoxFuture<'r, Event>>,
    /// Files follow the journal, never the other way round: these wait for their commit.
    uncommitted: Vec<Record>,
    last_breath: Instant,
}

impl<'r, 'w> Driver<'r, 'w> {
    pub fn new(
        jobs: &'r Jobs<'r>,
        claim: &'r mut Claim,
        sidelines: &'r mut Sidelines<'w>,
    ) -> Driver<'r, 'w> {
        let state_file = StateFile::at(claim.folder.state_path(&jobs.plan.state_file));
        Driver {
            jobs,
            claim,
            sidelines,
            state_file,
            inbox: Inbox::default(),
            in_hand: FuturesUnordered::new(),
            uncommitted: Vec::new(),
            last_breath: Instant::now(),
        }
    }

    /// `interrupt` must bear being polled after it has completed.
    pub async fn drive(
        mut self,
        opening: Vec<Record>,
        machine: Machine<'_>,
        interrupt: Pin<&mut impl Future<Output = ()>>,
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
            let commands = machine.apply(started.elapsed(), event);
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
        loop {
            self.commit()?;
            if let Some(reply) = self.inbox.take() {
                return Ok(reply);
            }
            let Claim { folder, report, .. } = &*self.claim;
            if self.in_hand.is_empty() && !self.jobs.around.observer.is_attended() {
                self.inbox.look(folder, report)?;
                return Ok(self.inbox.take().unwrap_or(Event::Unattended));
            }
            tokio::select! {
                biased;
                () = &mut interrupt => return Ok(Event::Interrupt),
                () = self.state_file.due() => self.state_file.bring_up_to_date(report)?,
                () = self.inbox.due() => self.inbox.look(folder, report)?,
                Some(done) = self.in_hand.next() => return Ok(done),
                Some((step, charge)) = self.sidelines.charges.recv() => self.record(Record::Charged { step, charge })?,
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
        self.inbox.note(&record, report);
        around.observer.record(&record, report);
        self.uncommitted.push(record);
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Error> {
        let Claim { report, journal, folder, .. } = self.claim;
        journal.commit()?;
        // What a model or a person gave cannot be had again for nothing.
        let is_precious = |record: &Record| match record {
            Record::Settled(it) => {
                report[it.step].info.executor != ExecutorKind::Worker
                    && report[it.step].attempts > 0
            }
            other => matches!(other, Record::Asked { .. } | Record::Held { .. }),
        };
        if self.uncommitted.iter().any(is_precious) {
            journal.sync()?;
        }
        for record in self.uncommitted.drain(..) {
            self.sidelines.notices.note(&record, report);
            match record {
                Record::Opened(_) => self.state_file.note_change(),
                Record::Reset { steps, .. } => {
                    steps.into_iter().try_for_each(|step| self.jobs.withdraw(step))?
                }
                Record::TryFailed { step, .. } => self.jobs.discard_snapshot(step),
                Record::Settled(settlement) => {
                    if let Some(recording) = &mut self.sidelines.recording {
                        recording.note(&report[settlement.step], &self.jobs.around.secrets);
                    }
                    report.release_values(settlement.step);
                    // The person who is still to judge its outputs may call for a rollback.
                    if report[settlement.step].question.is_none() {
                        self.jobs.discard_snapshot(settlement.step);
                    }
                    if settlement.outputs.iter().any(|output| output.persisted) {
                        self.state_file.note_change();
                    }
                }
                Record::Ended { status: RunStatus::Succeeded, .. } => folder.erase_replies()?,
                _ => {}
            }
        }
        Ok(())
    }
}
