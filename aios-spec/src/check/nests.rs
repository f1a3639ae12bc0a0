//! What a step contains: its own inner layer, or another workflow.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use aios_js::{Form, Reading};

use super::schemas::beside;
use super::scope::Scope;
use super::{Checker, Setting, check_within};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Nesting, Task, Text};
use crate::plan::{Nest, Plan, Repetition, Step, StepId};
use crate::read::read_tasks;
use crate::types::Schemas;

const DEEPEST: usize = 32;

/// The sub-workflows of one workflow, by their paths from the root.
#[derive(Default)]
pub struct Library {
    /// Those that are being checked, from the outside in.
    open: Vec<PathBuf>,
    /// Each with how many workflows deep it is itself.
    checked: HashMap<PathBuf, (Option<Arc<Plan>>, usize)>,
    /// How deep the one in hand is, so far.
    depth: usize,
}

impl Checker<'_> {
    pub(super) fn attach_layer(&mut self, step: &mut Step, inner: Box<Task>, schemas: &Schemas) {
        let body = Arc::new(check_within(
            vec![inner],
            self.setting,
            self.sources,
            self.diagnostics,
            self.library,
        ));
        let repetition = match step.task.nesting.as_deref() {
            Some(Nesting { for_each: Some(input), concurrency, .. }) => {
                Repetition::ForEach { input: input.value.clone(), concurrency: *concurrency }
            }
            Some(Nesting { repeat: Some((until, max_rounds)), .. }) => {
                self.check_what_is_passed_on(&step.task, schemas);
                let Some(repetition) = self.until(until, *max_rounds, &step.task, schemas) else {
                    return;
                };
                repetition
            }
            _ => return,
        };
        let results = (0..step.task.outputs.len()).map(|at| (StepId(0), at)).collect();
        self.attach(step, Nest { repetition, body, results, settings: Default::default() });
    }

    pub(super) fn attach_workflow(
        &mut self,
        step: &mut Step,
        written: &Text,
        schemas: &mut Schemas,
    ) {
        self.refuse_work_of_its_own(&step.task, written);
        let Some(path) = self
            .require(written, "workflow")
            .map(|path| beside("".as_ref(), &path.to_string_lossy()))
        else {
            return;
        };
        let Some(body) = self.sub_workflow(&path, written) else { return };
        for (name, schema) in &body.schemas.0 {
            schemas.0.entry(name.clone()).or_insert_with(|| schema.clone());
        }
        let settings = self.check_inputs_across(&step.task, &body, written, schemas);
        let results = self.check_outputs_across(&step.task, &body, written, schemas);
        step.files.push(path);
        self.attach(step, Nest { repetition: Repetition::Once, body, results, settings });
    }

    fn attach(&mut self, step: &mut Step, nest: Nest) {
        step.files.extend(nest.body.steps.iter().flat_map(|inner| inner.files.clone()));
        step.nest = Some(Box::new(nest));
    }

    fn until(
        &mut self,
        text: &Text,
        max_rounds: u32,
        task: &Task,
        schemas: &Schemas,
    ) -> Option<Repetition> {
        let scope =
            Scope { sees_outputs: true, sees_tools: true, ..Scope::of_inputs(task, schemas) };
        let code = super::skips::as_javascript(text, &scope);
        // Read as a check, it shows slips that a value may have, such as `=` for `===`.
        let reading = match scope.read(&code, Form::Check, &|_| false) {
            broken @ Reading::Broken(_) => broken,
            _ => scope.read(&code, Form::Value, &|_| false),
        };
        match reading {
            Reading::Code(code) if !code.names.is_empty() || code.reads_files => {
                return Some(Repetition::Until {
                    text: text.value.clone(),
                    condition: super::skips::as_boolean(code),
                    max_rounds,
                });
            }
            Reading::Broken(flaw) => self.compiler().report_flaw(text, flaw, &scope),
            _ => {
                let problem = Diagnostic::new(
                    Code::BrokenCode,
                    text.span,
                    "this condition looks at none of the step's values",
                );
                self.report(
                    problem.help("write it in JavaScript, such as `approved` or `score >= 8`"),
                );
            }
        }
        None
    }

    fn refuse_work_of_its_own(&mut self, task: &Task, written: &Text) {
        if task.logic.is_some()
            || task.plugin.is_some()
            || !task.scripts.is_empty()
            || task.contract.is_some()
        {
            let message = "a step that runs a workflow has no `logic`, `plugin`, Scripts or Contract of its own";
            self.report(
                Diagnostic::new(Code::BadValue, written.span, message)
                    .help("make that a step of the workflow"),
            );
        }
        let settings = [
            ("timeout", task.error_handling.timeout.is_some()),
            ("model", !task.models.is_empty()),
            ("cacheable", task.performance.cacheable),
            ("parallelizable", task.performance.runs_alone()),
        ];
        for (key, _) in settings.into_iter().filter(|(_, is_set)| *is_set) {
            let message = format!("`{key}` has no effect on a step that runs a workflow");
            self.report(
                Diagnostic::new(Code::NotActedOn, written.span, message)
                    .help("set it on that workflow's own steps"),
            );
        }
    }

    /// Each is checked, and reported on, once.
    fn sub_workflow(&mut self, path: &PathBuf, written: &Text) -> Option<Arc<Plan>> {
        if let Some(first) = self.library.open.iter().position(|it| it == path) {
            let chain: Vec<_> = self.library.open[first..]
                .iter()
                .chain([path])
                .map(|it| it.display().to_string())
                .collect();
            let problem = Diagnostic::new(
                Code::Cycle,
                written.span,
                format!("a workflow runs itself: {}", chain.join(" → ")),
            );
            self.report(problem.help("to repeat something, use `repeat_until`"));
            return None;
        }
        if !self.library.checked.contains_key(path) && self.library.open.len() < DEEPEST {
            let outer_depth = std::mem::take(&mut self.library.depth);
            self.library.open.push(path.clone());
            let plan = self.check_file(path, written);
            self.library.open.pop();
            let depth = std::mem::replace(&mut self.library.depth, outer_depth) + 1;
            self.library.checked.insert(path.clone(), (plan, depth));
        }
        let Some((plan, depth)) = self
            .library
            .checked
            .get(path)
            .filter(|(_, depth)| self.library.open.len() + depth <= DEEPEST)
            .cloned()
        else {
            let problem = Diagnostic::new(
                Code::BadValue,
                written.span,
                format!("workflows are nested more than {DEEPEST} deep"),
            );
            self.report(problem.help("put the steps of some of them in one file"));
            return None;
        };
        self.library.depth = self.library.depth.max(depth);
        plan
    }

    fn check_file(&mut self, path: &PathBuf, written: &Text) -> Option<Arc<Plan>> {
        let (text, file) = self.read(path, written.span)?;
        let full = self.setting.root.join(path);
        let setting = Setting { folder: full.parent()?, ..self.setting };
        let has_schema =
            |name: &str| super::has_schema(name, setting.folder, Some(setting.root), setting.files);
        let tasks = read_tasks(&text, file, &has_schema, self.diagnostics);
        if tasks.is_empty() {
            self.report(Diagnostic::new(
                Code::NoTask,
                written.span,
                format!("{written} has no task"),
            ));
            return None;
        }
        Some(Arc::new(check_within(tasks, setting, self.sources, self.diagnostics, self.library)))
    }
}
