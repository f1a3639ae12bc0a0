//! After the last step: acceptance criteria, and the verdict on the run.

use std::collections::BTreeSet;

use aios_spec::StepId;
use aios_spec::model::Destination;
use serde::{Deserialize, Serialize};

use super::nests::Trouble;
use super::progress::State;
use super::{Command, Due, Event, Halt, Job, Machine};
use crate::record::{CheckResult, HeldUp, Record, RunStatus, StepStatus};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ending {
    /// The steps whose criteria are still to run, last first. `None` until all steps have settled.
    unaccepted: Option<Vec<StepId>>,
    /// Reasons for the run to fail that are no step's failure.
    objections: Vec<(StepId, String)>,
    /// Why steps were set aside.
    pub withheld: Option<String>,
    pub is_unattended: bool,
    pub is_over: bool,
}

impl Ending {
    pub fn has_closed_steps(&self) -> bool {
        self.unaccepted.is_some()
    }
}

impl Machine<'_> {
    pub(super) fn conclude(&mut self) {
        if self.ending.unaccepted.is_none() {
            if self.has_more_to_come() {
                return;
            }
            self.close_steps();
        }
        while self.jobs_in_hand < self.settings.slots.max(1) && self.halt.is_none() {
            let Some(id) = self.ending.unaccepted.as_mut().and_then(Vec::pop) else { break };
            self.have_accepted(id);
        }
        if !self.has_more_to_come() {
            self.end();
        }
    }

    /// What would be recorded if nobody stayed for the open questions: how the run would end, and
    /// the steps that would be left blocked or waiting.
    pub fn outlook(&self) -> (Option<RunStatus>, Vec<HeldUp>) {
        let (mut status, mut steps) = (None, Vec::new());
        for command in self.clone().apply(self.now, Event::Unattended) {
            match command {
                Command::Record(Record::Settled(it)) => {
                    steps.push(HeldUp { step: it.step, status: it.status, reason: it.reason })
                }
                Command::Record(Record::Ended { status: end, .. }) => status = Some(end),
                _ => {}
            }
        }
        (status, steps)
    }

    fn has_more_to_come(&self) -> bool {
        let awaits_replies = self.halt.is_none() && !self.ending.is_unattended;
        self.jobs_in_hand > 0 || (awaits_replies && !self.waiting.is_empty())
    }

    fn close_steps(&mut self) {
        let holding: BTreeSet<_> =
            self.waiting.iter().flat_map(|id| self.containers(*id)).collect();
        for id in holding.union(&self.waiting.clone()) {
            self.block_dependents(*id, "is waiting for a person");
        }
        // What a step contains comes to its end before the step does.
        let ids: Vec<_> =
            self.frames.iter().rev().filter(|it| !it.is_over).flat_map(|it| it.ids()).collect();
        for id in ids {
            match self.steps[id.index()].state {
                State::Settled(_) => {}
                _ if holding.contains(&id) => self.record_settlement(id, StepStatus::Waiting),
                _ if self.waiting.contains(&id) => {}
                _ => self.leave_undone(id),
            }
        }
        let own = || self.frames[0].ids();
        let all_finished = own().all(|id| self.steps[id.index()].is_finished());
        self.ending.unaccepted =
            Some(own().rev().filter(|id| all_finished && self.awaits_acceptance(*id)).collect());
    }

    /// With no halt, only a waiting step that must stay alone can have kept it from starting.
    fn leave_undone(&mut self, id: StepId) {
        match self
            .waiting
            .iter()
            .find(|it| self.halt.is_none() && self.steps[it.index()].seat.is_some())
        {
            Some(&waiter) => {
                let reason = format!(
                    "{} is waiting for a person, and may yet roll a folder back",
                    self.site(waiter).label()
                );
                self.steps[id.index()].course.reason = Some(reason);
                self.record_settlement(id, StepStatus::Blocked);
            }
            None => self.cancel(id),
        }
    }

    pub(super) fn have_accepted(&mut self, id: StepId) {
        if !self.review_question(id) {
            self.accept(id);
        }
    }

    /// A reason for the step's frame to fail that is no failure of the step's.
    fn object(&mut self, id: StepId, why: String) {
        match self.frame(id).within {
            Some(_) => self.add_trouble(id, Trouble::Failed(why)),
            None => self.ending.objections.push((id, why)),
        }
    }

    pub(super) fn accept(&mut self, id: StepId) {
        self.perform(id, Job::Accept { outputs: self.steps[id.index()].outputs.clone() });
    }

    pub(super) fn accepted(&mut self, id: StepId) {
        let checks = std::mem::take(&mut self.steps[id.index()].checks);
        if let Some(why) = CheckResult::objections(&checks) {
            self.object(id, format!("{}: {why}", self.site(id).label()));
        }
        self.record(Record::Accepted { step: id, checks });
        if let Some(left) = &mut self.frame_mut(id).unaccepted {
            *left -= 1;
            self.due.push_back(Due::Frame(self.steps[id.index()].frame));
        }
    }

    pub(super) fn note_missing_results(&mut self, id: StepId) {
        let Some(cause) = self.steps[id.index()].skip_began_at else { return };
        for output in &self.planned(id).task.outputs {
            let is_promised = output.destinations.iter().any(|to| **to == Destination::Output);
            if is_promised && !self.steps[id.index()].outputs.contains_key(&*output.name) {
                self.object(
                    id,
                    format!(
                        "the result `{}` has no value, because {} was skipped",
                        output.name,
                        self.site(cause).label()
                    ),
                );
            }
        }
    }

    fn end(&mut self) {
        let has_failed =
            |id: &StepId| self.steps[id.index()].state == State::Settled(StepStatus::Failed);
        let failed: Vec<_> = self
            .frames
            .iter()
            .filter(|it| !it.is_over)
            .flat_map(|it| it.ids())
            .filter(has_failed)
            .map(|id| self.site(id).label())
            .collect();
        // An item's failure counts at once, though its container still waits for another.
        let failed = if failed.is_empty() { self.containers_with_failures() } else { failed };
        self.ending.objections.sort();
        let objections = self.ending.objections.iter().map(|(_, why)| why.clone());
        let failures = (!failed.is_empty()).then(|| format!("{} failed", failed.join(", ")));
        let errors: Vec<_> =
            failures.into_iter().chain(objections).chain(self.ending.withheld.take()).collect();
        let status = match self.halt {
            Some(Halt::Interrupt) => RunStatus::Cancelled,
            _ if !errors.is_empty() => RunStatus::Failed,
            _ if !self.waiting.is_empty() => RunStatus::Waiting,
            _ if self.frames[0].ids().all(|id| self.steps[id.index()].is_finished()) => {
                RunStatus::Succeeded
            }
            _ => RunStatus::Failed,
        };
        self.ending.is_over = true;
        let error = (!errors.is_empty()).then(|| errors.join("\n"));
        self.record(Record::Ended { status, duration_ms: self.now.as_millis() as u64, error });
    }
}
