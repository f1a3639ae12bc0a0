//! A workflow with every reference resolved: all that a runner needs.

use std::collections::{BTreeMap, HashSet};
use std::ops::Index;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use aios_js::Compiled;
use aios_plugin_api::{Rulebook, Values, Work};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Destination, ExecutorKind, Output, Phase, Task, Tool};
use crate::prompt::{Handlebars, Wording};
use crate::source::Spanned;
use crate::types::{Schema, Schemas, Type, object_schema};

/// The name by which a rule on one value reaches that value.
pub const SUBJECT: &str = "__subject";

/// A step's place in its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StepId(pub u32);

impl StepId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// Each step comes after those that it needs. It is incomplete if there is a cycle.
    pub order: Vec<StepId>,
    /// What a run can be given, and everything that uses each.
    pub run_inputs: IndexMap<String, Vec<RunInputUse>>,
    pub schemas: Schemas,
    pub state_file: String,
}

#[derive(Debug, Default)]
pub struct Step {
    pub task: Box<Task>,
    pub needs: Vec<StepId>,
    pub dependents: Vec<StepId>,
    /// One for each of the task's inputs.
    pub feeds: Vec<Feed>,
    /// One for each of the task's outputs: whether it is part of the run's result.
    pub results: Vec<bool>,
    /// Whether another step takes one of its inputs.
    pub lends_inputs: bool,
    /// For each name that it puts in the state, the step that did so before it.
    pub replaces: BTreeMap<String, StepId>,
    /// What a Worker runs.
    pub work: Option<Work>,
    /// The steps that it contains, in place of any work of its own.
    pub nest: Option<Box<Nest>>,
    /// What a Clone goes by.
    pub rulebook: Option<Arc<Rulebook>>,
    /// What a model is told.
    pub wording: Option<Box<Wording>>,
    /// Its `ui` Template.
    pub form: Option<Arc<Handlebars>>,
    /// Those of its Tools that `aios.toml` defines.
    pub tools: Arc<[ToolPlan]>,
    pub gates: Vec<Gate>,
    pub skips: Vec<Skip>,
    pub fallback: Option<Compiled>,
    pub schemas: Vec<(Described, Arc<Schema>)>,
    /// Every file that the definition refers to, relative to the project root.
    pub files: Vec<PathBuf>,
    /// The longest path from the start of this step to the end of the run.
    pub remaining: Duration,
}

#[derive(Debug)]
pub struct Nest {
    pub repetition: Repetition,
    /// Its run inputs are the step's inputs.
    pub body: Arc<Plan>,
    /// For each of the step's outputs, a step of the body and the position of one of its outputs.
    pub results: Vec<(StepId, usize)>,
    /// What `[config]` gives the body.
    pub settings: Values,
}

#[derive(Debug)]
pub enum Repetition {
    Once,
    ForEach { input: String, concurrency: Option<usize> },
    Until { text: String, condition: Compiled, max_rounds: u32 },
}

impl Nest {
    /// The run inputs that only the body's `skippable_when` looks at.
    pub fn flags(&self) -> impl Iterator<Item = (&String, &Type)> {
        self.body.run_inputs.iter().filter_map(|(name, uses)| match uses.first()? {
            RunInputUse::Condition(_, ty) => Some((name, ty)),
            RunInputUse::Input(..) => None,
        })
    }
}

/// Where an input's value comes from.
#[derive(Debug, Default)]
pub struct Feed {
    pub source: Source,
    /// The keys that lead to the wanted part.
    pub path: Vec<String>,
    pub default: Option<Arc<Value>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Source {
    /// The run input of the same name.
    #[default]
    Run,
    /// A step, and the position of one of its outputs.
    Output(StepId, usize),
    /// A step, and the position of one of its inputs.
    Input(StepId, usize),
    /// All that these steps have put in the state.
    WholeState(Vec<StepId>),
    /// Only beside an error.
    Unresolved,
}

#[derive(Debug)]
pub enum RunInputUse {
    /// A step, and the position of its input.
    Input(StepId, usize),
    /// A step, and the type that its `skippable_when` implies.
    Condition(StepId, Type),
}

/// A check, ready to run.
#[derive(Debug)]
pub struct Gate {
    pub phase: Phase,
    pub description: String,
    /// A `validação` in prose, which says more than the description.
    pub prose: Option<String>,
    pub test: Test,
    pub blocking: bool,
    /// The input or output that a `validação` stands on. With no value there, it does not apply.
    pub subject: Option<String>,
    pub error_message: Option<String>,
    pub rollback: bool,
}

impl Gate {
    /// It blocks, and no code can decide it.
    pub fn needs_a_judge(&self) -> bool {
        self.blocking && matches!(self.test, Test::Prose | Test::Manual)
    }

    /// What a judge is to decide.
    pub fn criterion(&self) -> String {
        let more = self.prose.as_ref().map(|prose| format!(" ({prose})"));
        self.description.clone() + &more.unwrap_or_default()
    }

    /// `why` it failed, after the author's own words for that.
    pub fn explain(&self, why: String) -> String {
        self.error_message.as_ref().map(|own| format!("{own} ({why})")).unwrap_or(why)
    }
}

#[derive(Debug)]
pub enum Test {
    Code(Compiled),
    Schema(Arc<Schema>),
    Program(Work),
    Prose,
    Manual,
}

#[derive(Debug)]
pub struct Skip {
    pub text: String,
    /// It returns `true` or `false`.
    pub condition: Compiled,
    /// The optional run input that it tests, typed by its literal. If not given, it does not skip.
    pub flag: Option<(String, Type)>,
}

/// What a Template's JSON Schema is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Described {
    Inputs,
    Outputs,
    SoleOutput,
}

#[derive(Debug)]
pub struct ToolPlan {
    pub name: String,
    pub work: Work,
    pub timeout: Duration,
    pub description: Option<String>,
    /// The object that a model must pass.
    pub parameters: Option<Type>,
    /// The author says that a call costs money.
    pub is_paid: bool,
}

/// What the steps' own `Performance` sections add up to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// Along the critical path. `None` if no step gives a duration.
    pub duration_ms: Option<u64>,
    /// `None` if no step gives a cost, or a step that is not a Worker gives none.
    pub cost_usd: Option<f64>,
}

impl Index<StepId> for Plan {
    type Output = Step;

    fn index(&self, id: StepId) -> &Step {
        &self.steps[id.index()]
    }
}

impl Plan {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = StepId> + use<> {
        (0..self.steps.len() as u32).map(StepId)
    }

    /// Its steps, and those inside them, each once.
    pub fn all_steps(&self) -> Vec<&Step> {
        let (mut plans, mut steps, mut seen) = (vec![self], Vec::new(), HashSet::new());
        while let Some(plan) = plans.pop() {
            steps.extend(&plan.steps);
            let bodies = plan.steps.iter().filter_map(|step| Some(&*step.nest.as_ref()?.body));
            plans.extend(bodies.filter(|body| seen.insert(std::ptr::from_ref(*body))));
        }
        steps
    }

    pub fn has_cycle(&self) -> bool {
        self.order.len() < self.steps.len()
    }

    /// The chain of steps that takes longest, by their estimates and then by their number.
    pub fn critical_path(&self) -> Vec<StepId> {
        let longest = |ids: &mut dyn DoubleEndedIterator<Item = StepId>| {
            ids.rev().max_by_key(|id| self[*id].remaining)
        };
        let first = longest(&mut self.ids()).filter(|_| !self.has_cycle());
        std::iter::successors(first, |id| longest(&mut self[*id].dependents.iter().copied()))
            .collect()
    }

    /// The JSON Schema of what a model gives. A Template's schema says more than a type does.
    pub fn output_schema(&self, step: &Step) -> Option<Value> {
        let property = |output: &Output| {
            let described = step.schemas.iter().find_map(|(described, schema)| match described {
                Described::Inputs => None,
                Described::Outputs => schema.inlined()["properties"].get(&*output.name),
                Described::SoleOutput => Some(schema.inlined()),
            });
            let schema = described.cloned().unwrap_or_else(|| output.ty.to_schema(&self.schemas));
            (output.name.value.clone(), schema, true)
        };
        let is_the_models = |output: &&Output| {
            step.rulebook.as_ref().is_none_or(|it| {
                step.executor() != ExecutorKind::Clone || it.produces.contains(&output.name)
            })
        };
        let mut outputs = step.task.outputs.iter().filter(is_the_models).peekable();
        outputs.peek().is_some().then(|| object_schema(outputs.map(property), false))
    }

    pub fn estimate(&self) -> Estimate {
        let path = self.critical_path();
        let durations = path.iter().filter_map(|id| self[*id].task.performance.duration_expected);
        let cost = |step: &Step| {
            let is_worker = step.executor() == ExecutorKind::Worker && step.nest.is_none();
            step.task.performance.cost_estimated.or(is_worker.then_some(0.0))
        };
        let any_cost = self.steps.iter().any(|step| step.task.performance.cost_estimated.is_some());
        Estimate {
            duration_ms: durations
                .reduce(Duration::saturating_add)
                .map(|sum| sum.as_millis() as u64),
            cost_usd: self.steps.iter().map(cost).sum::<Option<f64>>().filter(|_| any_cost),
        }
    }
}

impl Step {
    /// A step that contains others calls no model and asks nobody for its outputs, whatever its task says.
    pub fn executor(&self) -> ExecutorKind {
        if self.nest.is_some() { ExecutorKind::Worker } else { self.declared_executor() }
    }

    pub fn declared_executor(&self) -> ExecutorKind {
        self.task.executor.as_ref().map_or(ExecutorKind::Worker, |executor| **executor)
    }

    /// The optional run inputs that decide whether it, or a step inside it, is skipped.
    pub(crate) fn flags(&self) -> Vec<(String, Type)> {
        let is_its_input =
            |name: &String| self.task.inputs.iter().any(|input| *input.name == *name);
        let inside =
            self.nest.iter().flat_map(|nest| nest.flags()).filter(|(name, _)| !is_its_input(name));
        self.skips
            .iter()
            .filter_map(|skip| skip.flag.clone())
            .chain(inside.map(|(name, ty)| (name.clone(), ty.clone())))
            .collect()
    }

    /// A Worker with nothing to run is no second choice.
    pub fn second_executor(&self) -> Option<ExecutorKind> {
        let second = self.task.executors().nth(1);
        second.filter(|second| *second != ExecutorKind::Worker || self.work.is_some())
    }

    pub fn has_paths(&self) -> bool {
        self.task.inputs.iter().any(|it| it.ty.has_paths())
            || self.task.outputs.iter().any(|it| it.ty.has_paths())
    }

    pub fn rolls_back(&self) -> bool {
        self.gates.iter().any(|gate| gate.rollback)
            || self.task.contract.as_ref().is_some_and(|it| it.rolls_back)
    }

    /// That would undo whatever other steps did in it meanwhile.
    pub fn rolls_back_a_folder(&self) -> bool {
        self.rolls_back()
            && self.task.inputs.iter().any(|input| input.ty.contains(&Type::Directory))
    }

    /// A contract answers for every change that is made while it is open.
    pub fn runs_alone(&self) -> bool {
        self.task.performance.runs_alone()
            || self.rolls_back_a_folder()
            || self.task.contract.is_some()
    }

    /// Every step inside it, at any depth. One that two others run comes once.
    pub fn inner_steps(&self) -> Vec<&Step> {
        let (mut steps, mut seen, mut at) = (vec![self], HashSet::new(), 0);
        while let Some(&step) = steps.get(at) {
            let body =
                step.nest.as_ref().map(|nest| &nest.body).filter(|it| seen.insert(Arc::as_ptr(it)));
            steps.extend(body.into_iter().flat_map(|it| &it.steps));
            at += 1;
        }
        steps.split_off(1)
    }

    /// What `[config]` gives the workflows inside it.
    pub fn inner_settings(&self) -> Values {
        let nests = self.inner_steps().into_iter().chain([self]).filter_map(|it| it.nest.as_ref());
        nests.flat_map(|nest| nest.settings.clone()).collect()
    }

    /// The files that its outputs are written to, each with its output. Items write their own.
    pub fn output_files(&self) -> impl Iterator<Item = (&Output, &str)> {
        let has_items = matches!(
            self.nest.as_deref(),
            Some(Nest { repetition: Repetition::ForEach { .. }, .. })
        );
        self.task.outputs.iter().filter(move |_| !has_items).flat_map(|output| {
            output.destinations.iter().filter_map(move |destination| match &**destination {
                Destination::File(name) => Some((output, name.as_str())),
                _ => None,
            })
        })
    }

    /// Whether a step that runs this one's workflow can have the output at this position.
    pub fn hands_out(&self, at: usize) -> bool {
        let is_a_file = |it: &Spanned<Destination>| matches!(**it, Destination::File(_));
        self.results[at] || self.task.outputs[at].destinations.iter().any(is_a_file)
    }

    pub fn expected_ms(&self) -> Option<u64> {
        self.task.performance.duration_expected.map(|time| time.as_millis() as u64)
    }

    pub fn may_ask_a_person(&self) -> bool {
        self.task.executors().any(|it| it == ExecutorKind::Humano)
            || self.gates.iter().any(Gate::needs_a_judge)
    }

    pub fn checks_call(&self, tool: &String) -> bool {
        self.gates
            .iter()
            .any(|gate| matches!(&gate.test, Test::Code(code) if code.names.contains(tool)))
    }

    pub fn gates(&self, phase: Phase) -> impl Iterator<Item = &Gate> {
        self.gates.iter().filter(move |gate| gate.phase == phase)
    }

    /// The author says that its work or its tools cost money, and nothing reports how much.
    pub fn spends_unseen(&self) -> bool {
        self.task.performance.cost_estimated.is_some_and(|cost| cost > 0.0)
            || self.task.tools.iter().any(Tool::is_paid)
    }
}

/// For each step, those that it waits for by way of others. A picture leaves such edges out: drawn in
/// full, real workflows are a tangle. In `order`, each step comes after its `needs`.
pub fn implied_needs<Needs: Iterator<Item = usize>>(
    steps: usize,
    order: impl Iterator<Item = usize>,
    needs: impl Fn(usize) -> Needs,
) -> Vec<HashSet<usize>> {
    let mut implied = vec![HashSet::new(); steps];
    for step in order {
        let beyond = |need: usize| implied[need].iter().copied().chain(needs(need));
        implied[step] = needs(step).flat_map(beyond).collect();
    }
    implied
}
