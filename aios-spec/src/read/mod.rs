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
use crate::syntax::for_each_block;

pub(crate) fn read_tasks(text: &str, span: Span, diagnostics: &mut Vec<Diagnostic>) -> Vec<Task> {
    let mut reader = Reader { diagnostics, in_chapter: false };
    let mut tasks = Vec::new();
    for_each_block(text, span, |block| tasks.push(reader.task(&block)));
    tasks
}

struct Reader<'d> {
    diagnostics: &'d mut Vec<Diagnostic>,
    /// The section in hand has a Markdown heading of its own, and may hold any prose.
    in_chapter: bool,
}

impl Reader<'_> {
    fn report(&mut self, code: Code, span: Span, message: String, help: impl Into<String>) {
        self.diagnostics.push(Diagnostic::new(code, span, message).help(help));
    }
}
