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
use crate::jobs::Sitting;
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
    sitting: &'r Sitting<'r>,
    machine: Machine<'r>,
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
        sitting: &'r Sitting<'r>,
        machine: Machine<'r>,
        claim: &'r mut Claim,
        sidelines: &'r mut Sidelines<'w>,
    ) -> Driver<'r, 'w> {
        let state_file =
            StateFile::at(claim.folder.state_path(&sidelines.notices.workflow.plan.state_file));
        Driver {
            sitting,
            machine,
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
        interrupt: Pin<&mut impl Future<Output = ()>>,
    ) -> Result<(), Error> {
        let result = self.run_to_the_end(opening, interrupt).await;
        // If storage has failed, what has finished is still saved if it can be, and all else stops.
        let saved = self.claim.journal.commit();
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
            let Claim { folder, report, .. } = &*self.claim;
            if self.in_hand.is_empty() && !self.sitting.around.observer.is_attended() {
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
        let around = &self.sitting.around;
        for message in record.messages() {
            *message = around.secrets.mask(message, LONGEST_MESSAGE).into_owned();
        }
        if let Record::Entered { first, steps, .. } = &mut record {
            let plan = self.machine.site(*first).plan;
            steps
                .iter_mut()
                .zip(&plan.steps)
                .filter(|(_, step)| step.nest.is_none())
                .for_each(|(info, step)| info.stamp = self.sitting.stamp(step));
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
        let jobs = |step| self.sitting.jobs(self.machine.site(step));
        for record in self.uncommitted.drain(..) {
            self.sidelines.notices.note(&record, report, &self.machine);
            match record {
                Record::Opened(_) => self.state_file.note_change(),
                Record::Reset { steps, .. } => {
                    steps.into_iter().try_for_each(|step| jobs(step).withdraw())?
                }
                Record::TryFailed { step, .. } => jobs(step).discard_snapshot(),
                Record::Settled(settlement) => {
                    if let Some(recording) = &mut self.sidelines.recording {
                        recording.note(&report[settlement.step], &self.sitting.around.secrets);
                    }
                    report.release_values(settlement.step);
                    // The person who is still to judge its outputs may call for a rollback.
                    if report[settlement.step].question.is_none() {
                        jobs(settlement.step).discard_snapshot();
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
