//! A run as its records add up.

use std::collections::HashMap;
use std::ops::Index;

use aios_plugin_api::{Tokens, Values};
use aios_spec::StepId;
use aios_spec::model::{ExecutorKind, Phase};
use indexmap::IndexMap;
use jiff::Timestamp;

use crate::cost::Cost;
use crate::people::{Question, Signature};
use crate::record::{
    CheckResult, Judge, Opening, Produced, Record, RunStatus, Settlement, StepInfo, StepStatus,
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
    pub steps: Vec<StepReport>,
    /// Each `file` value, as the last step to handle it left it.
    pub(crate) files: Stamp,
    pub(crate) settlements: usize,
    /// What steps cost that have since left the workflow.
    former_cost: Cost,
}

#[derive(Clone, Debug)]
pub struct StepReport {
    pub info: StepInfo,
    pub status: StepStatus,
    /// Every try that was started, in any sitting.
    pub attempts: u32,
    pub duration_ms: u64,
    pub cost: Cost,
    /// `None` until a model has said what it used.
    pub tokens: Option<Tokens>,
    /// The model that its latest try called.
    pub model: Option<String>,
    /// Each answer that a person gave it.
    pub answers: Vec<Signature>,
    pub error: Option<String>,
    pub reason: Option<String>,
    pub cache_miss: Option<String>,
    pub checks: Vec<CheckResult>,
    pub outputs: Vec<Produced>,
    pub(crate) files: Stamp,
    /// Tries that failed since it was last settled. A crash does not give them back.
    pub(crate) spent_tries: u32,
    /// If its blocking criteria have held, how many settlements had come by then.
    pub(crate) accepted_after: Option<usize>,
    /// `--from` has named it, and it has not finished since, so the cache must not answer for it.
    pub(crate) is_asked_for_anew: bool,
    /// How often `--from` has asked for it anew.
    pub(crate) generation: u32,
    /// Kept until its answer has had its full effect, so that a crash loses neither.
    pub(crate) question: Option<Box<Question>>,
    /// A person has said no to its acceptance criteria.
    pub(crate) was_refused: bool,
    is_waiting: bool,
    /// The model to which a call may be under way.
    calling: Option<String>,
}

impl Index<StepId> for Report {
    type Output = StepReport;

    fn index(&self, id: StepId) -> &StepReport {
        &self.steps[id.index()]
    }
}

impl Report {
    /// A record about a step that is not there, which only a damaged journal has, changes nothing.
    pub fn apply(&mut self, record: &Record) {
        let settlements = self.settlements;
        match record {
            Record::Opened(opening) => self.open(opening),
            Record::Reset { steps, named } => {
                steps.iter().for_each(|id| self.change(*id, StepReport::discard));
                named.iter().for_each(|id| {
                    self.change(*id, |step| {
                        (step.is_asked_for_anew, step.spent_tries, step.question) = (true, 0, None)
                    })
                });
            }
            Record::Started { step, cache_miss, model, .. } => self.change(*step, |step| {
                step.status = StepStatus::Running;
                step.attempts += 1;
                step.error = None;
                step.cache_miss = cache_miss.clone().or(step.cache_miss.take());
                step.calling.clone_from(model);
                step.model = model.clone().filter(|_| step.info.executor != ExecutorKind::Clone);
            }),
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
                self.change(settlement.step, |step| step.settle(settlement));
            }
            Record::Accepted { step, checks } => self.change(*step, |step| {
                step.replace_criteria(checks);
                step.question = None;
                step.was_refused =
                    checks.iter().any(|it| it.blocks() && it.by == Some(Judge::Person));
                step.accepted_after =
                    (!checks.iter().any(CheckResult::blocks)).then_some(settlements);
            }),
            Record::Ended { status, duration_ms, error } => {
                self.status = *status;
                self.duration_ms += duration_ms;
                self.error.clone_from(error);
            }
        }
    }

    fn change(&mut self, id: StepId, change: impl FnOnce(&mut StepReport)) {
        if let Some(step) = self.steps.get_mut(id.index()) {
            change(step);
        }
    }

    /// The workflow may have been edited, so steps are matched by id and not by position.
    fn open(&mut self, opening: &Opening) {
        self.steps.iter_mut().for_each(StepReport::lose_track);
        let mut earlier: HashMap<_, _> =
            self.steps.drain(..).map(|it| (it.info.id.clone(), it)).collect();
        self.opening = opening.clone();
        for info in std::mem::take(&mut self.opening.steps) {
            let mut step = match earlier.remove(&info.id) {
                Some(known) => StepReport { info, ..known },
                None => StepReport::new(info),
            };
            if !step.status.is_finished() {
                step.forget_result();
            }
            step.is_waiting = false;
            self.steps.push(step);
        }
        earlier.values().for_each(|step| self.former_cost += step.cost);
        self.started_at.get_or_insert(opening.at);
        self.status = RunStatus::Running;
        self.error = None;
    }

    /// For a run that has not ended and that nobody is running.
    pub(crate) fn mark_interrupted(&mut self) {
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
        let mut steps: Vec<_> = self.steps.iter().filter(|step| !step.outputs.is_empty()).collect();
        steps.sort_by_key(|step| step.info.rank);
        steps.into_iter().flat_map(|step| step.outputs.iter().map(|output| (&step.info, output)))
    }
}

impl StepReport {
    fn new(info: StepInfo) -> StepReport {
        StepReport {
            info,
            status: StepStatus::Pending,
            attempts: 0,
            duration_ms: 0,
            cost: Cost::default(),
            tokens: None,
            model: None,
            answers: Vec::new(),
            error: None,
            reason: None,
            cache_miss: None,
            checks: Vec::new(),
            outputs: Vec::new(),
            files: Stamp::default(),
            spent_tries: 0,
            accepted_after: None,
            is_asked_for_anew: false,
            generation: 0,
            question: None,
            was_refused: false,
            is_waiting: false,
            calling: None,
        }
    }

    pub fn open_question(&self) -> Option<&Question> {
        self.question.as_deref().filter(|_| self.is_waiting)
    }

    /// A finished step keeps its status while its acceptance criteria wait.
    fn wait(&mut self) {
        let Some(checks) = self.question.as_ref().map(|it| it.checks.clone()) else { return };
        (self.is_waiting, self.calling) = (true, None);
        if self.status.is_finished() {
            self.replace_criteria(&checks);
        } else {
            (self.status, self.checks) = (StepStatus::Waiting, checks);
        }
    }

    fn stop_waiting(&mut self) {
        (self.is_waiting, self.calling) = (false, None);
        if !self.status.is_finished() {
            self.status = StepStatus::Running;
        }
    }

    fn replace_criteria(&mut self, checks: &[CheckResult]) {
        self.checks.retain(|check| check.phase != Phase::Acceptance);
        self.checks.extend_from_slice(checks);
    }

    /// A call that a crash cut short may have been charged for.
    fn lose_track(&mut self) {
        if self.calling.take().is_some() {
            self.cost += None.into();
        }
    }

    fn settle(&mut self, settlement: &Settlement) {
        self.stop_waiting();
        self.question.take_if(|_| settlement.status <= StepStatus::Failed);
        self.status = settlement.status;
        self.duration_ms += settlement.duration_ms;
        self.cost += settlement.cost_usd.into();
        self.error.clone_from(&settlement.error);
        self.reason.clone_from(&settlement.reason);
        self.checks.clone_from(&settlement.checks);
        self.outputs.clone_from(&settlement.outputs);
        self.files.clone_from(&settlement.files);
        self.is_asked_for_anew &= !settlement.status.is_finished();
        self.spent_tries = 0;
    }

    fn discard(&mut self) {
        self.generation += 1;
        self.question = None;
        self.forget_result();
    }

    /// What it has used up stays on the books.
    fn forget_result(&mut self) {
        self.status = StepStatus::Pending;
        (self.error, self.reason, self.cache_miss) = (None, None, None);
        self.checks.clear();
        self.outputs.clear();
        (self.accepted_after, self.was_refused) = (None, false);
    }
}
