//! The passes that read a step's JavaScript. They open no file, so many steps can go side by side.

use aios_js::{Compiled, Flaw, FlawKind, Form, Reading};
use aios_plugin_api::Work;
use rayon::prelude::*;

use super::Checker;
use super::scope::Scope;
use super::test_files::TestFiles;
use crate::config::Config;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::Text;
use crate::plan::{Plan, Step, StepId};
use crate::source::Sources;
use crate::threads;
use crate::types::Schemas;

/// Of steps that have `logic` or checks.
const STEPS_WORTH_THREADS: usize = 16;

pub struct Compiler<'c> {
    pub config: &'c Config,
    pub sources: &'c Sources,
    pub diagnostics: &'c mut Vec<Diagnostic>,
}

/// What the passes that read files leave to these, for one step.
pub struct Handover {
    pub id: StepId,
    pub runs_its_logic: bool,
    pub test_files: TestFiles,
}

impl Checker<'_> {
    pub(super) fn compiler(&mut self) -> Compiler<'_> {
        Compiler {
            config: self.setting.config,
            sources: self.sources,
            diagnostics: self.diagnostics,
        }
    }

    pub(super) fn compile_steps(&mut self, plan: &mut Plan, handovers: Vec<Handover>) {
        let (Plan { steps, schemas, .. }, config, sources) =
            (plan, self.setting.config, &*self.sources);
        let compile = |(step, handover)| {
            let mut problems = Vec::new();
            Compiler { config, sources, diagnostics: &mut problems }.step(step, schemas, handover);
            problems
        };
        let has_code = |step: &&Step| step.task.logic.is_some() || !step.task.checklist.is_empty();
        let are_few = steps.iter().filter(has_code).count() < STEPS_WORTH_THREADS;
        let problems: Vec<_> = match are_few || !threads::are_at_hand() {
            true => steps.iter_mut().zip(handovers).map(compile).collect(),
            false => steps.par_iter_mut().zip(handovers).map(compile).collect(),
        };
        self.diagnostics.reserve(problems.iter().map(Vec::len).sum());
        self.diagnostics.extend(problems.into_iter().flatten());
    }
}

impl Compiler<'_> {
    fn step(&mut self, step: &mut Step, schemas: &Schemas, handover: Handover) {
        let Handover { id, runs_its_logic, test_files } = handover;
        if let Some(logic) = step.task.logic.as_ref().filter(|_| runs_its_logic) {
            let problems = self.diagnostics.len();
            let code = self.compile(logic, Form::Body, &Scope::of_inputs(&step.task, schemas));
            step.work = code.map(|code| Work::Logic { body: code.body, names: code.names });
            self.diagnostics[problems..].iter_mut().for_each(|it| it.in_work_of = Some(id));
        }
        self.compile_gates(step, schemas, test_files);
        let scope = Scope::of_inputs(&step.task, schemas);
        step.skips = self.skips(&scope);
        step.fallback = self.fallback(&scope);
        self.check_cache_keys(&scope);
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    /// `None` means prose, or a flaw that has been reported.
    pub fn compile(&mut self, text: &Text, form: Form, scope: &Scope) -> Option<Compiled> {
        match scope.read(text, form, &|_| false) {
            Reading::Code(code) => Some(code),
            Reading::Prose => None,
            Reading::Broken(flaw) => {
                self.report_flaw(text, flaw, scope);
                None
            }
        }
    }

    pub fn report_flaw(&mut self, text: &Text, flaw: Flaw, scope: &Scope) {
        let span = self.sources.locate(text, flaw.range);
        let problem = |message: String| Diagnostic::new(Code::BrokenCode, span, message);
        self.report(match flaw.kind {
            FlawKind::Syntax(why) => problem(format!("this is not valid JavaScript: {why}")),
            FlawKind::CannotFail(why) => problem("this check can never fail".into()).help(why),
            FlawKind::UnknownName(name) => {
                problem(format!("unknown name `{name}`")).help(self.help_with_name(&name, scope))
            }
        });
    }

    fn help_with_name(&self, name: &str, scope: &Scope) -> String {
        if scope.task.output(name).is_some() {
            return "it is an output, which only post-conditions and acceptance criteria can see"
                .into();
        }
        if scope.sees_tools && self.config.tools.contains_key(name) {
            return "list it under **Tools:** to call it".into();
        }
        let names: Vec<_> = scope.bound_names().collect();
        match closest(name, &names) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("the names here are {}", names.join(", ")),
        }
    }
}
