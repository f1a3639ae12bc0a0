//! A run as its records add up.

use std::collections::HashMap;
use std::ops::Index;

use aios_plugin_api::Values;
use aios_spec::StepId;
use aios_spec::model::Phase;
use indexmap::IndexMap;
use jiff::Timestamp;

use crate::record::{
    CheckResult, Opening, Produced, Record, RunStatus, Settlement, StepInfo, StepStatus,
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
    former_costs: Vec<Option<f64>>,
}

#[derive(Clone, Debug)]
pub struct StepReport {
    pub info: StepInfo,
    pub status: StepStatus,
    /// Every try that was started, in any sitting.
    pub attempts: u32,
    pub duration_ms: u64,
    pub cost_usd: Option<f64>,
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
                    self.change(*id, |step| (step.is_asked_for_anew, step.spent_tries) = (true, 0))
                });
            }
            Record::Started { step, cache_miss, .. } => self.change(*step, |step| {
                step.status = StepStatus::Running;
                step.attempts += 1;
                step.error = None;
                step.cache_miss = cache_miss.clone().or(step.cache_miss.take());
            }),
            Record::TryFailed { step, error, cost_usd, retry_in_ms } => {
                self.change(*step, |step| {
                    step.spend(*cost_usd);
                    step.error = Some(error.clone());
                    step.spent_tries += u32::from(retry_in_ms.is_some());
                })
            }
            Record::Settled(settlement) => {
                self.settlements += 1;
                self.files.update(&settlement.files);
                self.change(settlement.step, |step| step.settle(settlement));
            }
            Record::Accepted { step, checks } => self.change(*step, |step| {
                step.checks.retain(|check| check.phase != Phase::Acceptance);
                step.checks.extend(checks.iter().cloned());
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
            self.steps.push(step);
        }
        self.former_costs.extend(earlier.values().map(|step| step.cost_usd));
        self.started_at.get_or_insert(opening.at);
        self.status = RunStatus::Running;
        self.error = None;
    }

    /// For a run that has not ended and that nobody is running.
    pub(crate) fn mark_interrupted(&mut self) {
        self.status = RunStatus::Interrupted;
        for step in self.steps.iter_mut().filter(|step| step.status == StepStatus::Running) {
            step.status = StepStatus::Interrupted;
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

    /// `None` if any part of it is unknown.
    pub fn cost_usd(&self) -> Option<f64> {
        let costs =
            self.steps.iter().map(|step| step.cost_usd).chain(self.former_costs.iter().copied());
        costs.into_iter().try_fold(0.0, |sum, cost| Some(sum + cost?))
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
            cost_usd: Some(0.0),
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
        }
    }

    fn spend(&mut self, cost: Option<f64>) {
        self.cost_usd = self.cost_usd.zip(cost).map(|(so_far, cost)| so_far + cost);
    }

    fn settle(&mut self, settlement: &Settlement) {
        self.status = settlement.status;
        self.duration_ms += settlement.duration_ms;
        self.spend(settlement.cost_usd);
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
        self.forget_result();
    }

    /// What it has used up stays on the books.
    fn forget_result(&mut self) {
        self.status = StepStatus::Pending;
        (self.error, self.reason, self.cache_miss) = (None, None, None);
        self.checks.clear();
        self.outputs.clear();
        self.accepted_after = None;
    }
}
