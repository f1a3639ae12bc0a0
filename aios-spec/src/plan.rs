//! A workflow with every reference resolved: all that a runner needs.

use std::collections::BTreeMap;
use std::ops::Index;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use aios_js::Compiled;
use aios_plugin_api::Work;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Destination, ExecutorKind, Output, Phase, Task};
use crate::types::{Schema, Schemas, Type};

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
    pub tools: BTreeMap<String, ToolPlan>,
    pub state_file: String,
}

#[derive(Debug, Default)]
pub struct Step {
    pub task: Task,
    pub needs: Vec<StepId>,
    pub dependents: Vec<StepId>,
    /// One for each of the task's inputs.
    pub feeds: Vec<Feed>,
    /// One for each of the task's outputs: whether it is part of the run's result.
    pub results: Vec<bool>,
    /// For each name that it puts in the state, the step that did so before it.
    pub replaces: BTreeMap<String, StepId>,
    /// What a Worker runs.
    pub work: Option<Work>,
    pub gates: Vec<Gate>,
    pub skips: Vec<Skip>,
    pub fallback: Option<Compiled>,
    pub schemas: Vec<(Described, Arc<Schema>)>,
    /// Every file that the definition refers to, relative to the project root.
    pub files: Vec<PathBuf>,
    /// The longest path from the start of this step to the end of the run.
    pub remaining: Duration,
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
    pub test: Test,
    pub blocking: bool,
    /// The input or output that a `validação` stands on. With no value there, it does not apply.
    pub subject: Option<String>,
    pub error_message: Option<String>,
    pub rollback: bool,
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

#[derive(Clone, Debug)]
pub struct ToolPlan {
    pub work: Work,
    pub timeout: Duration,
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

    pub fn estimate(&self) -> Estimate {
        let path = self.critical_path();
        let durations = path.iter().filter_map(|id| self[*id].task.performance.duration_expected);
        let cost = |step: &Step| {
            let is_worker = step.executor() == ExecutorKind::Worker;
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
    pub fn executor(&self) -> ExecutorKind {
        self.task.executor.as_ref().map_or(ExecutorKind::Worker, |executor| **executor)
    }

    /// Its executor, then the one to fall back on.
    pub fn executors(&self) -> impl Iterator<Item = ExecutorKind> {
        let declared = [&self.task.executor, &self.task.error_handling.fallback_executor];
        declared.into_iter().flatten().map(|executor| **executor)
    }

    pub fn rolls_back(&self) -> bool {
        self.gates.iter().any(|gate| gate.rollback)
    }

    /// Rolling a folder back would undo whatever other steps did in it meanwhile.
    pub fn runs_alone(&self) -> bool {
        let has_folder =
            || self.task.inputs.iter().any(|input| input.ty.contains(&Type::Directory));
        self.task.performance.runs_alone() || (self.rolls_back() && has_folder())
    }

    /// The files that its outputs are written to, each with its output.
    pub fn output_files(&self) -> impl Iterator<Item = (&Output, &str)> {
        self.task.outputs.iter().flat_map(|output| {
            output.destinations.iter().filter_map(move |destination| match &**destination {
                Destination::File(name) => Some((output, name.as_str())),
                _ => None,
            })
        })
    }

    pub fn expected_ms(&self) -> Option<u64> {
        self.task.performance.duration_expected.map(|time| time.as_millis() as u64)
    }

    pub fn gates(&self, phase: Phase) -> impl Iterator<Item = &Gate> {
        self.gates.iter().filter(move |gate| gate.phase == phase)
    }

    /// The author says that its scripts or tools cost money, and nothing reports how much.
    pub fn spends_unseen(&self) -> bool {
        let mut tool_costs = self.task.tools.iter().filter_map(|tool| tool.cost.as_deref());
        self.task.performance.cost_estimated.is_some_and(|cost| cost > 0.0)
            || tool_costs.any(|cost| !crate::read::is_free(cost))
    }
}
