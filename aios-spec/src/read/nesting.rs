//! `for_each`, `concurrency`, `repeat_until`, `max_rounds` and `workflow`.

use super::Reader;
use super::record::Record;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::{Nesting, Task};
use crate::syntax::Key;

impl Reader<'_> {
    pub(super) fn nesting(&mut self, header: &Record, task: &Task) -> Option<Box<Nesting>> {
        let for_each = header.text(Key::ForEach).filter(|name| {
            let inputs = || task.inputs.iter().map(|input| input.name.as_str());
            let is_declared = inputs().any(|it| it == name.as_str());
            if !is_declared {
                let problem = Diagnostic::new(
                    Code::BadValue,
                    name.span,
                    format!("{} has no input `{name}`", task.label()),
                );
                self.diagnostics.push(
                    problem
                        .help("declare it with the type of one item")
                        .did_you_mean(closest(name, inputs())),
                );
            }
            is_declared
        });
        let until = header.code(Key::RepeatUntil);
        let concurrency = self.count(
            header,
            Key::Concurrency,
            (Key::ForEach, header.get(Key::ForEach).is_some()),
        );
        let max_rounds = self.count(header, Key::MaxRounds, (Key::RepeatUntil, until.is_some()));
        if let Some(until) = until.as_ref().filter(|_| header.value(Key::MaxRounds).is_none()) {
            self.report(
                Code::MissingField,
                until.span,
                "this loop has no `max_rounds`".into(),
                "add a line such as `max_rounds: 3`",
            );
        }
        // In tasks for other tools it says what they belong to.
        let workflow = header.text(Key::Workflow).filter(|path| {
            let is_a_file = path.to_lowercase().ends_with(".md");
            let code = if self.is_step { Code::BadValue } else { Code::NotActedOn };
            if !is_a_file {
                self.report(
                    code,
                    path.span,
                    format!("`{path}` is no Markdown file, so it is not run"),
                    "name a workflow's `.md` file",
                );
            }
            is_a_file
        });
        let nesting = Nesting {
            for_each,
            concurrency: concurrency.map(|it| it as usize),
            repeat: until.zip(max_rounds),
            workflow,
        };
        (nesting.for_each.is_some() || nesting.repeat.is_some() || nesting.workflow.is_some())
            .then(|| Box::new(nesting))
    }

    /// It means something only beside its `owner`.
    fn count(&mut self, header: &Record, key: Key, (owner, is_there): (Key, bool)) -> Option<u32> {
        if !is_there {
            let message = format!("`{}` has no effect without `{}`", key.name(), owner.name());
            self.report(Code::NotActedOn, header.value(key)?.span, message, "take it out");
            return None;
        }
        self.parsed(header, key, (Code::BadValue, "a count from 1"), |text| {
            text.parse().ok().filter(|it| *it > 0)
        })
        .map(|it| *it)
    }
}
