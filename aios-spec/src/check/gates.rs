//! Turns each check and each `validação` into something that can be run, or into prose.

use std::path::{Path, PathBuf};

use aios_js::{Flaw, FlawKind, Form, Reading};
use aios_plugin_api::Work;

use super::Checker;
use super::scope::Scope;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::{Check, Input, Phase, Task, Text, root_of};
use crate::plan::{Gate, Step, Test};
use crate::types::{Schemas, Type};

const TEST_EXTENSIONS: [&str; 10] =
    ["js", "mjs", "cjs", "ts", "py", "sh", "bash", "rb", "pl", "json"];

/// A JavaScript test that uses one of these without importing it expects us to supply it.
const TEST_GLOBALS: [&str; 6] = ["expect", "test", "it", "describe", "module", "exports"];

impl Checker<'_> {
    pub(super) fn compile_gates(&mut self, step: &mut Step, schemas: &Schemas) {
        let Step { task, gates, files, .. } = step;
        let scope = |phase| Scope {
            sees_outputs: matches!(phase, Phase::Post | Phase::Acceptance),
            sees_tools: true,
            ..Scope::of_inputs(task, schemas)
        };
        let inputs = task.inputs.iter().map(|it| (Phase::Input, &it.name, &*it.ty, &it.validation));
        let outputs =
            task.outputs.iter().map(|it| (Phase::Post, &it.name, &*it.ty, &it.validation));
        for (phase, name, ty, rule) in inputs.chain(outputs) {
            gates.extend(
                rule.as_ref().map(|rule| self.rule(phase, (name, ty), rule, scope(phase), files)),
            );
        }
        for check in &task.checklist {
            let tests = self.tests(check, &scope(check.phase), files);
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
            self.report(self.undefined_tool(Code::UnknownTool, &tool.name, message));
        }
    }

    fn rule(
        &mut self,
        phase: Phase,
        (name, ty): (&Text, &Type),
        rule: &Text,
        scope: Scope,
        files: &mut Vec<PathBuf>,
    ) -> Gate {
        let test = self
            .validation(rule, &Scope { subject: Some(ty), ..scope }, files)
            .unwrap_or(Test::Prose);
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

    fn tests(&mut self, check: &Check, scope: &Scope, files: &mut Vec<PathBuf>) -> Vec<Test> {
        let problems = self.diagnostics.len();
        let mut tests = Vec::new();
        tests
            .extend(check.validation.as_ref().and_then(|text| self.validation(text, scope, files)));
        tests.extend(check.test.as_ref().and_then(|path| self.test_file(path, scope, files)));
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
        if tests.is_empty() && self.diagnostics.len() == problems {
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

    fn validation(&mut self, text: &Text, scope: &Scope, files: &mut Vec<PathBuf>) -> Option<Test> {
        let is_path = text.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c))
            && text
                .rsplit_once('.')
                .is_some_and(|(_, extension)| TEST_EXTENSIONS.contains(&extension))
            && !scope.has(root_of(text));
        if is_path || (!text.contains(' ') && text.contains('/') && self.find(text).is_some()) {
            return self.test_file(text, scope, files);
        }
        self.compile(text, Form::Check, scope).map(Test::Code)
    }

    fn test_file(
        &mut self,
        written: &Text,
        scope: &Scope,
        files: &mut Vec<PathBuf>,
    ) -> Option<Test> {
        let path = self.require(written, "test")?;
        files.push(path.clone());
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("json") if scope.subject.is_some() => {
                let schema = self.schema(&path, written.span)?;
                files.extend(schema.files.iter().cloned());
                Some(Test::Schema(schema))
            }
            Some("json") => {
                let problem =
                    Diagnostic::new(Code::BadValue, written.span, "a schema is not a test");
                self.report(
                    problem.help(
                        "give it as the `validação` of one input or output, or as a Template",
                    ),
                );
                None
            }
            Some("js" | "mjs" | "cjs") => self.javascript_test(&path, written, scope),
            _ => Some(Test::Program(Work::Test(path))),
        }
    }

    fn javascript_test(&mut self, path: &Path, written: &Text, scope: &Scope) -> Option<Test> {
        let (text, span) = self.read(path, written.span)?;
        let outline = aios_js::outline(&text);
        if outline.as_ref().is_some_and(|outline| outline.is_idle) {
            let problem = Diagnostic::new(
                Code::BrokenCode,
                written.span,
                "this test runs nothing, so it can never fail",
            );
            self.report(problem.help("call its functions, or wrap them in `test(...)`"));
            return None;
        }
        let needs_node = outline.as_ref().is_some_and(|outline| outline.needs_node);
        let free = outline.map(|outline| outline.free_names).unwrap_or_default();
        let needs_us =
            free.iter().any(|name| TEST_GLOBALS.contains(&name.as_str()) || scope.has(name));
        if text.starts_with("#!") || !needs_us {
            return Some(Test::Program(Work::Test(path.into())));
        }
        if needs_node {
            return Some(Test::Program(Work::Suite(path.into())));
        }
        self.compile(&Text { value: text.to_string(), span }, Form::Check, scope).map(Test::Code)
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
    let mut line = String::with_capacity(text.len());
    text.split_whitespace().for_each(|word| line.extend([word, " "]));
    line.pop();
    line
}
