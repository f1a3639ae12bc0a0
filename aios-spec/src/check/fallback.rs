//! `fallback`: an expression, a quoted value, or prose.

use aios_js::{Compiled, Form, Reading};

use super::compiler::Compiler;
use super::scope::Scope;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Strategy, Task, Text};
use crate::syntax::Scalar;
use crate::types::{Fit, Type};

impl Compiler<'_> {
    pub(super) fn fallback(&mut self, scope: &Scope) -> Option<Compiled> {
        let written = scope.task.error_handling.fallback.as_ref()?;
        let expression = expression_in(written, scope);
        let unused = |message| Diagnostic::new(Code::NotActedOn, written.span, message);
        match scope.read(&expression, Form::Value, &|_| false) {
            Reading::Code(code) => {
                if !has_use_for_one(scope.task) {
                    let problem = unused("this step's strategy never uses its fallback");
                    self.report(problem.help("set `strategy: fallback`"));
                }
                return Some(code);
            }
            Reading::Prose => {
                let help = "write the outputs as a JavaScript expression, such as `{ name: 1 }`";
                self.report(unused("this fallback is prose, and is never acted on").help(help));
            }
            Reading::Broken(flaw) => self.report_flaw(&expression, flaw, scope),
        }
        None
    }
}

fn has_use_for_one(task: &Task) -> bool {
    matches!(task.error_handling.strategy, Strategy::Fallback | Strategy::Skip)
        || !task.performance.skippable_when.is_empty()
}

/// Quotes may only wrap the expression, as in YAML, or be a string's own.
fn expression_in(written: &Text, scope: &Scope) -> Text {
    let inside = Scalar::new(written, written.span).text();
    let is_template = written.starts_with('`') && written.contains("${");
    let may_be_string = match scope.task.outputs.as_slice() {
        [only] => !matches!(Type::String.fit(&only.ty, scope.schemas), Fit::Never(_)),
        _ => false,
    };
    let holds_code = || match scope.read(&inside, Form::Value, &|_| false) {
        Reading::Code(code) => !code.names.is_empty() || inside.starts_with(['{', '"', '\'']),
        _ => false,
    };
    if is_template || (may_be_string && !holds_code()) { written.clone() } else { inside }
}
