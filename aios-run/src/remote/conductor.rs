//! The machine, with its jobs sent away and its records sent back. It is as pure as the machine.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use aios_plugin_api::Values;
use aios_spec::{Plan, StepId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Batch, Delivery, Manifest, Order, Receipt};
use crate::cost::Cost;
use crate::jobs::{admit_unseen, halted};
use crate::machine::{Answer, Command, Event, Frozen, Job, Machine, Scene, Ticket};
use crate::notices::{Herald, Post};
use crate::people::Reply;
use crate::record::{Record, RunStatus};
use crate::resume::Generations;
use crate::stamp::{Contents, Stamp};

/// A sitting at a moment when no order is out: at its start, or at any time later.
#[derive(Serialize, Deserialize)]
pub struct Score {
    pub(super) machine: Frozen,
    pub(super) terms: Terms,
    pub(super) state: State,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Terms {
    pub run_id: String,
    /// How many records came before it.
    pub sitting: u32,
    pub window: usize,
    pub budget_usd: Option<f64>,
    pub generations: Generations,
    /// The files that the steps refer to.
    pub definitions: Stamp,
    pub herald: Herald,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    /// Later by the length of each pause.
    began: Option<Timestamp>,
    now: Timestamp,
    paused_at: Option<Timestamp>,
    has_halted: bool,
    is_stopping: bool,
    /// It goes in a batch of its own, which a mirror then commits whole.
    end: Option<Record>,
    status: Option<RunStatus>,
    backlog: VecDeque<(Ticket, Arc<Values>, Job)>,
    waits: Vec<(Timestamp, Ticket)>,
    /// By the question's id, as are the replies.
    askers: BTreeMap<String, StepId>,
    deadlines: BTreeSet<(Timestamp, String)>,
    pub replies: BTreeMap<String, Reply>,
    pub files: Manifest,
    pub spent: Cost,
    pub batch: Batch,
    posts: Vec<Post>,
}

pub struct Conductor<'p> {
    machine: Machine<'p>,
    terms: Terms,
    state: State,
    definitions: Contents,
    orders_out: usize,
}

impl<'p> Conductor<'p> {
    pub fn new(
        Score { machine, terms, state }: Score,
        plan: &'p Plan,
        now: Timestamp,
    ) -> serde_json::Result<Conductor<'p>> {
        let (machine, definitions) =
            (Machine::thaw(&machine, plan)?, Contents::as_in(terms.definitions.clone()));
        let mut conductor = Conductor { machine, terms, state, definitions, orders_out: 0 };
        if conductor.state.began.is_none() {
            (conductor.state.began, conductor.state.now) = (Some(now), now);
            conductor.apply(Event::Start, None);
        }
        Ok(conductor)
    }

    /// No order may be out.
    pub fn into_score(self) -> serde_json::Result<Score> {
        Ok(Score { machine: self.machine.freeze()?, terms: self.terms, state: self.state })
    }

    /// How the sitting ended, once it has.
    pub fn status(&self) -> Option<RunStatus> {
        self.state.status
    }

    /// Whether the orders that are out should be called off.
    pub fn is_stopping(&self) -> bool {
        self.state.is_stopping
    }

    pub fn set_clock(&mut self, now: Timestamp) {
        self.state.now = now;
    }

    pub fn cancel(&mut self) {
        self.apply(Event::Interrupt, None);
    }

    pub fn receive(&mut self, ticket: Ticket, receipt: Receipt) {
        self.orders_out -= 1;
        self.adopt(receipt.files);
        let State { spent, batch, .. } = &mut self.state;
        batch.published.update(receipt.published);
        batch.warnings.extend(receipt.warnings);
        batch.logs.extend(
            Some(receipt.log)
                .filter(|it| !it.is_empty())
                .map(|log| (self.machine.site(ticket.step).name(), log)),
        );
        for charge in receipt.charges {
            spent.count(&charge);
            batch.records.push(Record::Charged { step: ticket.step, charge });
        }
        self.apply(Event::Done(ticket, receipt.answer), receipt.verified);
    }

    /// The first reply to a question counts.
    pub fn deliver(&mut self, Delivery { question, reply, files }: Delivery) {
        if self.state.replies.contains_key(&question) {
            return;
        }
        self.state.replies.insert(question.clone(), reply);
        self.adopt(files);
        if let Some(step) = self.state.askers.remove(&question) {
            self.state.deadlines.retain(|(_, it)| *it != question);
            self.apply(Event::Replied { step, question }, None);
        }
    }

    pub fn warn(&mut self, warnings: Vec<String>) {
        self.state.batch.warnings.extend(warnings);
    }

    /// Does what the time calls for, and says when that will next be anything.
    pub fn keep_time(&mut self) -> Option<Timestamp> {
        let now = self.state.now;
        loop {
            if let Some(at) = self.state.waits.iter().position(|(until, _)| *until <= now) {
                let (_, ticket) = self.state.waits.remove(at);
                self.apply(Event::Done(ticket, Answer::Woke), None);
            } else if self.state.deadlines.first().is_some_and(|(deadline, _)| *deadline <= now)
                && let Some((_, question)) = self.state.deadlines.pop_first()
            {
                self.deliver(Delivery {
                    question,
                    reply: Reply::Silence,
                    files: Manifest::default(),
                });
            } else {
                self.pause_if_idle();
                let waits = self.state.waits.iter().map(|(until, _)| *until);
                return waits
                    .chain(self.state.deadlines.first().map(|(deadline, _)| *deadline))
                    .min();
            }
        }
    }

    /// The next order that there is room for, with the step's id and the task queue that it names.
    pub fn next_order(&mut self) -> Option<(Ticket, Order, String, Option<&'p String>)> {
        let (ticket, inputs, job) =
            self.state.backlog.pop_front_if(|_| self.orders_out < self.terms.window)?;
        self.orders_out += 1;
        let (id, site) = (ticket.step, self.machine.site(ticket.step));
        let flags = site
            .step()
            .skips
            .iter()
            .filter_map(|skip| site.scene.inputs.get_key_value(&skip.flag.as_ref()?.0));
        let Scene { prefix, given, folder, .. } = &*site.scene;
        let scene = Scene {
            prefix: prefix.clone(),
            given: given.clone(),
            folder: folder.clone(),
            inputs: flags.map(|(name, it)| (name.clone(), it.clone())).collect(),
        };
        let order = Order {
            run_id: self.terms.run_id.clone(),
            files: self
                .state
                .files
                .named_in(values_in(&inputs, &job).filter(|_| site.step().has_paths())),
            id,
            sitting: self.terms.sitting,
            route: self.machine.route(id),
            scene: Arc::new(scene),
            generation: self.terms.generations.of(&site),
            reply: if let Job::Review(question) = &job {
                self.state.replies.get(&question.id).cloned()
            } else {
                None
            },
            budget_usd: self.terms.budget_usd,
            spent: self.state.spent,
            inputs,
            job,
        };
        Some((ticket, order, site.name(), self.machine.task_queue(id)))
    }

    /// What has happened since the last batch, and who is to be told of it.
    pub fn next_batch(&mut self) -> Option<(Batch, Vec<Post>)> {
        let State { batch, end, posts, now, .. } = &mut self.state;
        if batch.records.is_empty() {
            batch.records.push(end.take()?);
        }
        batch.at = *now;
        let next = Batch { after: batch.after + batch.records.len() as u32, ..Batch::default() };
        Some((std::mem::replace(batch, next), std::mem::take(posts)))
    }

    fn adopt(&mut self, newer: Manifest) {
        let State { files, batch, .. } = &mut self.state;
        // The batch's reader has what there was before its first change.
        batch.replaced.add_missing(files.update(newer.clone()));
        batch.files.update(newer);
    }

    /// Jobs that need no other machine are answered here and now. `verified` answers one of them.
    fn apply(&mut self, event: Event, mut verified: Option<Answer>) {
        let State { began, now, paused_at, .. } = &mut self.state;
        if let Some((began, then)) = began.as_mut().zip(paused_at.take()) {
            *began = later(*began, now.duration_since(then).unsigned_abs());
            self.record(Record::Continued);
        }
        let mut events = VecDeque::from([event]);
        while let Some(event) = events.pop_front() {
            for command in self.machine.apply(self.elapsed(), event) {
                match command {
                    Command::Record(record) => events.extend(self.record(record)),
                    Command::Perform(ticket, inputs, job) => {
                        let answer = match &job {
                            Job::Admit => admit_unseen(&self.machine.site(ticket.step), &inputs),
                            Job::Verify { .. } => verified.take(),
                            Job::Wait(_) if self.state.has_halted => Some(Answer::Woke),
                            Job::Execute { model: Some(_), .. } if self.state.has_halted => {
                                Some(withheld())
                            }
                            _ => None,
                        };
                        match (answer, job) {
                            (Some(answer), _) => events.push_back(Event::Done(ticket, answer)),
                            (_, Job::Wait(time)) => {
                                self.state.waits.push((later(self.state.now, time), ticket))
                            }
                            (_, job) => self.state.backlog.push_back((ticket, inputs, job)),
                        }
                    }
                    Command::EndWaits | Command::Stop => {
                        self.state.has_halted = true;
                        self.state.is_stopping |= matches!(command, Command::Stop);
                        events.extend(self.give_up_waiting());
                    }
                }
            }
        }
    }

    /// Backoffs end, and tries that no worker has been asked for are not made.
    fn give_up_waiting(&mut self) -> Vec<Event> {
        let mut events: Vec<_> = self
            .state
            .waits
            .drain(..)
            .map(|(_, ticket)| Event::Done(ticket, Answer::Woke))
            .collect();
        self.state.backlog.retain(|(ticket, _, job)| {
            let is_a_try = matches!(job, Job::Execute { .. });
            events.extend(is_a_try.then(|| Event::Done(*ticket, withheld())));
            !is_a_try
        });
        events
    }

    /// Gives the reply to a question that has had one already.
    fn record(&mut self, mut record: Record) -> Option<Event> {
        record.add_stamps(&self.machine, |step| Stamp::of_definition(step, &self.definitions));
        self.state.posts.extend(self.terms.herald.posts(&record, &self.machine));
        let asker = record.asker();
        match record {
            Record::Ended { status, .. } => {
                (self.state.status, self.state.end) = (Some(status), Some(record))
            }
            _ => self.state.batch.records.push(record),
        }
        let (step, question) = (asker?, self.machine.question(asker?)?);
        if self.state.replies.contains_key(&question.id) {
            return Some(Event::Replied { step, question: question.id.clone() });
        }
        self.state.askers.insert(question.id.clone(), step);
        self.state.deadlines.extend(question.deadline.map(|at| (at, question.id.clone())));
        None
    }

    /// A run that would only wait for people does so here. One that has also failed ends.
    fn pause_if_idle(&mut self) {
        let State { backlog, waits, paused_at, status, .. } = &self.state;
        if self.orders_out > 0
            || !backlog.is_empty()
            || !waits.is_empty()
            || paused_at.is_some()
            || status.is_some()
        {
            return;
        }
        match self.machine.outlook() {
            (Some(RunStatus::Waiting), held_up) => {
                self.record(Record::Paused {
                    duration_ms: self.elapsed().as_millis() as u64,
                    held_up,
                });
                self.state.paused_at = Some(self.state.now);
            }
            _ => self.apply(Event::Unattended, None),
        }
    }

    fn elapsed(&self) -> Duration {
        self.state.now.duration_since(self.state.began.unwrap_or_default()).unsigned_abs()
    }
}

fn withheld() -> Answer {
    Answer::Produced { outcome: halted(), files: Stamp::default() }
}

fn later(time: Timestamp, by: Duration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}

/// All that could name a file which the job looks at.
fn values_in<'v>(inputs: &'v Values, job: &'v Job) -> impl Iterator<Item = &'v Value> {
    let (whole, parts) = match job {
        Job::Verify { value, .. } => (Some(value), [None, None]),
        Job::Judge { outputs, .. }
        | Job::RollBack { outputs, .. }
        | Job::Publish { outputs, .. }
        | Job::Accept { outputs } => (None, [Some(outputs), None]),
        Job::Frame(question) | Job::Review(question) => (None, [Some(&question.outputs), None]),
        Job::Until { inputs, outputs } => (None, [Some(inputs), Some(outputs)]),
        _ => (None, [None, None]),
    };
    parts
        .into_iter()
        .flatten()
        .chain([inputs])
        .flat_map(Values::values)
        .map(|it| &**it)
        .chain(whole)
}
