//! A step that contains other steps. Its work is to enter frames, and to gather what they give.

use std::sync::Arc;

use aios_plugin_api::{Failure, Outcome, Values};
use aios_spec::StepId;
use aios_spec::model::Input;
use aios_spec::plan::{Nest, Repetition};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::frames::Scene;
use super::{Due, Job, Machine};
use crate::naming;
use crate::record::StepStatus;
use crate::stamp::hash_values;
use crate::values::{pick, to_object};

/// Items at once, unless the step or `-j` says more. Scripts are held to their slots anyway.
const USUAL_CONCURRENCY: usize = 16;

/// Why a frame gives nothing.
#[derive(Clone, Serialize, Deserialize)]
pub enum Trouble {
    Failed(String),
    /// The run has halted, or spent its budget.
    CutShort,
}

/// One try of a container.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inside {
    /// What its next frame is given, but for any item.
    inputs: Values,
    given: String,
    items: Arc<Value>,
    /// How many frames have had their turn.
    entered: usize,
    open: usize,
    /// The open frames that wait for a person.
    pub parked: usize,
    /// What each item gave, or else the latest frame.
    results: Vec<Values>,
    trouble: Option<Trouble>,
    failures: usize,
}

impl Machine<'_> {
    pub(super) fn go_inside(&mut self, id: StepId, nest: &Nest) {
        self.take_seat(id, None);
        let (own, around) = (&self.steps[id.index()].inputs, &self.frame(id).scene);
        let value = |name: &String| {
            let flag =
                around.inputs.get(name).filter(|_| nest.flags().any(|(flag, _)| flag == name));
            Some((name.clone(), own.get(name).or(flag).or(nest.settings.get(name))?.clone()))
        };
        let mut inputs: Values = nest.body.run_inputs.keys().filter_map(value).collect();
        let items = match &nest.repetition {
            Repetition::ForEach { input, .. } => {
                // An optional input with no value has no items.
                let items = inputs.shift_remove(input).filter(|it| it.is_array());
                items.unwrap_or_else(|| Arc::new(Value::Array(Vec::new())))
            }
            _ => Arc::default(),
        };
        // An inner layer has just what its frame was given, and hashing that again for each item would be slow.
        let is_a_layer = !around.prefix.is_empty() && !around.prefix.ends_with('/');
        let given = if is_a_layer {
            around.given.clone()
        } else {
            hash_values(&hash_values("", &self.planned(id).inner_settings()), &inputs)
        };
        let results = vec![Values::new(); items.as_array().map_or(1, Vec::len)];
        self.steps[id.index()].inside =
            Some(Box::new(Inside { inputs, given, items, results, ..Inside::default() }));
        self.due.push_back(Due::Container(id));
    }

    /// Enters the frames that there is room for, or else concludes.
    pub(super) fn attend(&mut self, id: StepId) {
        let (planned, tries) = (self.planned(id), self.steps[id.index()].course.tries as usize);
        let (Some(nest), Some(work)) = (&planned.nest, &self.steps[id.index()].inside) else {
            return;
        };
        match &nest.repetition {
            Repetition::ForEach { input, concurrency } => {
                self.enter_items(
                    id,
                    input,
                    concurrency.unwrap_or(USUAL_CONCURRENCY.max(self.settings.slots)),
                );
            }
            _ if work.entered > 0 || self.halt.is_some() => {}
            Repetition::Once => self.enter_next(id, tries - 1, Values::new()),
            Repetition::Until { .. } => self.enter_next(id, 0, Values::new()),
        }
        let is_done = |work: &mut Box<Inside>| work.open == 0 && work.entered >= work.results.len();
        let Some(work) = self.steps[id.index()].inside.take_if(is_done) else { return };
        match (&work.trouble, &nest.repetition) {
            (Some(trouble), _) => self.give_up(id, trouble.clone(), work.failures),
            (None, Repetition::Once) => {
                self.produced(id, Outcome::free(Ok(to_object(&work.results[0]))))
            }
            (None, Repetition::ForEach { .. }) => {
                let column =
                    |name: &String| {
                        Value::from_iter(work.results.iter().map(|it| {
                            it.get(name).map_or(Value::Null, |value| Value::clone(value))
                        }))
                    };
                let outputs = planned
                    .task
                    .outputs
                    .iter()
                    .map(|output| (output.name.value.clone(), column(&output.name)));
                self.produced(id, Outcome::free(Ok(outputs.collect())));
            }
            (None, Repetition::Until { .. }) => {
                let job =
                    Job::Until { inputs: work.inputs.clone(), outputs: work.results[0].clone() };
                // It counts as open, so that nothing concludes it while its condition is weighed.
                self.steps[id.index()].inside = Some(Box::new(Inside { open: 1, ..*work }));
                self.perform(id, job);
            }
        }
    }

    fn enter_items(&mut self, id: StepId, input: &str, limit: usize) {
        let goes_on_after_a_failure = self.planned(id).task.error_handling.lets_others_continue;
        while self.halt.is_none()
            && let Some(work) = &mut self.steps[id.index()].inside
            && work.open - work.parked < limit
            && let Some(item) = work.items.get(work.entered)
        {
            let (number, item) =
                (work.entered, Values::from_iter([(input.to_owned(), Arc::new(item.clone()))]));
            let starts_no_more = work
                .trouble
                .as_ref()
                .is_some_and(|it| matches!(it, Trouble::CutShort) || !goes_on_after_a_failure);
            // One that began in an earlier sitting is seen through, like one that began in this.
            if starts_no_more && !self.settings.earlier.has(&self.prefix(id, number)) {
                self.steps[id.index()].inside.iter_mut().for_each(|work| work.entered += 1);
            } else {
                self.enter_next(id, number, item);
            }
        }
    }

    fn prefix(&self, id: StepId, number: usize) -> String {
        self.planned(id)
            .nest
            .as_ref()
            .map(|nest| naming::prefix(&self.site(id).name(), &nest.repetition, number))
            .unwrap_or_default()
    }

    /// `own` is what sets this frame apart from the container's others.
    fn enter_next(&mut self, id: StepId, number: usize, own: Values) {
        let (planned, prefix, mut folder) =
            (self.planned(id), self.prefix(id, number), self.frame(id).scene.folder.clone());
        let around = &self.frame(id).scene.prefix;
        folder.extend(
            (around.is_empty() || around.ends_with('/'))
                .then(|| crate::store::file_name(&planned.task.id)),
        );
        let (Some(nest), Some(work)) = (&planned.nest, &mut self.steps[id.index()].inside) else {
            return;
        };
        folder.extend(
            matches!(nest.repetition, Repetition::ForEach { .. }).then(|| (number + 1).to_string()),
        );
        (work.entered, work.open) = (work.entered + 1, work.open + 1);
        let given = hash_values(&work.given, &own);
        // The cache would only give again what has just been turned down.
        let is_a_repeat = number > 0
            && !work.items.is_array()
            && own.iter().all(|(name, it)| work.inputs.get(name) == Some(it));
        let mut inputs = work.inputs.clone();
        inputs.extend(own);
        if let Repetition::Until { .. } = nest.repetition {
            (work.inputs, work.given) = (inputs.clone(), given.clone());
        }
        let is_fresh = is_a_repeat || self.steps[id.index()].must_be_fresh;
        self.enter((id, number), is_fresh, &nest.body, Scene { prefix, given, folder, inputs });
    }

    /// Hands a frame's results, or its trouble, to its container.
    pub(super) fn leave(&mut self, at: usize) {
        let frame = &mut self.frames[at];
        let Some((id, number)) = frame.within.filter(|_| !frame.is_over) else { return };
        frame.is_over = true;
        frame.scene = Arc::new(Scene { prefix: frame.scene.prefix.clone(), ..Scene::default() });
        let (first, plan, trouble, ids) =
            (frame.first, frame.plan, frame.trouble.take(), frame.ids());
        let Some(nest) = &self.planned(id).nest else { return };
        let result = |&(step, output): &(StepId, usize)| {
            let outputs = &self.steps[first.index() + step.index()].outputs;
            outputs
                .get_key_value(&*plan[step].task.outputs[output].name)
                .map(|(name, value)| (name.clone(), value.clone()))
        };
        let results = nest.results.iter().filter_map(result).collect();
        ids.for_each(|inner| self.steps[inner.index()].forget_values());
        let Some(work) = &mut self.steps[id.index()].inside else { return };
        work.open -= 1;
        work.results[if work.items.is_array() { number } else { 0 }] = results;
        work.failures += usize::from(matches!(trouble, Some(Trouble::Failed(_))));
        if !matches!(work.trouble, Some(Trouble::Failed(_))) {
            work.trouble = trouble.or(work.trouble.take());
        }
        self.due.push_back(Due::Container(id));
    }

    /// A loop's condition has been weighed.
    pub(super) fn weighed(&mut self, id: StepId, holds: Result<bool, String>) {
        let planned = self.planned(id);
        let Some(Nest { repetition: Repetition::Until { text, max_rounds, .. }, .. }) =
            planned.nest.as_deref()
        else {
            return;
        };
        let Some(mut work) = self.steps[id.index()].inside.take() else { return };
        let outputs = std::mem::take(&mut work.results[0]);
        match holds {
            Ok(true) => self.produced(id, Outcome::free(Ok(to_object(&outputs)))),
            Err(why) => self.rejected(
                id,
                Failure::permanent(format!("cannot tell whether `{text}` holds: {why}")),
            ),
            Ok(false) if work.entered >= *max_rounds as usize => {
                self.rejected(id, Failure::permanent(format!("`{text}` still does not hold after round {max_rounds}, which is the last that `max_rounds` allows")));
            }
            Ok(false) if self.halt.is_some() => self.cancel(id),
            Ok(false) => {
                let passed_on = |input: &Input| {
                    let path: Vec<_> = input.name.split('.').skip(1).map(String::from).collect();
                    Some((input.name.value.clone(), pick(outputs.get(input.root())?, &path)?))
                };
                let outputs = planned.task.inputs.iter().filter_map(passed_on).collect();
                let round = work.entered;
                self.steps[id.index()].inside = Some(Box::new(Inside { open: 0, ..*work }));
                self.enter_next(id, round, outputs);
            }
        }
    }

    fn give_up(&mut self, id: StepId, trouble: Trouble, failures: usize) {
        match trouble {
            Trouble::Failed(why) if failures > 1 => self
                .rejected(id, Failure::transient(format!("{failures} items failed; first, {why}"))),
            Trouble::Failed(why) => self.rejected(id, Failure::transient(why)),
            Trouble::CutShort => {
                let why = self.ending.withheld.clone().unwrap_or_default();
                self.withhold(id, why);
            }
        }
    }

    /// A step of a frame has come to an end that gives nothing.
    pub(super) fn note_trouble(&mut self, id: StepId, status: StepStatus) {
        let error = self.steps[id.index()].course.error.clone().unwrap_or_default();
        let trouble = match status {
            StepStatus::Failed if self.planned(id).nest.is_some() && error.starts_with("Step ") => {
                Trouble::Failed(error)
            }
            StepStatus::Failed => {
                Trouble::Failed(format!("{} failed: {error}", self.site(id).label()))
            }
            _ => Trouble::CutShort,
        };
        self.add_trouble(id, trouble);
    }

    pub(super) fn containers_with_failures(&self) -> Vec<String> {
        let with_failures = self
            .steps
            .iter()
            .zip(0..)
            .filter(|(step, _)| step.inside.as_ref().is_some_and(|it| it.failures > 0));
        with_failures
            .map(|(_, id)| format!("an item of {}", self.site(StepId(id)).label()))
            .collect()
    }

    /// The first failure stands.
    pub(super) fn add_trouble(&mut self, id: StepId, trouble: Trouble) {
        let known = &mut self.frame_mut(id).trouble;
        if !matches!(known, Some(Trouble::Failed(_))) {
            *known = Some(trouble);
        }
    }
}
