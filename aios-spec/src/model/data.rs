//! `Entrada` and `Saída`.

use super::Text;
use crate::source::Spanned;
use crate::types::Type;

#[derive(Clone, Debug)]
pub struct Input {
    /// `a.b` names a part of `a`.
    pub name: Text,
    pub ty: Spanned<Type>,
    pub origin: Option<Spanned<Origin>>,
    pub required: bool,
    /// As written, quotes and all: only the type can say what `01234` is.
    pub default: Option<Text>,
    pub validation: Option<Text>,
}

impl Input {
    /// An input that can do without a value takes null for none.
    pub(crate) fn accepted_type(&self) -> Type {
        let can_do_without = !self.required || self.default.is_some();
        Type::union([self.ty.value.clone()].into_iter().chain(can_do_without.then_some(Type::Null)))
    }

    pub fn root(&self) -> &str {
        root_of(&self.name)
    }
}

/// The `a` of `a.b`.
pub fn root_of(path: &str) -> &str {
    path.split('.').next().unwrap_or_default()
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: Text,
    pub ty: Spanned<Type>,
    pub destinations: Vec<Spanned<Destination>>,
    pub persisted: bool,
    pub cache_key: Option<Text>,
    pub validation: Option<Text>,
}

impl Output {
    /// Whether `origem: state` can see it.
    pub fn is_in_state(&self) -> bool {
        self.persisted || self.destinations.iter().any(|to| matches!(**to, Destination::State(_)))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    UserInput,
    Config,
    /// With the state file's name, if it is given.
    State(Option<String>),
    Step(StepRef),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    /// The run's result.
    Output,
    /// Kept for other steps, and nothing more.
    Memory,
    State(Option<String>),
    File(String),
    Step(StepRef),
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepRef {
    /// `Step 5 (craftCopy)`, or a bare `5`.
    Id { id: String, remark: Option<String> },
    /// `craftCopy()`
    Task(String),
    /// `craft-copy.md`
    File(String),
    /// A step's id or a task's name if there is such a one, and otherwise prose.
    Words(String),
}

impl std::fmt::Display for StepRef {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            StepRef::Id { id, .. } => write!(formatter, "Step {id}"),
            StepRef::Task(name) => write!(formatter, "{name}()"),
            StepRef::File(text) | StepRef::Words(text) => formatter.write_str(text),
        }
    }
}
