//! References from one step to another, and the edges that they declare.

use std::cell::{Cell, OnceCell};

use foldhash::{HashMap, HashMapExt};

use super::graph::Graph;
use super::value_names::{Names, ValueNames};
use crate::diagnostic::{Code, Diagnostic, Spelling, closest};
use crate::model::{Destination, Input, Origin, StepRef, Task};
use crate::plan::{Plan, StepId};
use crate::source::{Sources, Span, Spanned};
use crate::syntax::fold;

/// Each suggestion compares against every step, so a flood of errors goes without.
const MAX_SUGGESTIONS: usize = 100;

/// Finds steps by what people call them.
pub struct Directory {
    by_id: HashMap<String, StepId>,
    by_name: HashMap<String, StepId>,
    by_file: HashMap<String, StepId>,
    /// In a folder, tasks' names and their files' stems, folded.
    by_spelling: HashMap<String, StepId>,
    pub values: ValueNames,
    /// Its tasks were written one by one, and are often more of a library than a workflow.
    pub is_folder: bool,
    /// A lone task cannot be expected to bring the others that it mentions.
    pub is_lone_task: bool,
    suggestions_made: Cell<usize>,
    labels: OnceCell<Vec<Spelling>>,
    names: OnceCell<Vec<Spelling>>,
}

impl Directory {
    pub fn of(plan: &Plan, sources: &Sources, diagnostics: &mut Vec<Diagnostic>) -> Directory {
        let [mut by_id, mut by_name] = [plan.steps.len(); 2].map(HashMap::with_capacity);
        let (mut by_file, mut by_spelling) = (HashMap::new(), HashMap::new());
        let first_span = plan.steps.first().map(|step| step.task.name.span).unwrap_or_default();
        let is_folder =
            plan.steps.iter().any(|step| !step.task.name.span.is_in_same_file(first_span));
        for id in plan.ids().filter(|id| !plan[*id].task.id.is_empty()) {
            let task = &plan[id].task;
            let same_id = *by_id.entry(task.id.to_lowercase()).or_insert(id);
            let same_name = *by_name.entry(task.name.value.clone()).or_insert(id);
            let repeat = |what: String, again: Span, first: Span| {
                Diagnostic::new(Code::Duplicate, again, format!("{what} is defined twice"))
                    .related(first, "first defined here")
                    .help("give each step a number and a task name of its own")
            };
            if same_name != id && !task.name.is_empty() {
                let what = format!("the task `{}`", task.name);
                diagnostics.push(repeat(what, task.name.span, plan[same_name].task.name.span));
            }
            if same_id != id && (task.title.is_some() || same_name == id) {
                diagnostics.push(repeat(task.label(), task.id.span, plan[same_id].task.id.span));
            }
            if let Some(file) = sources.path(task.name.span).file_name().filter(|_| is_folder) {
                let file = file.to_string_lossy().into_owned();
                by_spelling.extend(
                    [fold(file.trim_end_matches(".md")), fold(&task.name)].map(|name| (name, id)),
                );
                by_file.insert(file, id);
            }
        }
        let is_lone_task = plan.steps.len() == 1;
        Directory {
            by_id,
            by_name,
            by_file,
            by_spelling,
            is_folder,
            is_lone_task,
            values: ValueNames::default(),
            suggestions_made: Cell::new(0),
            labels: OnceCell::new(),
            names: OnceCell::new(),
        }
    }

    pub fn find(&self, reference: &StepRef) -> Option<StepId> {
        let by_id = |id: &str| self.by_id.get(&id.to_lowercase());
        match reference {
            StepRef::Id { id, .. } => by_id(id).or_else(|| self.by_name.get(id)),
            StepRef::Task(name) => {
                self.by_name.get(name).or_else(|| self.by_spelling.get(&fold(name)))
            }
            StepRef::File(path) => self.by_file.get(path.rsplit('/').next()?),
            StepRef::Words(words) => self
                .by_name
                .get(words)
                .or_else(|| by_id(words))
                .or_else(|| self.meant_by_prose(words)),
        }
        .copied()
    }

    /// `draft-post output`, or a sentence that calls one task.
    fn meant_by_prose(&self, words: &str) -> Option<&StepId> {
        let mut calls = words
            .split_inclusive("()")
            .filter_map(|part| part.strip_suffix("()")?.rsplit([' ', '(']).next());
        let name = match (calls.next(), calls.next()) {
            (Some(only), None) => only,
            _ => Some(words.trim_end_matches(" output"))
                .filter(|name| !name.contains([' ', '@', '/']))?,
        };
        self.by_spelling.get(&fold(name))
    }

    /// The step that a reference which finds nothing was probably meant for.
    pub fn meant_by(&self, plan: &Plan, reference: &StepRef) -> Option<String> {
        if self.suggestions_made.replace(self.suggestions_made.get() + 1) >= MAX_SUGGESTIONS {
            return None;
        }
        let named = self.named_in_remark(reference).map(|id| plan[id].task.label());
        let tasks = || plan.steps.iter().map(|step| &*step.task);
        let spellings = |of: fn(&Task) -> String| tasks().map(of).map(Spelling::new).collect();
        named.or_else(|| match reference {
            StepRef::Id { id, .. } => {
                let lettered = |task: &&Task| {
                    task.id
                        .strip_prefix(id.as_str())
                        .is_some_and(|rest| rest.starts_with(char::is_alphabetic))
                };
                tasks().find(lettered).map(|task| task.label())
            }
            StepRef::File(path) => closest(path, self.by_file.keys()).cloned(),
            StepRef::Task(text) | StepRef::Words(text) => {
                let names = self.names.get_or_init(|| spellings(|task| task.name.value.clone()));
                let by_label =
                    || Spelling::closest(text, self.labels.get_or_init(|| spellings(Task::label)));
                let by_name = Spelling::closest(text, names).map(|name| format!("{name}()"));
                by_name.or_else(|| by_label().map(String::from))
            }
        })
    }

    pub fn dangling(&self, plan: &Plan, code: Code, reference: &StepRef, span: Span) -> Diagnostic {
        Diagnostic::new(code, span, format!("there is no `{reference}` in this workflow"))
            .help("refer to a step as `Step 2` or as `taskName()`")
            .did_you_mean(self.meant_by(plan, reference))
    }

    fn named_in_remark(&self, reference: &StepRef) -> Option<StepId> {
        let StepRef::Id { remark: Some(remark), .. } = reference else { return None };
        self.by_name.get(remark.trim_end_matches("()")).copied()
    }
}

/// The union of `origem`, `destino` and `dependencies`.
pub fn declared_edges(
    plan: &Plan,
    directory: &Directory,
    diagnostics: &mut Vec<Diagnostic>,
) -> Graph {
    let mut graph = Graph::new(plan.steps.len());
    let mut links = Links { plan, directory, diagnostics };
    for id in plan.ids() {
        let task = &plan[id].task;
        for origin in task.inputs.iter().filter_map(|input| input.origin.as_ref()) {
            if let Origin::Step(reference) = &**origin {
                graph.connect(links.origin(reference, origin.span), Some(id), origin.span);
            }
        }
        for dependency in &task.metadata.dependencies {
            graph.connect(links.dependency(dependency), Some(id), dependency.span);
        }
        for output in &task.outputs {
            for destination in &output.destinations {
                if let Destination::Step(reference) = &**destination {
                    let target = links.destination(id, &output.name, reference, destination.span);
                    graph.connect(Some(id), target, destination.span);
                }
            }
        }
    }
    graph
}

/// A result is bound for `output` or for nothing that exists, or comes from a last step.
pub fn mark_results(plan: &mut Plan, directory: &Directory) {
    let is_result = |destination: &Spanned<Destination>| match &**destination {
        Destination::Step(reference) => directory.find(reference).is_none(),
        other => *other == Destination::Output,
    };
    for step in &mut plan.steps {
        let outputs = step.task.outputs.iter();
        step.results = outputs
            .map(|it| step.dependents.is_empty() || it.destinations.iter().any(is_result))
            .collect();
    }
}

struct Links<'l> {
    plan: &'l Plan,
    directory: &'l Directory,
    diagnostics: &'l mut Vec<Diagnostic>,
}

impl Links<'_> {
    fn find(&mut self, reference: &StepRef, span: Span) -> Option<StepId> {
        let found = self.directory.find(reference)?;
        if let Some(named) =
            self.directory.named_in_remark(reference).filter(|named| *named != found)
        {
            let (found, named) = (&self.plan[found].task, &self.plan[named].task);
            let message = format!("{reference} is `{}`, not `{}`", found.name, named.name);
            let problem = Diagnostic::new(Code::DanglingReference, span, message);
            self.diagnostics.push(problem.did_you_mean(Some(named.label())));
        }
        Some(found)
    }

    fn origin(&mut self, reference: &StepRef, span: Span) -> Option<StepId> {
        let found = self.find(reference, span);
        let problem = match reference {
            _ if found.is_some() => return found,
            StepRef::Words(words) => {
                let usual = closest(words, ["User Input", "config", "state"]).map(String::from);
                Diagnostic::new(
                    Code::ProseOrigin,
                    span,
                    format!("`{words}` is no step, so this is a run input"),
                )
                .help("name a step, or write `User Input`")
                .did_you_mean(usual.or_else(|| self.directory.meant_by(self.plan, reference)))
            }
            _ if self.directory.is_lone_task => Diagnostic::new(
                Code::RunsAlone,
                span,
                format!("without `{reference}`, this is a run input"),
            ),
            _ => self.directory.dangling(self.plan, Code::UnknownStep, reference, span),
        };
        self.diagnostics.push(problem);
        None
    }

    fn dependency(&mut self, reference: &Spanned<StepRef>) -> Option<StepId> {
        let found = self.find(reference, reference.span);
        let is_prose = || {
            self.directory.is_folder
                && matches!(**reference, StepRef::Words(_))
                && self.directory.meant_by(self.plan, reference).is_none()
        };
        let problem = match found {
            Some(_) => return found,
            None if self.directory.is_lone_task => Diagnostic::new(
                Code::RunsAlone,
                reference.span,
                format!("this task runs alone, without `{reference}`"),
            ),
            None if is_prose() => Diagnostic::new(
                Code::ProseDependency,
                reference.span,
                format!("`{reference}` is no task, so nothing waits for it"),
            ),
            None => {
                self.directory.dangling(self.plan, Code::UnknownStep, reference, reference.span)
            }
        };
        self.diagnostics.push(problem);
        found
    }

    fn destination(
        &mut self,
        from: StepId,
        name: &str,
        reference: &StepRef,
        span: Span,
    ) -> Option<StepId> {
        let Some(found) = self.find(reference, span) else {
            self.diagnostics.push(match reference {
                StepRef::Words(_) => Diagnostic::new(
                    Code::ProseDestination,
                    span,
                    format!("`{reference}` is no step and no one file, so this goes to the result"),
                )
                .help("name a step, `state`, `output` or `File (NAME)`")
                .did_you_mean(self.directory.meant_by(self.plan, reference)),
                _ if self.directory.is_lone_task => Diagnostic::new(
                    Code::RunsAlone,
                    span,
                    format!("without `{reference}`, this goes to the result"),
                ),
                _ => self.directory.dangling(self.plan, Code::DanglingReference, reference, span),
            });
            return None;
        };
        let target = &self.plan[found].task;
        let reads_it =
            |names| self.directory.values.position(self.plan, found, names, name).is_some();
        let may_rename_it = |input: &Input| {
            self.directory.is_folder
                && matches!(input.origin.as_deref(), Some(Origin::Step(it)) if self.directory.find(it) == Some(from))
        };
        if !reads_it(Names::InputRoots)
            && !reads_it(Names::Inputs)
            && !target.inputs.iter().any(may_rename_it)
        {
            let message = format!("{} has no input `{name}`", target.label());
            let help = "it will wait for this step and get nothing; add the input, or name this step in its `dependencies` instead";
            self.diagnostics
                .push(Diagnostic::new(Code::UnusedDestination, span, message).help(help));
        }
        Some(found)
    }
}
