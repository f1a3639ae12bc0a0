//! The files that a step's checks and rules name as their tests.

use std::path::{Path, PathBuf};

use aios_js::Form;
use aios_plugin_api::Work;

use super::Checker;
use super::scope::Scope;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Text, root_of};
use crate::plan::{Step, Test};
use crate::source::Span;
use crate::types::Schemas;

const TEST_EXTENSIONS: [&str; 10] =
    ["js", "mjs", "cjs", "ts", "py", "sh", "bash", "rb", "pl", "json"];

/// A JavaScript test that uses one of these without importing it expects us to supply it.
const TEST_GLOBALS: [&str; 6] = ["expect", "test", "it", "describe", "module", "exports"];

/// By the place where each is named.
pub type TestFiles = foldhash::HashMap<Span, TestFile>;

pub struct TestFile {
    pub test: Option<Test>,
    /// Something about it has been reported.
    pub is_faulty: bool,
}

impl Checker<'_> {
    pub(super) fn open_test_files(&mut self, step: &mut Step, schemas: &Schemas) -> TestFiles {
        let Step { task, files, .. } = step;
        let rules = Scope::of_rules(task, schemas).map(|(.., rule, scope)| (rule, scope, false));
        let checks = task.checklist.iter().flat_map(|check| {
            let scope = Scope::of_phase(task, schemas, check.phase);
            let validation = check.validation.iter().map(move |it| (it, scope, false));
            validation.chain(check.test.iter().map(move |it| (it, scope, true)))
        });
        let mut opened = TestFiles::default();
        for (written, scope, is_surely_a_file) in rules.chain(checks) {
            if is_surely_a_file || self.names_a_file(written, &scope) {
                let problems = self.diagnostics.len();
                let test = self.test_file(written, &scope, files);
                let is_faulty = self.diagnostics.len() > problems;
                opened.insert(written.span, TestFile { test, is_faulty });
            }
        }
        opened
    }

    fn names_a_file(&mut self, text: &str, scope: &Scope) -> bool {
        let is_path = text.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c))
            && text
                .rsplit_once('.')
                .is_some_and(|(_, extension)| TEST_EXTENSIONS.contains(&extension))
            && !scope.has(root_of(text));
        is_path || (!text.contains(' ') && text.contains('/') && self.find(text).is_some())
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
        let code = Text { value: text.to_string(), span };
        self.compiler().compile(&code, Form::Check, scope).map(Test::Code)
    }
}
