//! Which names a piece of JavaScript can use, and reading it against them.

use aios_js::{Compiled, Flaw, FlawKind, Form, Reading};

use crate::model::{Phase, Task, Text};
use crate::plan::SUBJECT;
use crate::types::{Schemas, Type};

/// Each guess at an open object's property costs a parse.
const MAX_GUESSES: usize = 64;

#[derive(Clone, Copy)]
pub struct Scope<'s> {
    pub task: &'s Task,
    pub schemas: &'s Schemas,
    pub sees_outputs: bool,
    pub sees_tools: bool,
    /// The type of the one value that the code is a rule on.
    pub subject: Option<&'s Type>,
}

/// How a name gets its value.
enum Meaning {
    /// The runner binds it.
    Bound,
    /// It is short for a part of a bound name.
    Part { of: String, path: Vec<String> },
}

impl<'s> Scope<'s> {
    pub fn of_inputs(task: &'s Task, schemas: &'s Schemas) -> Scope<'s> {
        Scope { task, schemas, sees_outputs: false, sees_tools: false, subject: None }
    }

    /// Of a check.
    pub fn of_phase(task: &'s Task, schemas: &'s Schemas, phase: Phase) -> Scope<'s> {
        let sees_outputs = matches!(phase, Phase::Post | Phase::Acceptance);
        Scope { sees_outputs, sees_tools: true, ..Scope::of_inputs(task, schemas) }
    }

    /// For each value with a `validação`: when that runs, the value's name, its text and its scope.
    pub fn of_rules(
        task: &'s Task,
        schemas: &'s Schemas,
    ) -> impl Iterator<Item = (Phase, &'s Text, &'s Text, Scope<'s>)> {
        let inputs = task.inputs.iter().map(|it| (Phase::Input, &it.name, &*it.ty, &it.validation));
        let outputs =
            task.outputs.iter().map(|it| (Phase::Post, &it.name, &*it.ty, &it.validation));
        inputs.chain(outputs).filter_map(move |(phase, name, ty, rule)| {
            let scope = Scope { subject: Some(ty), ..Scope::of_phase(task, schemas, phase) };
            Some((phase, name, rule.as_ref()?, scope))
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.meaning(name).is_some()
    }

    pub fn bound_names(&self) -> impl Iterator<Item = &'s str> {
        let Task { inputs, outputs, tools, .. } = self.task;
        let outputs = outputs.iter().map(|output| output.name.as_str()).chain(["outputs"]);
        let inputs = inputs.iter().map(|input| input.root()).chain(["inputs"]);
        let tools = tools.iter().map(|tool| tool.name.as_str());
        inputs.chain(outputs.filter(|_| self.sees_outputs)).chain(tools.filter(|_| self.sees_tools))
    }

    fn meaning(&self, name: &str) -> Option<Meaning> {
        let of_subject = |path: &[&str]| Meaning::Part {
            of: SUBJECT.into(),
            path: path.iter().map(|it| (*it).into()).collect(),
        };
        if self.bound_names().any(|bound| bound == name) {
            return Some(Meaning::Bound);
        }
        match self.subject {
            Some(ty) if name == "length" || ty.keys(self.schemas).contains(&name) => {
                return Some(of_subject(&[name]));
            }
            Some(_) if name == "value" => return Some(of_subject(&[])),
            _ => {}
        }
        let dotted = self
            .task
            .inputs
            .iter()
            .find(|it| it.name.rsplit_once('.').is_some_and(|(_, last)| last == name))?;
        Some(Meaning::Part {
            of: dotted.root().into(),
            path: dotted.name.split('.').skip(1).map(String::from).collect(),
        })
    }

    /// Reads `text`, where `extra` says which further names the runner will bind.
    pub fn read(&self, text: &str, form: Form, extra: &dyn Fn(&str) -> bool) -> Reading {
        let mut guessed: Vec<String> = Vec::new();
        loop {
            let knows =
                |name: &str| self.has(name) || extra(name) || guessed.iter().any(|it| it == name);
            match aios_js::compile(text, form, &knows) {
                Reading::Code(code) => return Reading::Code(self.with_shorthands(code, &guessed)),
                // An open object may have any property, but only plain code is trusted to mean one.
                Reading::Broken(Flaw { kind: FlawKind::UnknownName(name), range })
                    if self.subject.is_some_and(|ty| ty.part(&name, self.schemas).is_some())
                        && !text[range.end..].starts_with('(')
                        && guessed.len() < MAX_GUESSES =>
                {
                    guessed.push(name);
                }
                other => return other,
            }
        }
    }

    fn with_shorthands(&self, mut code: Compiled, guessed: &[String]) -> Compiled {
        let mut declarations = String::new();
        for name in &mut code.names {
            let guess = || Meaning::Part { of: SUBJECT.into(), path: vec![name.clone()] };
            if let Some(Meaning::Part { of, path }) =
                self.meaning(name).or_else(|| guessed.contains(name).then(guess))
            {
                let keys: String = path
                    .iter()
                    .map(|key| format!("?.[{}]", serde_json::Value::from(key.as_str())))
                    .collect();
                declarations += &format!("const {name} = {of}{keys}; ");
                *name = of;
            }
        }
        if !declarations.is_empty() {
            code.body = format!("{declarations}{{ {}\n}}", code.body);
            code.names.sort();
            code.names.dedup();
        }
        code
    }
}
