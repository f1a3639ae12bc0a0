//! What would stop a run halfway, found before it starts.

use aios_plugin_api::{Prompt, Values, Work};
use aios_spec::model::ExecutorKind;
use aios_spec::plan::Test;
use aios_spec::{Step, StepId, Workflow};
use indexmap::{IndexMap, IndexSet};

use crate::executors::Executors;
use crate::machine::{Past, Settings};
use crate::naming;

const STEPS_NAMED: usize = 8;

pub(crate) struct Preflight<'p> {
    pub workflow: &'p Workflow,
    pub executors: &'p Executors,
    pub settings: &'p Settings,
    pub has_budget: bool,
    /// Other machines do the work, so what this one lacks is no matter.
    pub is_remote: bool,
    pub run_inputs: &'p Values,
    /// Empty for a new run.
    pub past: &'p [Past],
}

#[derive(Default)]
struct Found {
    lacking: IndexSet<String>,
    /// The steps that need each executor that the run was not given.
    unserved: IndexMap<ExecutorKind, Vec<String>>,
}

impl Preflight<'_> {
    pub fn problems(&self) -> Vec<String> {
        let plan = &self.workflow.plan;
        let mut found = Found::default();
        let mut may_be_skipped = vec![false; plan.steps.len()];
        for &id in &plan.order {
            let step = &plan[id];
            may_be_skipped[id.index()] = step.needs.iter().any(|need| may_be_skipped[need.index()])
                || self.may_skip_itself(step);
            let is_sure = !may_be_skipped[id.index()]
                && !matches!(self.past.get(id.index()), Some(Past::Asked(_)));
            self.examine(step, self.is_supplied(id), is_sure, &mut found);

            let Some(nest) = step.nest.as_ref().filter(|_| !self.is_supplied(id)) else { continue };
            let inside = nest.body.all_steps();
            let mut known = self.settings.recorded_inside.keys().chain(self.settings.earlier.ids());
            let is_sure = is_sure
                && !inside.iter().any(|it| self.may_skip_itself(it))
                && !known.any(|it| naming::is_within(it, &step.task.id));
            inside.into_iter().for_each(|inner| self.examine(inner, false, is_sure, &mut found));
        }
        found.lacking.into_iter().chain(found.unserved.into_iter().map(no_executor)).collect()
    }

    fn may_skip_itself(&self, step: &Step) -> bool {
        step.skips.iter().any(|skip| {
            skip.flag.as_ref().is_none_or(|(name, _)| self.run_inputs.contains_key(name))
        })
    }

    fn examine(
        &self,
        step: &Step,
        is_supplied: bool,
        is_sure_to_run: bool,
        Found { lacking, unserved }: &mut Found,
    ) {
        lacking.extend(works(step, is_supplied).filter_map(|work| self.lack(work)));
        if is_supplied || step.nest.is_some() {
            return;
        }
        let priced = step.work.iter().filter(|_| self.has_budget);
        lacking.extend(
            priced.filter_map(|work| self.executors.of(work)?.prepare_to_charge(work).err()),
        );
        for executor in step.task.executors().filter(|it| !self.executors.serves(*it, step)) {
            unserved.entry(executor).or_default().push(step.task.label());
        }
        let asks = match step.executor() {
            ExecutorKind::Clone => step.rulebook.as_ref().is_some_and(|it| it.will_ask_the_model()),
            other => other == ExecutorKind::Agente,
        };
        lacking.extend(self.lacks_of_models(step, asks && is_sure_to_run));
    }

    /// Its outputs come from a recording, or from an earlier sitting.
    fn is_supplied(&self, id: StepId) -> bool {
        self.settings.recorded.contains_key(&id)
            || matches!(self.past.get(id.index()), Some(Past::Finished { .. }))
    }

    fn lack(&self, work: &Work) -> Option<String> {
        let is_no_model = matches!(work, Work::Prompt(prompt) if prompt.model.is_empty());
        self.executors
            .of(work)
            .filter(|_| !self.is_remote || is_no_model)?
            .prepare(work, &self.workflow.root)
            .err()
    }

    /// A step that is not sure to call its model finds out what it lacks if it does.
    fn lacks_of_models(&self, step: &Step, is_sure: bool) -> Vec<String> {
        let models = self.settings.models.of(step);
        let lack = |model: &String| {
            let work = Work::Prompt(Box::new(Prompt { model: model.clone(), ..Prompt::default() }));
            let price = || self.executors.of(&work)?.prepare_to_charge(&work).err();
            self.lack(&work).filter(|_| is_sure).or_else(|| price().filter(|_| self.has_budget))
        };
        let none = (models.is_empty() && is_sure).then(String::new);
        models.iter().chain(&none).filter_map(lack).collect()
    }
}

/// What the step may run. If its outputs are supplied, that is only what its checks use.
fn works(step: &Step, is_supplied: bool) -> impl Iterator<Item = &Work> {
    let tests = step.gates.iter().filter_map(|gate| match &gate.test {
        Test::Program(work) => Some(work),
        _ => None,
    });
    let tools = step.tools.iter().filter(move |tool| !is_supplied || step.checks_call(&tool.name));
    step.work.iter().filter(move |_| !is_supplied).chain(tools.map(|tool| &tool.work)).chain(tests)
}

fn no_executor((executor, mut steps): (ExecutorKind, Vec<String>)) -> String {
    if steps.len() > STEPS_NAMED {
        let more = steps.split_off(STEPS_NAMED).len();
        steps.push(format!("and {more} more"));
    }
    format!("there is no {executor} executor to run {}", steps.join(", "))
}
