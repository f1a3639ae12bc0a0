//! Tree to model.

mod checklist;
mod contract;
mod data;
mod declared_type;
mod items;
mod nesting;
mod policy;
mod quantity;
mod record;
mod reference;
mod resources;
mod rules;
mod task;
mod values;

use std::sync::Arc;

pub use quantity::exact_duration;
pub(crate) use quantity::is_free;
pub(crate) use rules::{RuleFile, WrittenRule, read_rules};
pub(crate) use values::truth;

use crate::diagnostic::{Code, Diagnostic};
use crate::model::{ExecutorKind, Task, Tasks};
use crate::source::{Excerpt, Span};
use crate::syntax::{Found, read_each};

/// `has_schema` says whether a capitalised word is the name of a type.
pub(crate) fn read_tasks(
    text: &Arc<String>,
    span: Span,
    has_schema: &(dyn Fn(&str) -> bool + Sync),
    diagnostics: &mut Vec<Diagnostic>,
) -> Tasks {
    let read = |found| {
        let mut problems = Vec::new();
        let diagnostics = &mut problems;
        let mut reader =
            Reader { text, diagnostics, has_schema, in_chapter: false, is_step: false };
        (reader.found(found), problems)
    };
    let (mut tasks, mut starts) = (Vec::new(), Vec::new());
    for (task, problems) in read_each(text, span, read) {
        diagnostics.extend(problems);
        if let Some((start, task)) = task {
            starts.push(start);
            tasks.push(task);
        }
    }
    keep_texts(&mut tasks, text, span, &starts);
    tasks
}

/// A lone task's text is the whole file. Any other's reaches from its first line to the next task.
fn keep_texts(tasks: &mut [Box<Task>], text: &Arc<String>, file: Span, starts: &[usize]) {
    let is_alone = tasks.len() == 1;
    let line_start = |index: usize| match starts.get(index) {
        Some(_) if is_alone => 0,
        Some(&at) => text[..at].rfind('\n').map_or(0, |end| end + 1),
        None => text.len(),
    };
    for (index, task) in tasks.iter_mut().enumerate() {
        task.extent = file.part(line_start(index)..line_start(index + 1));
        let uses_a_model = task.executors().any(ExecutorKind::uses_a_model);
        task.text = uses_a_model.then(|| Excerpt::new(text.clone(), task.extent));
    }
}

struct Reader<'d> {
    text: &'d str,
    diagnostics: &'d mut Vec<Diagnostic>,
    /// The section in hand has a Markdown heading of its own, and may hold any prose.
    in_chapter: bool,
    /// The task has a step's heading. One that has none is often written for a reader, and more loosely.
    is_step: bool,
    has_schema: &'d dyn Fn(&str) -> bool,
}

impl Reader<'_> {
    /// A task, and where it starts in the file. Anything else is reported.
    fn found(&mut self, found: Found) -> Option<(usize, Box<Task>)> {
        match found {
            Found::Task(block) => {
                let first =
                    block.heading.map(|it| it.id).or(block.header.first().map(|it| it.line));
                let start = first.map_or(0, |first| first.span.range().start);
                return Some((start, Box::new(self.task(&block))));
            }
            Found::Unclosed(opening) => {
                let message =
                    format!("this `{}` is never closed, and would hide what follows", opening.raw);
                self.report(Code::HiddenStep, opening.span, message, "close it");
            }
            Found::Commented(line) => self.report(
                Code::CommentedTask,
                line.span,
                "this file's only task is in a comment, and is read all the same".into(),
                "to switch it off, put the whole file in the comment",
            ),
            Found::UnreadStep(line) => {
                let help = "a step needs `task:` and one `responsavel_type:`, in plain text or in a `yaml` fence";
                let message = "this looks like a step, but is not read as one".into();
                self.report(Code::HiddenStep, line.span, message, help);
            }
        }
        None
    }

    fn report(&mut self, code: Code, span: Span, message: String, help: impl Into<String>) {
        self.diagnostics.push(Diagnostic::new(code, span, message).help(help));
    }
}
