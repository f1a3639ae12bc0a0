//! The task itself, and what identifies it.

use serde::{Deserialize, Serialize};

use super::{
    Check, CloneConfiguration, ErrorHandling, Input, Nesting, Output, Performance, Script,
    StepContract, StepRef, Template, Text, Tool,
};
use crate::source::{Excerpt, Span, Spanned};

/// A task is large, so it stays where it was made while lists of them grow and become steps.
pub type Tasks = Vec<Box<Task>>;

#[derive(Clone, Debug, Default)]
pub struct Task {
    /// The text after `Step`, or the task's name where there is no step heading.
    pub id: Text,
    pub title: Option<String>,
    /// Without its `()`.
    pub name: Text,
    pub responsible: Option<Text>,
    /// `None` only beside an error.
    pub executor: Option<Spanned<ExecutorKind>>,
    pub layer: Option<Layer>,
    pub logic: Option<Text>,
    /// Its name, and the version that is asked for.
    pub plugin: Option<(Text, Option<Spanned<semver::VersionReq>>)>,
    /// The first choice, then those to fall back on.
    pub models: Vec<String>,
    /// On Temporal, only the workers that serve it do the step.
    pub task_queue: Option<String>,
    /// Its whole text, for a step that a model may do.
    pub text: Option<Excerpt>,
    /// From its first line to the next task.
    pub extent: Span,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    pub checklist: Vec<Check>,
    pub templates: Vec<Template>,
    pub tools: Vec<Tool>,
    pub scripts: Vec<Script>,
    pub performance: Performance,
    pub error_handling: ErrorHandling,
    pub metadata: Metadata,
    pub clone: Option<Box<CloneConfiguration>>,
    pub contract: Option<Box<StepContract>>,
    pub nesting: Option<Box<Nesting>>,
    /// A hash of the task's keys and values. It is taken from the text, not from this model, so
    /// that a journal's stamps stay valid when the model grows.
    pub digest: [u8; 32],
}

impl Task {
    /// How messages refer to it: `Step 7a`, or the name of a task with no step heading.
    pub fn label(&self) -> String {
        if self.title.is_some() { format!("Step {}", self.id) } else { format!("{}()", self.name) }
    }

    /// Its executor, then the one to fall back on.
    pub fn executors(&self) -> impl Iterator<Item = ExecutorKind> {
        let declared = [&self.executor, &self.error_handling.fallback_executor];
        declared.into_iter().flatten().map(|executor| **executor)
    }

    pub fn output(&self, name: &str) -> Option<&Output> {
        self.outputs.iter().find(|output| *output.name == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ExecutorKind {
    Agente,
    Worker,
    Humano,
    Clone,
}

impl ExecutorKind {
    pub fn uses_a_model(self) -> bool {
        matches!(self, ExecutorKind::Agente | ExecutorKind::Clone)
    }
}

impl std::fmt::Display for ExecutorKind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, formatter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    Atom,
    Molecule,
    Organism,
    Template,
    Page,
    Config,
    Strategy,
    Content,
    Media,
    Layout,
    Analysis,
}

#[derive(Clone, Debug, Default)]
pub struct Metadata {
    pub story: Option<String>,
    pub version: Option<String>,
    pub dependencies: Vec<Spanned<StepRef>>,
    pub breaking_changes: Vec<String>,
    pub author: Option<String>,
    pub created_at: Option<String>,
    pub updated_at: Option<String>,
}
