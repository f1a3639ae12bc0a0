//! A run as its records add up.

mod nested;
mod outline;
mod step;

use std::collections::HashMap;
use std::ops::Index;

use aios_plugin_api::{Tokens, Values};
use aios_spec::StepId;
use aios_spec::model::{ExecutorKind, Phase};
use indexmap::IndexMap;
use jiff::Timestamp;

pub use outline::{Lack, Outline};
pub use step::StepReport;

use crate::cost::Cost;
use crate::people::Question;
use crate::record::{
    CheckResult, HeldUp, Judge, Opening, Produced, Record, RunStatus, Settlement, StepInfo,
    StepStatus,
};
use crate::stamp::Stamp;

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The latest opening. Its steps have moved to `steps`.
    pub opening: Opening,
    pub started_at: Option<Timestamp>,
    pub status: RunStatus,
    /// Summed over the sittings that came to an end.
    pub duration_ms: u64,
    pub error: Option<String>,
    /// The workflow's own, and then those inside them.
    pub steps: Vec<StepReport>,
    own_steps: usize,
    /// Where in `steps` each nested step of this sitting is.
    positions: Vec<usize>,
    /// The same for those of earlier sittings that this one has yet to enter, by their ids.
    dormant: HashMap<String, usize>,
    sittings: u32,
    /// How long the run had run before this sitting, and at its latest record.
    clock_ms: (u64, u64),
    /// Each `file` value, as the last step to handle it left it.
    pub(crate) files: Stamp,
    pub(crate) settlements: usize,
    /// What steps cost that have since left the workflow.
    former_cost: Cost,
    /// How many records it has had.
    pub records: u32,
    /// While it is paused: the time that the pause added, and its steps as they were before it.
    pause: Option<(u64, Vec<HeldUp>)>,
}

impl Index<StepId> for Report {
    type Output = StepReport;

    fn index(&self, id: StepId) -> &StepReport {
        &self.steps[self.position(id).unwrap_or(usize::MAX)]
    }
}

impl Report {
    /// A record about a step that is not there, which only a damaged journal has, changes nothing.
    pub fn apply(&mut self, record: &Record) {
        self.records += 1;
        let (settlements, sitting) = (self.settlements, self.sittings);
        if let Record::Started { at_ms: Some(at), .. }
        | Record::Settled(Settlement { at_ms: Some(at), .. }) = record
        {
            self.clock_ms.1 = self.clock_ms.0 + at;
        }
        let now = self.clock_ms.1;
        match record {
            Record::Opened(opening) => self.open(opening),
            Record::Entered { step, given, steps, .. } => self.enter(*step, given, steps),
            Record::Reset { steps, named, inside } => {
                inside.iter().for_each(|id| self.discard_nested(id));
                steps.iter().for_each(|id| self.discard_inside(*id));
                steps.iter().for_each(|id| self.change(*id, StepReport::discard));
                named.iter().for_each(|id| {
                    self.change(*id, |step| {
                        (step.is_asked_for_anew, step.spent_tries, step.question) = (true, 0, None)
                    })
                });
            }
            Record::Started { step, attempt, cache_miss, model, .. } => {
                self.change(*step, |step| {
                    step.status = StepStatus::Running;
                    // A container that only goes on after a wait has had no new try.
                    step.attempts = if step.info.contains.is_some() {
                        step.attempts.max(*attempt)
                    } else {
                        step.attempts + 1
                    };
                    step.span_ms = (step.span_ms.0.or(Some(now)), None);
                    step.error = None;
                    step.cache_miss = cache_miss.clone().or(step.cache_miss.take());
                    step.calling.clone_from(model);
                    step.model =
                        model.clone().filter(|_| step.info.executor != ExecutorKind::Clone);
                })
            }
            Record::Charged { step, charge } => self.change(*step, |step| {
                step.cost += charge.cost_usd.into();
                step.model = step.calling.clone().or(step.model.take());
                step.tokens =
                    step.tokens.into_iter().chain(charge.tokens).reduce(|sum, more| sum + more);
            }),
            Record::Asked { step, question } => self.change(*step, |step| {
                step.question = Some(question.clone());
                step.wait();
            }),
            Record::Held { step, question } => {
                self.change(*step, |step| step.question = Some(question.clone()))
            }
            Record::Withdrawn { step } => self.change(*step, |step| {
                step.stop_waiting();
                step.question = None;
            }),
            Record::StillWaiting { step } => self.change(*step, StepReport::wait),
            Record::Answered { step, signature } => self.change(*step, |step| {
                step.stop_waiting();
                // After a crash, the same answer is taken up again.
                if step.answers.last() != Some(signature) {
                    step.answers.push(signature.clone());
                }
            }),
            Record::TryFailed { step, error, cost_usd, retry_in_ms } => {
                self.change(*step, |step| {
                    step.cost += (*cost_usd).into();
                    step.error = Some(error.clone());
                    step.spent_tries += u32::from(retry_in_ms.is_some());
                    step.question.take_if(|question| question.phase != Some(Phase::Pre));
                    step.stop_waiting();
                })
            }
            Record::Settled(settlement) => {
                self.settlements += 1;
                self.files.update(&settlement.files);
                self.change(settlement.step, |step| {
                    step.settle(settlement);
                    (step.span_ms, step.settled_in) = (
                        (
                            step.span_ms.0.or(Some(now.saturating_sub(settlement.duration_ms))),
                            Some(now),
                        ),
                        sitting,
                    );
                });
            }
            Record::Accepted { step, checks } => self.change(*step, |step| {
                step.replace_criteria(checks);
                step.question = None;
                step.was_refused =
                    checks.iter().any(|it| it.blocks() && it.by == Some(Judge::Person));
                step.accepted_after =
                    (!checks.iter().any(CheckResult::blocks)).then_some(settlements);
            }),
            Record::Paused { duration_ms, held_up } => {
                (self.status, self.duration_ms) =
                    (RunStatus::Waiting, self.duration_ms + duration_ms);
                self.pause = Some((*duration_ms, self.exchange(held_up.clone())));
            }
            Record::Continued => {
                let (duration_ms, before) = self.pause.take().unwrap_or_default();
                (self.status, self.duration_ms) =
                    (RunStatus::Running, self.duration_ms - duration_ms);
                self.exchange(before);
            }
            Record::Ended { status, duration_ms, error } => {
                self.status = *status;
                self.duration_ms += duration_ms;
                self.clock_ms.1 = self.clock_ms.0 + duration_ms;
                self.error.clone_from(error);
                self.pause = None;
                self.prune();
            }
        }
    }

    /// Gives the steps as they were.
    fn exchange(&mut self, mut steps: Vec<HeldUp>) -> Vec<HeldUp> {
        for HeldUp { step, status, reason } in &mut steps {
            self.change(*step, |step| {
                std::mem::swap(&mut step.status, status);
                std::mem::swap(&mut step.reason, reason);
            });
        }
        steps
    }

    /// Whether its latest sitting has no end yet, though it may be paused.
    pub fn is_under_way(&self) -> bool {
        !self.status.has_ended() || self.pause.is_some()
    }

    fn change(&mut self, id: StepId, change: impl FnOnce(&mut StepReport)) {
        if let Some(step) = self.position(id).and_then(|at| self.steps.get_mut(at)) {
            change(step);
        }
    }

    /// The workflow may have been edited, so steps are matched by id and not by position.
    fn open(&mut self, opening: &Opening) {
        self.steps.iter_mut().for_each(StepReport::lose_track);
        let nested = self.steps.split_off(self.own_steps);
        let mut earlier: HashMap<_, _> =
            self.steps.drain(..).map(|it| (it.info.id.clone(), it)).collect();
        self.opening = opening.clone();
        self.steps.reserve_exact(opening.steps.len() + nested.len());
        for info in std::mem::take(&mut self.opening.steps) {
            self.steps.push(match earlier.remove(&info.id) {
                Some(known) => StepReport { info, ..known },
                None => StepReport::new(info),
            });
        }
        (self.own_steps, self.sittings, self.clock_ms.0) =
            (self.steps.len(), self.sittings + 1, self.clock_ms.1);
        self.steps.extend(nested);
        self.prune();
        for step in &mut self.steps {
            if !step.status.is_finished() {
                step.forget_result();
            }
            step.is_waiting = false;
        }
        self.dormant =
            self.nested().iter().map(|it| it.info.id.clone()).zip(self.own_steps..).collect();
        earlier.values().for_each(|step| self.former_cost += step.cost);
        self.started_at.get_or_insert(opening.at);
        (self.status, self.error, self.pause) = (RunStatus::Running, None, None);
    }

    /// No process here has the run, which interrupts it unless it has ended or is on Temporal.
    pub(crate) fn note_absence(&mut self) {
        if self.status != RunStatus::Running || self.opening.options.temporal.is_some() {
            return;
        }
        self.status = RunStatus::Interrupted;
        for step in self.steps.iter_mut().filter(|step| step.status == StepStatus::Running) {
            step.status = StepStatus::Interrupted;
            step.lose_track();
        }
    }

    /// Frees the values that only other steps have a use for.
    pub(crate) fn release_values(&mut self, id: StepId) {
        self.change(id, |step| {
            let passing =
                step.outputs.iter_mut().filter(|output| !output.persisted && !output.is_result);
            passing.for_each(|output| output.value = None);
        });
    }

    /// Now, on the clock of its steps' spans.
    pub fn clock_ms(&self) -> u64 {
        let sitting = Timestamp::now().duration_since(self.opening.at).as_millis().max(0) as u64;
        let live = if self.status == RunStatus::Running { self.clock_ms.0 + sitting } else { 0 };
        live.max(self.clock_ms.1)
    }

    pub fn cost(&self) -> Cost {
        let mut sum = self.former_cost;
        self.steps.iter().for_each(|step| sum += step.cost);
        sum
    }

    pub fn tokens(&self) -> Option<Tokens> {
        self.steps.iter().filter_map(|step| step.tokens).reduce(|sum, more| sum + more)
    }

    pub fn open_questions(&self) -> impl Iterator<Item = (&StepReport, &Question)> {
        self.steps.iter().filter_map(|step| Some((step, step.open_question()?)))
    }

    /// The run's results. Of several with one name, the last keeps it and the others are `ID.name`.
    pub fn results(&self) -> IndexMap<String, &Produced> {
        let results: Vec<_> =
            self.outputs_in_order().filter(|(_, output)| output.is_result).collect();
        let last: HashMap<_, _> =
            results.iter().map(|(step, output)| (&output.name, step.rank)).collect();
        let named = results.iter().map(|&(step, output)| match last[&output.name] == step.rank {
            true => (output.name.clone(), output),
            false => (format!("{}.{}", step.id, output.name), output),
        });
        named.collect()
    }

    /// What the state file holds.
    pub fn state(&self) -> Values {
        let persisted = self.outputs_in_order().filter(|(_, output)| output.persisted);
        persisted
            .filter_map(|(_, output)| Some((output.name.clone(), output.value.clone()?)))
            .collect()
    }

    fn outputs_in_order(&self) -> impl Iterator<Item = (&StepInfo, &Produced)> {
        let mut steps: Vec<_> = self.own().iter().filter(|step| !step.outputs.is_empty()).collect();
        steps.sort_by_key(|step| step.info.rank);
        steps.into_iter().flat_map(|step| step.outputs.iter().map(|output| (&step.info, output)))
    }
}
