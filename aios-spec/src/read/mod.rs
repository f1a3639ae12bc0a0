//! Tree to model.

mod checklist;
mod data;
mod policy;
mod quantity;
mod record;
mod reference;
mod resources;
mod task;
mod values;

pub(crate) use quantity::{exact_duration, is_free};
pub(crate) use values::truth;

use crate::diagnostic::{Code, Diagnostic};
use crate::model::Task;
use crate::source::Span;
use crate::syntax::{Found, scan};

pub(crate) fn read_tasks(text: &str, span: Span, diagnostics: &mut Vec<Diagnostic>) -> Vec<Task> {
    let mut reader = Reader { text, diagnostics, in_chapter: false };
    let mut tasks = Vec::new();
    scan(text, span, |found| match found {
        Found::Task(block) => tasks.push(reader.task(&block)),
        Found::Unclosed(opening) => {
            let message =
                format!("this `{}` is never closed, and would hide what follows", opening.raw);
            reader.report(Code::HiddenStep, opening.span, message, "close it");
        }
        Found::UnreadStep(line) => {
            let help = "a step needs `task:` and one `responsavel_type:`, in plain text or in a `yaml` fence";
            reader.report(
                Code::HiddenStep,
                line.span,
                "this looks like a step, but is not read as one".into(),
                help,
            );
        }
    });
    tasks
}

struct Reader<'d> {
    text: &'d str,
    diagnostics: &'d mut Vec<Diagnostic>,
    /// The section in hand has a Markdown heading of its own, and may hold any prose.
    in_chapter: bool,
}

impl Reader<'_> {
    fn report(&mut self, code: Code, span: Span, message: String, help: impl Into<String>) {
        self.diagnostics.push(Diagnostic::new(code, span, message).help(help));
    }
}
