//! What a journal knows of a step before it runs. It is stored, and changes only as records may.

use aios_spec::model::{ExecutorKind, Input};
use aios_spec::plan::{Feed, Repetition, Source};
use aios_spec::{Plan, Step, StepId};
use serde::{Deserialize, Serialize};

use crate::naming;
use crate::stamp::Stamp;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepInfo {
    pub id: String,
    pub task: String,
    pub executor: ExecutorKind,
    /// Its place in an order where every step follows those that it needs.
    pub rank: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_ms: Option<u64>,
    pub max_attempts: u32,
    pub stamp: Stamp,
    /// The ids of the steps that it waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
    /// Where each input comes from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wires: Vec<(String, Wire)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contains: Option<Contains>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wire {
    /// By the run, or by the step's container.
    Given,
    /// A step's id, and the name of its value.
    Output(String, String),
    Input(String, String),
    State,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Contains {
    /// Of this input.
    Items(String),
    Rounds,
    Workflow,
}

impl StepInfo {
    /// With empty stamps, as those take reading files.
    pub fn of_each(plan: &Plan, prefix: &str) -> Vec<StepInfo> {
        let id = |step: &StepId| naming::step(prefix, &plan[*step].task.id);
        let wire = |(input, feed): (&Input, &Feed)| {
            let wire = match &feed.source {
                Source::Output(from, at) => {
                    Wire::Output(id(from), plan[*from].task.outputs[*at].name.value.clone())
                }
                Source::Input(from, at) => {
                    Wire::Input(id(from), plan[*from].task.inputs[*at].name.value.clone())
                }
                Source::WholeState(_) => Wire::State,
                Source::Run | Source::Unresolved => Wire::Given,
            };
            (input.name.value.clone(), wire)
        };
        let describe = |step: &Step| StepInfo {
            id: naming::step(prefix, &step.task.id),
            task: step.task.name.value.clone(),
            executor: step.declared_executor(),
            rank: 0,
            expected_ms: step.expected_ms(),
            max_attempts: step.task.error_handling.retry.max_attempts,
            stamp: Stamp::default(),
            needs: step.needs.iter().map(id).collect(),
            wires: step.task.inputs.iter().zip(&step.feeds).map(wire).collect(),
            contains: step.nest.as_ref().map(|nest| match &nest.repetition {
                Repetition::ForEach { input, .. } => Contains::Items(input.clone()),
                Repetition::Until { .. } => Contains::Rounds,
                Repetition::Once => Contains::Workflow,
            }),
        };
        let mut steps: Vec<_> = plan.steps.iter().map(describe).collect();
        plan.order.iter().enumerate().for_each(|(rank, id)| steps[id.index()].rank = rank);
        steps
    }
}
