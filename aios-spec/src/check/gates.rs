//! Turns each check and each `validação` into something that can be run, or into prose.

use aios_js::{Flaw, FlawKind, Form, Reading};
use aios_plugin_api::Work;

use super::compiler::Compiler;
use super::scope::Scope;
use super::test_files::{TestFile, TestFiles};
use super::tools::undefined_tool;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::{Check, Input, Phase, Task, Text};
use crate::plan::{Gate, Step, Test};
use crate::types::{Schemas, Type};

impl Compiler<'_> {
    pub(super) fn compile_gates(
        &mut self,
        step: &mut Step,
        schemas: &Schemas,
        mut files: TestFiles,
    ) {
        let Step { task, gates, .. } = step;
        for (phase, name, rule, scope) in Scope::of_rules(task, schemas) {
            let test = match files.remove(&rule.span) {
                Some(file) => file.test,
                None => self.compile(rule, Form::Check, &scope).map(Test::Code),
            };
            gates.push(gate_of_rule(phase, name, rule, test.unwrap_or(Test::Prose)));
        }
        gates.reserve_exact(task.checklist.len());
        for check in &task.checklist {
            let tests = self.tests(check, &Scope::of_phase(task, schemas, check.phase), &mut files);
            gates.extend(tests.into_iter().map(|test| gate(check, test)));
        }

        self.diagnostics.extend(rollback_without_copies(task));

        let is_callable = |name: &String| {
            let is_whole_server = |work: &Work| matches!(work, Work::Mcp(it) if it.tool.is_none());
            step.tools.iter().any(|tool| tool.name == *name && !is_whole_server(&tool.work))
        };
        for tool in
            step.task.tools.iter().filter(|it| !is_callable(&it.name) && step.checks_call(&it.name))
        {
            let message = format!("a check calls `{}`, which has no script", tool.name);
            self.report(undefined_tool(self.config, Code::UnknownTool, &tool.name, message));
        }
    }

    fn tests(&mut self, check: &Check, scope: &Scope, files: &mut TestFiles) -> Vec<Test> {
        let (problems, mut has_a_faulty_file) = (self.diagnostics.len(), false);
        let mut tests = Vec::with_capacity(1);
        for written in check.validation.iter().chain(&check.test) {
            match files.remove(&written.span) {
                Some(TestFile { test, is_faulty }) => {
                    tests.extend(test);
                    has_a_faulty_file |= is_faulty;
                }
                None => tests.extend(self.compile(written, Form::Check, scope).map(Test::Code)),
            }
        }
        if check.validation.is_none() && check.test.is_none() {
            match scope.read(&check.description, Form::Check, &|_| false) {
                Reading::Code(code)
                    if code.acts && (code.reads_files || !code.names.is_empty()) =>
                {
                    tests.push(Test::Code(code));
                }
                Reading::Broken(flaw) if is_meant_as_code(&check.description, &flaw, scope) => {
                    self.report_flaw(&check.description, flaw, scope)
                }
                _ => {}
            }
        }
        if check.manual {
            tests.push(Test::Manual);
        }
        if tests.is_empty() && self.diagnostics.len() == problems && !has_a_faulty_file {
            if check.blocker.as_ref().is_some_and(|blocker| **blocker) {
                let message =
                    format!("this blocking {} is prose, so it needs a judge", check.phase);
                let help = "give it a `validação` in JavaScript, or set `blocker: false`";
                self.report(Diagnostic::new(Code::ProseBlocker, check.span, message).help(help));
            }
            tests.push(Test::Prose);
        }
        tests
    }
}

/// Only an input can say, before a step runs, which file to save.
fn rollback_without_copies(task: &Task) -> Option<Diagnostic> {
    let check = task.checklist.iter().find(|check| check.rollback)?;
    let can_name_a_file =
        |input: &Input| input.ty.has_paths() || input.ty.members().contains(&Type::String);
    let is_at_risk = task.outputs.iter().any(|output| output.ty.has_paths())
        && !task.inputs.iter().any(can_name_a_file);
    let message =
        "no input names a file, so this rollback cannot put back one that the step overwrites";
    is_at_risk.then(|| {
        Diagnostic::new(Code::NotActedOn, check.description.span, message)
            .help("make each such file a `file` input")
    })
}

/// A description is usually prose, so it takes more than in a `validação` to call it broken.
fn is_meant_as_code(description: &str, flaw: &Flaw, scope: &Scope) -> bool {
    let Task { inputs, outputs, .. } = scope.task;
    let names = inputs
        .iter()
        .map(|input| input.root())
        .chain(outputs.iter().map(|output| output.name.as_str()));
    description.starts_with("expect(")
        || match &flaw.kind {
            FlawKind::UnknownName(name) => {
                name.starts_with(char::is_lowercase) && closest(name, names).is_some()
            }
            FlawKind::CannotFail(_) => description.contains(['<', '>']),
            FlawKind::Syntax(_) => false,
        }
}

fn gate_of_rule(phase: Phase, name: &Text, rule: &Text, test: Test) -> Gate {
    Gate {
        phase,
        description: format!("{name}: {}", rule.lines().collect::<Vec<_>>().join("; ")),
        prose: None,
        blocking: !matches!(test, Test::Prose),
        test,
        subject: Some(name.value.clone()),
        error_message: None,
        rollback: false,
    }
}

fn gate(check: &Check, test: Test) -> Gate {
    let blocks_by_default =
        check.phase != Phase::Acceptance && !matches!(test, Test::Prose | Test::Manual);
    Gate {
        phase: check.phase,
        description: one_line(&check.description),
        prose: check.validation.as_ref().filter(|_| matches!(test, Test::Prose)).map(one_line),
        test,
        blocking: check.blocker.as_ref().map_or(blocks_by_default, |blocker| **blocker),
        subject: None,
        error_message: check.error_message.clone(),
        rollback: check.rollback,
    }
}

fn one_line(text: &Text) -> String {
    let mut line = String::with_capacity(text.len() + 1);
    text.split_whitespace().for_each(|word| line.extend([word, " "]));
    line.pop();
    line
}
