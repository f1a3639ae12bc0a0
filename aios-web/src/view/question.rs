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
                "is_closed": self.folder.is_closed(question),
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
        let closed =
            self.folder.is_closed(question).then(|| match self.folder.answerer(question) {
                Some(signature) => format!("Answered by {}.", signature.by),
                None if question.is_overdue() => "The time to answer has run out.".into(),
                None => "Its files have changed, so it has to be asked anew.".into(),
            });
        let form = project.filter(|_| closed.is_none()).map(|project| self.form(step, project));
        json!({
            "id": question.id,
            "criteria": question.criteria,
            "note": question.note,
            "deadline": question.deadline,
            "command": question.command(&self.folder.id, &step.info.id),
            "closed": closed,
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
    let mut members: Vec<_> = ty.members().iter().filter(|member| **member != Type::Null).collect();
    let is_json = members.iter().all(|it| matches!(it, Type::Array(_) | Type::Object { .. }));
    let is_short = members
        .iter()
        .all(|it| matches!(it, Type::Number | Type::Integer | Type::File | Type::Directory));
    if let [Type::Array(item)] = members[..]
        && item.members().iter().all(|it| matches!(it, Type::Literal(value) if value.is_string()))
    {
        members = item.members().iter().collect();
    }
    let choices = members.iter().map(|member| match member {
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
        "is_short": is_short,
        "is_json": is_json,
    })
}
