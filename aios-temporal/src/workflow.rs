//! The Temporal workflow: a conductor whose orders are activities, whose waits are a timer, and
//! whose replies are signals.

use std::path::PathBuf;
use std::task::Poll;
use std::time::Duration;

use aios_run::RunStatus;
use aios_run::machine::{Answer, Ticket};
use aios_run::remote::{Conductor, Delivery, Receipt, Score};
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, poll_fn};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, ApplicationFailure,
    ContinueAsNewOptions, SyncWorkflowContext, TimerOptions, WaitConditionOptions,
    WorkflowCancellationToken, WorkflowContext, WorkflowResult, WorkflowTermination,
};

use crate::activities::{Activities, HEARTBEAT_TIMEOUT};
use crate::bundle::Bundle;
use crate::error::root_cause;
use crate::queues::{self, Queues};

/// Temporal warns at 10,240 events, and ends a workflow at 51,200.
const LONGEST_HISTORY: u32 = 8_000;

/// How often an order goes to another worker, when the last was lost. A step's own failure is an
/// answer like any other, which Temporal does not retry.
const MOST_HANDS: u32 = 10;

/// Only the step's own `timeout` limits a try.
const FOR_EVER: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

#[derive(Serialize, Deserialize)]
pub struct Submission {
    pub bundle: Bundle,
    /// The submitter's.
    pub root: PathBuf,
    pub queues: Queues,
    pub score: Score,
}

#[workflow]
#[derive(Default)]
pub struct Sitting {
    deliveries: Vec<Delivery>,
}

#[workflow_methods]
impl Sitting {
    #[run(name = "aios")]
    pub async fn run(
        context: &mut WorkflowContext<Self>,
        submission: Submission,
    ) -> WorkflowResult<()> {
        play(context, submission).await
    }

    #[signal]
    pub fn reply(&mut self, _: &mut SyncWorkflowContext<Self>, delivery: Delivery) {
        self.deliveries.push(delivery);
    }
}

enum News {
    Filled(Ticket, Box<Receipt>),
    /// With warnings about the batch's notifications, unless it was refused.
    Filed(Option<Vec<String>>),
    Rang(Timestamp),
    Signalled,
    Cancelled,
}

/// What is being waited for. It is looked at in a fixed order, as a replay must go the same way.
struct Pending<'c> {
    context: &'c WorkflowContext<Sitting>,
    project: String,
    awaited: Vec<LocalBoxFuture<'c, News>>,
    activities: usize,
    is_filing: bool,
    alarms: Vec<Timestamp>,
    /// Cancelling the workflow is only news for the machine, which then says what to stop.
    stop: WorkflowCancellationToken,
}

async fn play(context: &WorkflowContext<Sitting>, submission: Submission) -> WorkflowResult<()> {
    let Submission { bundle, root, queues, score } = submission;
    let now = || context.workflow_time().and_then(|it| it.try_into().ok()).unwrap_or_default();
    let workflow = bundle.workflow(&root).map_err(failure)?;
    let mut conductor = Conductor::new(score, &workflow.plan, now()).map_err(failure)?;
    let mut pending = Pending::new(context, bundle.name());
    loop {
        conductor.set_clock(now());
        // Before the deadlines: a reply that was sent in time counts, however late a worker hears of it.
        if context.state(|it| !it.deliveries.is_empty()) {
            context
                .state_mut(|it| std::mem::take(&mut it.deliveries))
                .into_iter()
                .for_each(|it| conductor.deliver(it));
        }
        let alarm = conductor.keep_time();
        if conductor.is_stopping() {
            pending.stop.cancel();
        }
        let is_closing = context.history_length() > LONGEST_HISTORY
            && !conductor.is_stopping()
            && conductor.status().is_none();
        if !is_closing {
            pending.send_orders(&mut conductor, &queues);
        }
        pending.file_records(&mut conductor);
        match conductor.status() {
            _ if pending.activities > 0 => {}
            Some(RunStatus::Succeeded) => return Ok(()),
            Some(RunStatus::Cancelled) => return Err(WorkflowTermination::cancelled()),
            Some(_) => return Err(failure("the run failed; `aios show` says why")),
            None if is_closing && !context.cancellation_token().is_cancelled() => {
                let rest = Submission {
                    score: conductor.into_score().map_err(failure)?,
                    bundle,
                    root,
                    queues,
                };
                let Err(continuation) =
                    context.continue_as_new(rest, ContinueAsNewOptions::default());
                return Err(continuation);
            }
            None => {}
        }
        alarm.into_iter().for_each(|alarm| pending.set_alarm(alarm, now()));
        let news = pending.next().await;
        conductor.set_clock(now());
        match news {
            News::Filled(ticket, receipt) => conductor.receive(ticket, *receipt),
            News::Filed(Some(warnings)) => conductor.warn(warnings),
            News::Filed(None) => return Err(failure("the run was resumed elsewhere")),
            News::Cancelled => conductor.cancel(),
            News::Rang(_) | News::Signalled => {}
        }
    }
}

impl<'c> Pending<'c> {
    fn new(context: &'c WorkflowContext<Sitting>, project: String) -> Pending<'c> {
        let awaited =
            vec![context.cancelled().map(|_| News::Cancelled).boxed_local(), signal(context)];
        Pending {
            context,
            project,
            awaited,
            activities: 0,
            is_filing: false,
            alarms: Vec::new(),
            stop: WorkflowCancellationToken::new(),
        }
    }

    fn send_orders(&mut self, conductor: &mut Conductor, queues: &Queues) {
        while let Some((ticket, order, step, queue)) = conductor.next_order() {
            let options = ActivityOptions::with_start_to_close_timeout(FOR_EVER)
                .activity_id(format!("{step:.200}: {} #{}", order.job.name(), ticket.number()))
                .task_queue(queues.for_steps(queue.map_or(queues::DEFAULT, String::as_str)))
                .heartbeat_timeout(HEARTBEAT_TIMEOUT)
                .retry_policy(RetryPolicy::builder().maximum_attempts(MOST_HANDS).build())
                .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
                .cancellation_token(self.stop.clone());
            let may_cost = order.may_cost();
            let filled = self.context.execute_activity(
                Activities::fill,
                (self.project.clone(), order),
                options.build(),
            );
            let undone = move |error: ActivityExecutionError| {
                let was_begun = !matches!(error, ActivityExecutionError::Cancelled(_));
                let why = format!("no worker could see it through: {}", root_cause(&error));
                Receipt::of(Answer::Undone(why)).after_a_loss(may_cost && was_begun)
            };
            self.add(
                filled
                    .map(move |it| News::Filled(ticket, Box::new(it.unwrap_or_else(undone))))
                    .boxed_local(),
            );
        }
    }

    /// One batch at a time, so that they grow when there is much to tell.
    fn file_records(&mut self, conductor: &mut Conductor) {
        let Some((batch, posts)) = (!self.is_filing).then(|| conductor.next_batch()).flatten()
        else {
            return;
        };
        let options = ActivityOptions::with_start_to_close_timeout(FOR_EVER)
            .activity_id(format!("records after {}", batch.after))
            .heartbeat_timeout(HEARTBEAT_TIMEOUT)
            .cancellation_token(WorkflowCancellationToken::new());
        let filed = self.context.execute_activity(
            Activities::file,
            (self.project.clone(), batch, posts),
            options.build(),
        );
        self.is_filing = true;
        self.add(filed.map(|it| News::Filed(it.unwrap_or_default())).boxed_local());
    }

    fn add(&mut self, activity: LocalBoxFuture<'c, News>) {
        self.activities += 1;
        self.awaited.push(activity);
    }

    fn set_alarm(&mut self, at: Timestamp, now: Timestamp) {
        if self.alarms.iter().all(|set| *set > at) {
            let wait = at.duration_since(now).unsigned_abs().min(FOR_EVER);
            let options =
                TimerOptions::builder(wait).cancellation_token(WorkflowCancellationToken::new());
            self.alarms.push(at);
            self.awaited.push(
                self.context.timer(options.build()).map(move |_| News::Rang(at)).boxed_local(),
            );
        }
    }

    async fn next(&mut self) -> News {
        let (at, news) = poll_fn(|waker| {
            let mut polls = self.awaited.iter_mut().map(|it| it.poll_unpin(waker)).enumerate();
            let ready =
                polls.find_map(
                    |(at, poll)| if let Poll::Ready(news) = poll { Some((at, news)) } else { None },
                );
            ready.map_or(Poll::Pending, Poll::Ready)
        })
        .await;
        drop(self.awaited.remove(at));
        match &news {
            News::Filled(..) => self.activities -= 1,
            News::Filed(_) => (self.activities, self.is_filing) = (self.activities - 1, false),
            News::Rang(at) => self.alarms.retain(|set| set != at),
            News::Signalled => self.awaited.push(signal(self.context)),
            News::Cancelled => {}
        }
        news
    }
}

fn signal(context: &WorkflowContext<Sitting>) -> LocalBoxFuture<'_, News> {
    let options =
        WaitConditionOptions::builder().cancellation_token(WorkflowCancellationToken::new());
    context
        .wait_condition_with_options(|it| !it.deliveries.is_empty(), options.build())
        .map(|_| News::Signalled)
        .boxed_local()
}

fn failure(why: impl ToString) -> WorkflowTermination {
    ApplicationFailure::non_retryable(why.to_string()).into()
}
