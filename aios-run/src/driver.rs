//! The loop between the machine and the world.

use std::pin::pin;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::Instant;

use crate::error::Error;
use crate::jobs::Jobs;
use crate::machine::{Command, Event, Job, Machine};
use crate::record::{Record, RunStatus};
use crate::store::{Claim, StateFile};

/// While jobs keep answering at once, as cached steps do, the loop still pauses this often to
/// commit and to hear signals.
const BREATH: Duration = Duration::from_millis(20);

const LONGEST_MESSAGE: usize = 8 * 1024;

pub(crate) struct Driver<'r> {
    pub jobs: &'r Jobs<'r>,
    pub claim: &'r mut Claim,
    pub state_file: StateFile,
}

impl Driver<'_> {
    pub async fn drive(
        &mut self,
        mut machine: Machine<'_>,
        interrupt: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        let jobs = self.jobs;
        let mut in_hand = FuturesUnordered::new();
        let mut interrupt = pin!(interrupt.fuse());
        let started = Instant::now();
        let mut last_breath = started;
        let mut event = Event::Start;

        let result = async {
            loop {
                let now = Instant::now();
                let mut must_commit = false;
                for command in machine.apply(now - started, event) {
                    match command {
                        Command::Record(record) => self.record(record)?,
                        Command::Perform(ticket, inputs, job) => {
                            tracing::trace!(step = *jobs.plan[ticket.step].task.id, job = job.name());
                            must_commit |= matches!(job, Job::Execute { .. });
                            in_hand.push(async move { Event::Done(ticket, jobs.perform(ticket.step, &inputs, job).await) });
                        }
                        Command::EndWaits => jobs.end_waits.cancel(),
                        Command::Stop => jobs.stop.cancel(),
                    }
                }
                if self.claim.report.status != RunStatus::Running {
                    return self.claim.journal.commit();
                }
                let needs_breath = now - last_breath > BREATH;
                // A job does nothing until it is polled, so this comes before any of them.
                if must_commit || needs_breath {
                    self.claim.journal.commit()?;
                }
                if needs_breath {
                    tokio::task::yield_now().await;
                    last_breath = Instant::now();
                } else if let Some(Some(ready)) = in_hand.next().now_or_never() {
                    event = ready;
                    continue;
                }
                self.claim.journal.commit()?;
                event = loop {
                    let due = self.state_file.due;
                    tokio::select! {
                        biased;
                        () = &mut interrupt => break Event::Interrupt,
                        () = sleep_until(due) => self.state_file.bring_up_to_date(&self.claim.report)?,
                        Some(done) = in_hand.next() => break done,
                    }
                };
            }
        }
        .await;

        // If the journal has failed, nothing may go on running unrecorded.
        jobs.stop.cancel();
        while in_hand.next().await.is_some() {}
        result
    }

    pub fn record(&mut self, mut record: Record) -> Result<(), Error> {
        let around = &self.jobs.around;
        for message in record.messages() {
            *message = around.secrets.mask(message, LONGEST_MESSAGE).into_owned();
        }
        let Claim { report, journal, .. } = self.claim;
        report.apply(&record);
        match &record {
            Record::Opened(_) => self.state_file.note_change(),
            Record::Settled(settlement) => {
                report.release_values(settlement.step);
                self.jobs.discard_snapshot(settlement.step);
                if settlement.outputs.iter().any(|output| output.persisted) {
                    self.state_file.note_change();
                }
            }
            Record::TryFailed { step, .. } => self.jobs.discard_snapshot(*step),
            Record::Reset { steps } => {
                steps.iter().try_for_each(|step| self.jobs.withdraw(*step))?
            }
            Record::Ended { .. } => self.state_file.bring_up_to_date(report)?,
            _ => {}
        }
        journal.append(&record, report)?;
        around.observer.record(&record, report);
        Ok(())
    }
}

async fn sleep_until(due: Option<Instant>) {
    match due {
        Some(due) => tokio::time::sleep_until(due).await,
        None => std::future::pending().await,
    }
}
