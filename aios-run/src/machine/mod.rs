//! Every rule of scheduling, retrying and failing, as `apply(event) -> commands`.
//!
//! It has no clock, no files and no `await`, so a test can drive it through any order of events.
//! This file starts and settles steps; `step` takes one from start to finish, by way of `retrying`,
//! `judging` and `asking`; `ending` concludes the run. A step in `nests` runs other steps, in `frames`.

mod asking;
mod ending;
mod feeding;
mod frames;
mod frozen;
mod judging;
mod nests;
mod progress;
mod protocol;
mod retrying;
mod seats;
mod step;

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use aios_plugin_api::Values;
use aios_spec::model::{ExecutorKind, Output, Phase};
use aios_spec::{Plan, StepId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use feeding::or_default;
pub use frames::{Scene, Site};
pub use frozen::Frozen;
pub use protocol::{Admission, Answer, Command, Event, Job, Past, Standing, Ticket};

pub use crate::models::Models;
use crate::record::{Produced, Record, Settlement, StepStatus};
use crate::resume::Earlier;
use ending::Ending;
use frames::Frame;
use progress::{Progress, State};
use seats::{Seat, Seats};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Settings {
    /// How many steps may work at once.
    pub slots: usize,
    pub refresh_cache: bool,
    pub allow_unchecked: bool,
    pub models: Models,
    /// The outputs of the steps that are replayed.
    pub recorded: HashMap<StepId, Value>,
    /// The same for steps inside steps, by their ids.
    pub recorded_inside: HashMap<String, Value>,
    /// How far those had come in earlier sittings.
    pub earlier: Earlier,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Machine<'p> {
    /// The first is the workflow's own.
    frames: Vec<Frame<'p>>,
    settings: Settings,
    steps: Vec<Progress>,
    /// Seen to in turn, as a resume may pass through any number of finished items at once.
    due: VecDeque<Due>,
    seats: Seats,
    /// The steps with an open question.
    waiting: BTreeSet<StepId>,
    jobs_in_hand: usize,
    halt: Option<Halt>,
    ending: Ending,
    now: Duration,
    #[serde(skip)]
    commands: Vec<Command>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Due {
    Frame(usize),
    Container(StepId),
}

/// Why nothing more may start.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Halt {
    Failure(StepId),
    Interrupt,
}

impl<'p> Machine<'p> {
    /// `past` is empty for a new run. A finished step's needs must be finished too.
    pub fn new(
        plan: &'p Plan,
        settings: Settings,
        run_inputs: Values,
        past: Vec<Past>,
    ) -> Machine<'p> {
        let past = past.into_iter().chain(std::iter::repeat(Past::Nothing));
        Machine {
            frames: vec![Frame::new(
                plan,
                Scene { inputs: run_inputs, ..Scene::default() },
                StepId(0),
                None,
            )],
            due: VecDeque::new(),
            seats: Seats::new(settings.slots),
            settings,
            steps: plan
                .steps
                .iter()
                .zip(past)
                .map(|(step, past)| Progress::new(step, past))
                .collect(),
            waiting: BTreeSet::new(),
            jobs_in_hand: 0,
            halt: None,
            ending: Ending::default(),
            now: Duration::ZERO,
            commands: Vec::new(),
        }
    }

    /// `now` is the time since `Event::Start`. The last command of a run records its end.
    pub fn apply(&mut self, now: Duration, event: Event) -> Vec<Command> {
        self.now = now;
        match event {
            _ if self.ending.is_over => return Vec::new(),
            Event::Start => self.start(0),
            Event::Done(ticket, answer) => self.receive(ticket, answer),
            Event::Replied { step, question } => self.receive_reply(step, &question),
            Event::Unattended => self.ending.is_unattended = true,
            Event::Interrupt => {
                self.halt = Some(Halt::Interrupt);
                self.commands.push(Command::Stop);
            }
        }
        self.dispatch();
        self.conclude();
        std::mem::take(&mut self.commands)
    }

    fn start(&mut self, frame: usize) {
        let Frame { plan, first, .. } = self.frames[frame];
        let order = plan.order.iter().map(|it| StepId(first.0 + it.0));
        for id in order {
            match self.steps[id.index()].state {
                State::Settled(status) => {
                    self.steps[id.index()].skip_began_at =
                        (status == StepStatus::Skipped).then_some(id);
                    self.bind_inputs(id);
                    self.count_settled(id);
                    self.hand_on(id);
                }
                State::Pending if self.planned(id).needs.is_empty() => self.release(id),
                _ => {}
            }
        }
    }

    fn receive(&mut self, ticket: Ticket, answer: Answer) {
        let Some(step) =
            self.steps.get_mut(ticket.step.index()).filter(|it| it.serial == ticket.serial)
        else {
            return;
        };
        step.serial += 1;
        self.jobs_in_hand -= 1;
        self.advance(ticket.step, answer);
    }

    /// All that the step needs has finished.
    fn release(&mut self, id: StepId) {
        if !self.review_question(id) {
            self.enqueue(id);
        }
    }

    fn enqueue(&mut self, id: StepId) {
        let seat = match self.executor(id) {
            ExecutorKind::Humano => Seat::Errand,
            _ if self.planned(id).nest.is_some() => Seat::Errand,
            _ if self.planned(id).runs_alone() => Seat::Alone,
            ExecutorKind::Worker => Seat::Work,
            ExecutorKind::Agente | ExecutorKind::Clone => Seat::Errand,
        };
        self.take_seat(id, None);
        self.steps[id.index()].state = State::Ready;
        let way_out = self.containers(id).map(|container| self.planned(container).remaining);
        self.seats.request(
            id,
            way_out.fold(self.planned(id).remaining, Duration::saturating_add),
            seat,
        );
    }

    fn dispatch(&mut self) {
        loop {
            match self.due.pop_front().filter(|_| !self.ending.has_closed_steps()) {
                Some(Due::Frame(frame)) => self.review_frame(frame),
                Some(Due::Container(id)) => self.attend(id),
                None => match self.halt.is_none().then(|| self.seats.next()).flatten() {
                    Some((id, seat)) if self.steps[id.index()].state == State::Ready => {
                        self.take_seat(id, Some(seat));
                        self.steps[id.index()].state = State::Working;
                        self.begin(id);
                    }
                    // Its frame has halted.
                    Some(_) => {}
                    None => return,
                },
            }
        }
    }

    fn take_seat(&mut self, id: StepId, seat: Option<Seat>) {
        self.seats.exchange(&mut self.steps[id.index()].seat, seat);
    }

    /// The step is about to wait for a model, and others may have its seat meanwhile.
    fn step_away(&mut self, id: StepId) {
        if matches!(self.steps[id.index()].seat, Some(Seat::Work | Seat::Errand)) {
            self.take_seat(id, Some(Seat::Away));
        }
    }

    fn perform(&mut self, id: StepId, job: Job) {
        let step = &mut self.steps[id.index()];
        step.serial += 1;
        self.jobs_in_hand += 1;
        let ticket = Ticket { step: id, serial: step.serial };
        self.commands.push(Command::Perform(ticket, step.inputs.clone(), job));
    }

    fn record(&mut self, record: Record) {
        self.commands.push(Command::Record(record));
    }

    /// The one place where a step comes to an end.
    fn settle(&mut self, id: StepId, status: StepStatus) {
        self.record_settlement(id, status);
        match status {
            StepStatus::Failed => {
                self.block_dependents(id, "failed");
                match self.frame(id).within {
                    _ if self.planned(id).task.error_handling.lets_others_continue => {}
                    Some(_) => self.halt_frame(id),
                    None if self.halt.is_none() => {
                        self.halt = Some(Halt::Failure(id));
                        self.commands.push(Command::EndWaits);
                    }
                    None => {}
                }
            }
            status if status.is_finished() => self.hand_on(id),
            _ => {}
        }
    }

    fn record_settlement(&mut self, id: StepId, status: StepStatus) {
        self.take_seat(id, None);
        self.count_settled(id);
        if self.frame(id).within.is_some() && !status.is_finished() {
            self.note_trouble(id, status);
        }
        self.record_result(id, status);
    }

    fn record_result(&mut self, id: StepId, status: StepStatus) {
        let is_nested = self.frame(id).within.is_some();
        let (planned, step) = (self.planned(id), &mut self.steps[id.index()]);
        step.state = State::Settled(status);
        if !status.is_finished() {
            step.outputs.clear();
        }
        let declared = planned.task.outputs.iter().zip(&planned.results);
        let outputs = declared.filter_map(|(output, &is_result)| {
            let value = Some(step.outputs.get(&*output.name)?.clone());
            Some(Produced {
                name: output.name.value.clone(),
                persisted: output.persisted,
                is_result: is_result && !is_nested,
                value,
            })
        });
        let settlement = Settlement {
            step: id,
            status,
            outputs: outputs.collect(),
            duration_ms: step
                .began_at
                .map_or(0, |began| self.now.saturating_sub(began).as_millis() as u64),
            at_ms: Some(self.now.as_millis() as u64),
            cost_usd: step.cost_usd,
            error: step.course.error.take().filter(|_| status != StepStatus::Succeeded),
            reason: step.course.reason.clone(),
            checks: std::mem::take(&mut step.checks),
            files: std::mem::take(&mut step.files),
        };
        self.record(Record::Settled(settlement));
    }

    fn hand_on(&mut self, id: StepId) {
        self.note_missing_results(id);
        for &next in &self.planned(id).dependents {
            let next = self.beside(id, next);
            let step = &mut self.steps[next.index()];
            step.unmet_needs -= 1;
            if step.unmet_needs == 0 && step.state == State::Pending {
                self.release(next);
            }
        }
        for &need in &self.planned(id).needs {
            let need = self.beside(id, need);
            self.steps[need.index()].readers_left -= 1;
            self.release_if_unread(need);
        }
        self.release_if_unread(id);
    }

    /// So that a large value is held only while it passes from one step to the next.
    fn release_if_unread(&mut self, id: StepId) {
        let (planned, is_nested) = (self.planned(id), self.frame(id).within.is_some());
        let step = &mut self.steps[id.index()];
        if planned.gates(Phase::Acceptance).next().is_some() {
            return;
        }
        if step.readers_left == 0 || !planned.lends_inputs {
            step.inputs = Arc::default();
        }
        if step.readers_left == 0 {
            let is_still_wanted = |(at, output): &(usize, &Output)| {
                output.is_in_state() || (is_nested && planned.hands_out(*at))
            };
            let wanted = planned.task.outputs.iter().enumerate().filter(is_still_wanted);
            let wanted: HashSet<_> = wanted.map(|(_, output)| &*output.name).collect();
            step.outputs.retain(|name, _| wanted.contains(name));
            step.outputs.shrink_to_fit();
        }
    }

    fn block_dependents(&mut self, cause: StepId, predicament: &str) {
        let reason = format!("{} {predicament}", self.site(cause).label());
        let mut reached = self.planned(cause).dependents.clone();
        while let Some(id) = reached.pop().map(|it| self.beside(cause, it)) {
            if self.steps[id.index()].state == State::Pending {
                self.steps[id.index()].course.reason = Some(reason.clone());
                self.record_settlement(id, StepStatus::Blocked);
                reached.extend(&self.planned(id).dependents);
            }
        }
    }
}
