//! Open questions, and the forms that answer them.

use aios_run::{Form, Question, StepReport};
use aios_spec::types::{Field, Type};
use serde_json::{Value, json};

use super::Viewer;
use crate::Project;

impl Viewer<'_> {
    pub fn inbox(&self) -> Vec<Value> {
        let opening = &self.report.opening;
        let entry = |(step, question): (&StepReport, &Question)| {
            json!({
                "run_id": opening.run_id,
                "workflow": opening.workflow.to_string_lossy(),
                "step": step.info.id,
                "task": step.info.task,
                "inside": step.parent,
                "asked_at": question.asked_at,
                "deadline": question.deadline,
            })
        };
        self.report.open_questions().map(entry).collect()
    }

    pub(super) fn question(
        &self,
        step: &StepReport,
        question: &Question,
        project: Option<&dyn Project>,
    ) -> Value {
        let answered = self.folder.answerer(question);
        let form = project.filter(|_| answered.is_none()).map(|project| self.form(step, project));
        json!({
            "id": question.id,
            "criteria": question.criteria,
            "note": question.note,
            "deadline": question.deadline,
            "command": question.command(&self.folder.id, &step.info.id),
            "answered": answered,
            "trouble": form.as_ref().and_then(|it| it.as_ref().err()),
            "form": form.and_then(Result::ok),
        })
    }

    fn form(&self, step: &StepReport, project: &dyn Project) -> Result<Value, String> {
        let workflow = project.workflow(self.report)?;
        let form = Form::open(&workflow, self.folder.clone(), self.report, &step.info.id);
        let form = form.map_err(|error| error.to_string())?;
        let criteria = form.question.criteria.iter().map(Some).chain(std::iter::repeat(None));
        let task = &form.step().task;
        Ok(json!({
            "title": task.title,
            "whose": task.responsible.as_deref().filter(|_| form.question.phase.is_none()),
            "fields": Vec::from_iter(form.fields().iter().zip(criteria).map(|(it, label)| field(it, label))),
            "html": form.html().transpose()?,
        }))
    }
}

fn field(Field { name, ty, optional }: &Field, criterion: Option<&String>) -> Value {
    let members = || ty.members().iter().filter(|member| **member != Type::Null);
    let choices = members().map(|member| match member {
        Type::Boolean => Some(vec!["yes".to_owned(), "no".to_owned()]),
        Type::Literal(value) => {
            Some(vec![value.as_str().map_or_else(|| value.to_string(), String::from)])
        }
        _ => None,
    });
    json!({
        "name": name,
        "label": criterion.unwrap_or(name),
        "type": ty.to_string(),
        "required": !optional,
        "choices": choices.collect::<Option<Vec<_>>>().map(|it| it.concat()),
        "is_short": members().all(|it| matches!(it, Type::Number | Type::Integer | Type::File | Type::Directory)),
    })
}
