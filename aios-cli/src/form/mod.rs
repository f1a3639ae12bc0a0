//! Puts a live run's questions to the person at the terminal, one at a time, while the run goes on.

pub mod keyboard;

use std::path::PathBuf;
use std::sync::mpsc::Receiver;

use aios_run::{Form, Given, Question, Store};
use aios_spec::Workflow;
use aios_spec::types::{Field, Type};

use crate::progress::Progress;
use crate::terminal::{self, Stream, indented, plain};
use crate::{question, words};
use keyboard::Silence;

/// A run's id, a step's id, and its question.
pub type Call = (String, String, Question);

/// The name that an answer is recorded under, unless `--by` gives one.
pub fn who() -> String {
    whoami::username().unwrap_or_else(|_| "unknown".into())
}

pub fn attend(calls: Receiver<Call>, workflow: &Workflow, progress: &Progress) {
    for (run_id, step, question) in calls {
        let Some(form) =
            Form::new(workflow, Store::of(&workflow.root).run(run_id), &step, question)
        else {
            continue;
        };
        let sitting =
            Sitting { form, progress, folder: std::env::current_dir().unwrap_or_default() };
        if sitting.is_withdrawn() {
            continue;
        }
        let ended = progress.aside(|| {
            let ended = sitting.fill_in();
            keyboard::discard_pending();
            terminal::tell("\n");
            ended
        });
        match ended {
            Ok(()) | Err(Silence::Withdrawn) => {}
            Err(Silence::Left) => break,
        }
    }
    progress.leave_unattended();
}

struct Sitting<'s> {
    form: Form<'s>,
    progress: &'s Progress,
    /// Where relative paths start from.
    folder: PathBuf,
}

impl Sitting<'_> {
    fn is_withdrawn(&self) -> bool {
        self.progress.is_over() || self.form.is_closed()
    }

    fn fill_in(&self) -> Result<(), Silence> {
        let (task, stream) = (&self.form.step().task, Stream::Stderr);
        let title =
            task.title.clone().filter(|it| !it.is_empty()).unwrap_or(task.name.value.clone());
        let whose = task.responsible.as_ref().filter(|_| self.form.question.phase.is_none());
        let heading = format!(
            "{}: {title}{}",
            self.form.label,
            whose.map(|it| format!(", for {it}")).unwrap_or_default()
        );
        keyboard::discard_pending();
        terminal::tell(&format!(
            "\n{}\n{}  {}\n",
            stream.style().bold().apply_to(plain(&heading)),
            question::describe(&self.form.question, stream),
            stream.dim("@FILE reads a file. Ctrl-D leaves it for later.")
        ));
        loop {
            let mut texts = Vec::new();
            for field in self.form.fields() {
                texts.extend(self.ask(&field)?.map(|text| (field.name, text)));
            }
            let confirmation =
                Field { name: "Send this answer?".into(), ty: Type::Boolean, optional: false };
            let reads_as_yes =
                |text: String| Type::Boolean.read(&text, &Default::default()) == true;
            keyboard::discard_pending();
            if !self.ask(&confirmation)?.is_some_and(reads_as_yes) {
                continue;
            }
            match self
                .form
                .submit(Given { values: Vec::new(), texts, folder: self.folder.clone() }, who())
            {
                Ok(()) => return Ok(()),
                Err(error) => terminal::tell(&indented("  ", &error.to_string())),
            }
        }
    }

    fn ask(&self, field: &Field) -> Result<Option<String>, Silence> {
        ask(field, || self.is_withdrawn(), |text| self.form.check(field, text, &self.folder))
    }
}

/// Ctrl-D leaves the rest missing.
pub fn ask_for_inputs(workflow: &Workflow, given: &mut Given) {
    let fields = given.lacks(workflow);
    if !fields.is_empty() {
        terminal::tell(&format!(
            "This needs {}. {}\n",
            words::count(fields.len(), "input"),
            Stream::Stderr.dim("@FILE reads a file.")
        ));
        let _ = fields.iter().try_for_each(|field| {
            ask(field, || false, |text| given.supply(workflow, field, text)).map(drop)
        });
        terminal::tell("\n");
    }
}

/// Asks until the value has its type. An optional one may be left empty.
fn ask(
    field: &Field,
    is_withdrawn: impl Fn() -> bool,
    mut check: impl FnMut(&str) -> Result<(), String>,
) -> Result<Option<String>, Silence> {
    let hint = words::wanted(&field.ty.to_string(), !field.optional);
    loop {
        let prompt = Stream::Stderr.style().cyan().apply_to(plain(&field.name));
        terminal::tell(&format!(
            "  {prompt} {} ",
            Stream::Stderr.dim(plain(&format!("({hint}):")))
        ));
        let line = keyboard::read_line(&is_withdrawn)?;
        let text = match line.trim() {
            "y" | "Y" if field.ty == Type::Boolean => "yes",
            "n" | "N" if field.ty == Type::Boolean => "no",
            text => text,
        };
        let verdict = match text {
            "" if field.optional => return Ok(None),
            "" if !field.ty.members().contains(&Type::String) => Err("this needs a value".into()),
            _ if line.len() >= keyboard::LONGEST_LINE => {
                Err("that is too long for a line; put it in a file, and type @FILE".into())
            }
            _ if line.contains(|c: char| c.is_control() && c != '\t') => {
                Err("arrow keys do not work here; type it again, and mend it with Backspace".into())
            }
            _ => check(text),
        };
        match verdict {
            Ok(()) => return Ok(Some(text.to_owned())),
            Err(why) => terminal::tell(&indented("    ", &why)),
        }
    }
}
