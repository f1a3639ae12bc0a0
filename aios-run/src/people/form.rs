//! From what a person gives to a reply, or to every reason why it is none.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use aios_plugin_api::{Values, check_name};
use aios_spec::model::Phase;
use aios_spec::types::{Field, Schemas, Type};
use aios_spec::{Disk, Files, Plan, Step, StepId, Workflow, closest};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{COMMENT, Question, Reply, Signature};
use crate::error::Error;
use crate::inputs::{Given, broken_rules};
use crate::jobs::Scope;
use crate::naming;
use crate::record::RunStatus;
use crate::report::Report;
use crate::resume::find_step;
use crate::stamp::{Change, Contents, Stamp};
use crate::store::RunFolder;
use crate::values::{nest, to_object};

/// How long a live run is given to take an answer up.
const PATIENCE: Duration = Duration::from_secs(2);

const WAITING_NAMED: usize = 20;

pub struct Form<'w> {
    workflow: &'w Workflow,
    folder: RunFolder,
    plan: &'w Plan,
    step: StepId,
    /// How messages refer to the step.
    pub label: String,
    pub question: Question,
}

impl<'w> Form<'w> {
    /// `None` if the workflow has no step with that id.
    pub fn new(
        workflow: &'w Workflow,
        folder: RunFolder,
        id: &str,
        question: Question,
    ) -> Option<Form<'w>> {
        let (plan, step) = naming::locate(&workflow.plan, id)?;
        let label = if std::ptr::eq(plan, &workflow.plan) {
            plan[step].task.label()
        } else {
            format!("Step {id}")
        };
        Some(Form { workflow, folder, plan, step, label, question })
    }

    /// The form for the open question of the step that `name` stands for, or the only one inside it.
    pub fn open(
        workflow: &'w Workflow,
        folder: RunFolder,
        report: &Report,
        name: &str,
    ) -> Result<Form<'w>, Error> {
        let (id, label) = match find_step(&workflow.plan, name).map(|id| &workflow.plan[id].task) {
            Ok(task) => (task.id.as_str(), task.label()),
            Err(_) if naming::locate(&workflow.plan, name).is_some() => {
                (name, format!("Step {name}"))
            }
            Err(unknown) => return Err(unknown),
        };
        let meant: Vec<_> = report
            .open_questions()
            .filter(|(it, _)| it.info.id == id || naming::is_within(&it.info.id, id))
            .collect();
        let [(known, question)] = meant[..] else {
            let waiting: Vec<_> = report
                .open_questions()
                .map(|(it, _)| it.info.id.as_str())
                .take(WAITING_NAMED)
                .collect();
            let others = if waiting.is_empty() {
                "no step is".into()
            } else {
                format!("these are: {}", waiting.join(", "))
            };
            let trouble = if meant.is_empty() {
                "is not waiting for an answer"
            } else {
                "holds several steps that are waiting"
            };
            return Err(Error::refused(format!("{label} {trouble}; {others}")));
        };
        let changed = || {
            Error::refused(format!(
                "{label} has changed since it asked; `aios resume {}` asks anew",
                folder.id
            ))
        };
        let form = Form::new(workflow, folder.clone(), &known.info.id, question.clone())
            .ok_or_else(changed)?;
        let now = Stamp::of_definition(form.step(), &Contents::new(&workflow.root));
        if now.agrees_with(&known.info.stamp) { Ok(form) } else { Err(changed()) }
    }

    pub fn step(&self) -> &'w Step {
        &self.plan[self.step]
    }

    /// Whether a live run has taken the answer up. One that is live now may be about to end, so only its
    /// journal can say.
    pub fn is_taken_up(&self) -> Result<bool, Error> {
        let started = Instant::now();
        loop {
            let report = self.folder.report()?;
            let is_open = report.open_questions().any(|(_, it)| it.id == self.question.id);
            if !is_open || report.status != RunStatus::Running || started.elapsed() > PATIENCE {
                return Ok(!is_open);
            }
            std::thread::sleep(Duration::from_millis(25));
        }
    }

    pub fn fields(&self) -> Vec<Field> {
        fields(self.plan, self.step, &self.question)
    }

    /// The step's `ui` Template, filled in. It does not serve for judging checks.
    pub fn html(&self) -> Option<Result<String, String>> {
        let template = self.step().form.as_ref().filter(|_| self.question.phase.is_none())?;
        Some(template.render_html(&nest(&self.question.inputs)))
    }

    /// Whether somebody else has answered, or time has run out.
    pub fn is_closed(&self) -> bool {
        self.folder.is_closed(&self.question)
    }

    /// Whether `text` will do for one field. Relative paths start from `folder`.
    pub fn check(&self, field: &Field, text: &str, folder: &Path) -> Result<(), String> {
        let texts = vec![(field.name.clone(), text.to_owned())];
        let mut problems = Vec::new();
        let given = Given { values: Vec::new(), texts, folder: folder.into() };
        let values = given.read(self.workflow, "value", |_| Ok(&field.ty), &mut problems);
        problems.extend(values.values().filter_map(|value| self.objection(field, value)));
        if problems.is_empty() {
            problems = self.broken_rules(&values);
        }
        problems.pop().map_or(Ok(()), Err)
    }

    pub fn submit(&self, given: Given, by: String) -> Result<(), Error> {
        let values = self.fill_in(given)?;
        let label = &self.label;
        let then = &self.question.content;
        let now = then.clone().with_files(&then.paths(), &Contents::new(&self.workflow.root));
        let reply = match () {
            () if self.question.is_overdue() => Reply::Silence,
            () if now != *then => Reply::Stale,
            () => Reply::Answer { signature: Signature { by, at: Timestamp::now() }, values },
        };
        let refusal = match self.folder.reply_first(&self.question.id, &reply)? {
            Reply::Silence => format!("the time to answer {label} has run out"),
            Reply::Stale if now != *then => format!(
                "{} since {label} asked, so it will ask again",
                Change::list(&now.changes(then))
            ),
            Reply::Stale => format!("{label} will ask again, as its files changed"),
            first if first == reply => return Ok(()),
            Reply::Answer { signature: Signature { by, at }, .. } => {
                format!("{by} answered {label} at {}", at.strftime("%F %T UTC"))
            }
        };
        Err(Error::refused(format!(
            "{refusal}; `aios resume {}` carries on, unless the run is live",
            self.folder.id
        )))
    }

    fn fill_in(&self, given: Given) -> Result<Value, Error> {
        let (plan, fields) = (self.plan, self.fields());
        let wholes = wanted(plan, self.step, &self.question);
        let type_of = |name: &str| {
            let field = fields.iter().chain(&wholes).find(|field| field.name == name);
            field.map(|field| &field.ty).ok_or_else(|| unknown(name, &fields))
        };
        let mut problems = Vec::new();
        let named = given.names();
        let given = given.read(self.workflow, "value", type_of, &mut problems);
        let mut values = assemble(&given, &wholes, &plan.schemas);

        for field in &fields {
            let is_covered = |name: &String| {
                field
                    .name
                    .strip_prefix(name)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            };
            match given.get(&field.name) {
                Some(value) => problems.extend(self.objection(field, value)),
                None if field.optional || named.iter().any(is_covered) => {}
                None => problems.push(format!(
                    "`{0}` ({1}) is missing; add `-i {0}=VALUE`",
                    field.name, field.ty
                )),
            }
        }
        Error::unless_empty(problems)?;
        values.retain(|name, _| wholes.iter().any(|whole| whole.name == *name));
        let objections = wholes.iter().filter_map(|it| self.objection(it, values.get(&it.name)?));
        Error::unless_empty(objections.collect())?;
        Error::unless_empty(self.broken_rules(&values))?;
        Ok(to_object(&values))
    }

    fn broken_rules(&self, outputs: &Values) -> Vec<String> {
        let (Workflow { root, .. }, scope) =
            (self.workflow, Scope::new(&self.question.inputs, outputs));
        if self.question.phase.is_none() {
            broken_rules(self.step(), Phase::Post, &scope, root)
        } else {
            Vec::new()
        }
    }

    fn objection(&self, field: &Field, value: &Value) -> Option<String> {
        let (root, plan) = (&self.workflow.root, self.plan);
        let mut exists = |path: &str, kind| Disk.kind(&root.join(path)) == Some(kind);
        let why = field.ty.check(value, &plan.schemas, &mut exists).err();
        why.filter(|_| !(field.optional && value.is_null()))
            .map(|why| format!("`{}` {why}", field.name))
    }
}

/// The values that an answer consists of: the step's outputs, or a verdict on each criterion.
fn wanted(plan: &Plan, id: StepId, question: &Question) -> Vec<Field> {
    let field = |name, ty, optional| Field { name, ty, optional };
    if question.phase.is_none() {
        let outputs = plan[id].task.outputs.iter();
        let is_nullable = |ty: &Type| ty.members().contains(&Type::Null);
        return outputs
            .map(|it| field(it.name.value.clone(), it.ty.value.clone(), is_nullable(&it.ty)))
            .collect();
    }
    let verdicts =
        (0..question.criteria.len()).map(|at| field(check_name(at), Type::Boolean, false));
    verdicts.chain([field(COMMENT.into(), Type::String, true)]).collect()
}

/// The same, with each object taken apart, so that nobody has to type JSON for it.
pub(crate) fn fields(plan: &Plan, id: StepId, question: &Question) -> Vec<Field> {
    let mut unopened = wanted(plan, id, question);
    unopened.reverse();
    let mut fields = Vec::new();
    while let Some(whole) = unopened.pop() {
        let part = |part: &Field| Field {
            name: format!("{}.{}", whole.name, part.name),
            ty: part.ty.clone(),
            optional: part.optional,
        };
        match parts(&whole, &plan.schemas) {
            [] => fields.push(whole),
            parts => unopened.extend(parts.iter().rev().map(part)),
        }
    }
    fields
}

fn parts<'t>(whole: &'t Field, schemas: &'t Schemas) -> &'t [Field] {
    match schemas.shape(&whole.ty) {
        Type::Object { fields, .. }
            if !whole.optional && !fields.iter().any(|it| it.name.contains('.')) =>
        {
            fields
        }
        _ => &[],
    }
}

/// Puts the parts together again. An object of which no part was given is empty.
fn assemble(given: &Values, wholes: &[Field], schemas: &Schemas) -> Values {
    fn build(field: &Field, name: &str, given: &Values, schemas: &Schemas) -> Option<Value> {
        let parts = parts(field, schemas);
        let own = given.get(name).map(|value| Value::clone(value));
        let mut value = own.or((!parts.is_empty()).then(|| json!({})))?;
        for part in parts {
            let path = format!("{name}.{}", part.name);
            let is_given = given.keys().any(|it| it.starts_with(&path));
            if let Some(members) =
                value.as_object_mut().filter(|it| is_given || !it.contains_key(&part.name))
            {
                members
                    .extend(build(part, &path, given, schemas).map(|it| (part.name.clone(), it)));
            }
        }
        Some(value)
    }
    let built =
        |it: &Field| Some((it.name.clone(), Arc::new(build(it, &it.name, given, schemas)?)));
    wholes.iter().filter_map(built).collect()
}

fn unknown(name: &str, fields: &[Field]) -> String {
    let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
    let by_last_part = names.iter().copied().find(|it| it.rsplit('.').next() == Some(name));
    match by_last_part.or(closest(name, names.iter().copied())) {
        Some(meant) => format!("`{name}` is not asked for; did you mean `{meant}`?"),
        None if names.is_empty() => format!("`{name}` is not asked for; this step takes no values"),
        None => format!("`{name}` is not asked for; this step takes {}", names.join(", ")),
    }
}
