//! After the last step: acceptance criteria, and the verdict on the run.

use aios_spec::StepId;
use aios_spec::model::{Destination, Phase};

use super::progress::State;
use super::{Halt, Job, Machine};
use crate::record::{CheckResult, Record, RunStatus, StepStatus};

#[derive(Default)]
pub struct Ending {
    /// The steps whose criteria are still to run, last first. `None` until all steps have settled.
    unaccepted: Option<Vec<StepId>>,
    /// Reasons for the run to fail that are no step's failure.
    objections: Vec<(StepId, String)>,
    /// Why calls to models were withheld.
    pub withheld: Option<String>,
    pub is_unattended: bool,
    pub is_over: bool,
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
            if !self.review_question(id) {
                self.accept(id);
            }
        }
        if !self.has_more_to_come() {
            self.end();
        }
    }

    fn has_more_to_come(&self) -> bool {
        let awaits_replies = self.halt.is_none() && !self.ending.is_unattended;
        self.jobs_in_hand > 0 || (awaits_replies && !self.waiting.is_empty())
    }

    fn close_steps(&mut self) {
        for id in self.waiting.clone() {
            self.block_dependents(id, "is waiting for a person");
        }
        for id in self.plan.ids() {
            if !matches!(self.steps[id.index()].state, State::Settled(_))
                && !self.waiting.contains(&id)
            {
                self.leave_undone(id);
            }
        }
        let all_finished =
            self.steps.iter().all(|it| matches!(it.state, State::Settled(it) if it.is_finished()));
        let awaits_acceptance = |id: &StepId| {
            let step = &self.steps[id.index()];
            all_finished
                && !step.is_accepted
                && step.state != State::Settled(StepStatus::Skipped)
                && self.plan[*id].gates(Phase::Acceptance).next().is_some()
        };
        self.ending.unaccepted = Some(self.plan.ids().rev().filter(awaits_acceptance).collect());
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
                    self.plan[waiter].task.label()
                );
                self.steps[id.index()].course.reason = Some(reason);
                self.record_settlement(id, StepStatus::Blocked);
            }
            None => self.cancel(id),
        }
    }

    pub(super) fn accept(&mut self, id: StepId) {
        self.perform(id, Job::Accept { outputs: self.steps[id.index()].outputs.clone() });
    }

    pub(super) fn accepted(&mut self, id: StepId) {
        let checks = std::mem::take(&mut self.steps[id.index()].checks);
        let labelled = |why| (id, format!("{}: {why}", self.plan[id].task.label()));
        self.ending.objections.extend(CheckResult::objections(&checks).map(labelled));
        self.record(Record::Accepted { step: id, checks });
    }

    pub(super) fn note_missing_results(&mut self, id: StepId) {
        let step = &self.steps[id.index()];
        let Some(cause) = step.skip_began_at else { return };
        let promised = self.plan[id]
            .task
            .outputs
            .iter()
            .filter(|output| output.destinations.iter().any(|to| **to == Destination::Output));
        for output in promised.filter(|output| !step.outputs.contains_key(&*output.name)) {
            let skipped = self.plan[cause].task.label();
            let why =
                format!("the result `{}` has no value, because {skipped} was skipped", output.name);
            self.ending.objections.push((id, why));
        }
    }

    fn end(&mut self) {
        let has_failed =
            |id: &StepId| self.steps[id.index()].state == State::Settled(StepStatus::Failed);
        let failed: Vec<_> =
            self.plan.ids().filter(has_failed).map(|id| self.plan[id].task.label()).collect();
        self.ending.objections.sort();
        let objections = self.ending.objections.iter().map(|(_, why)| why.clone());
        let failures = (!failed.is_empty()).then(|| format!("{} failed", failed.join(", ")));
        let errors: Vec<_> =
            failures.into_iter().chain(objections).chain(self.ending.withheld.take()).collect();
        let status = match self.halt {
            Some(Halt::Interrupt) => RunStatus::Cancelled,
            _ if !errors.is_empty() => RunStatus::Failed,
            _ if !self.waiting.is_empty() => RunStatus::Waiting,
            _ => RunStatus::Succeeded,
        };
        self.ending.is_over = true;
        let error = (!errors.is_empty()).then(|| errors.join("\n"));
        self.record(Record::Ended { status, duration_ms: self.now.as_millis() as u64, error });
    }
}
