//! Run inputs: from what the user gave to typed values, with every problem found at once.

mod given;
mod rules;

use std::path::Path;
use std::sync::Arc;

use aios_plugin_api::Values;
use aios_spec::plan::RunInputUse;
use aios_spec::types::{Field, Type};
use aios_spec::{Disk, Files, Plan, Workflow, closest};
use serde_json::Value;

pub use given::Given;
pub(crate) use rules::broken_rules;

use crate::machine::or_default;

pub(crate) struct RunInputs {
    /// What a resume needs to remember.
    pub given: Values,
    /// The same, with `[config]`.
    pub all: Values,
}

impl RunInputs {
    /// For a run on other machines.
    pub fn unroot(&mut self, Workflow { plan, root, .. }: &Workflow) {
        let has_paths =
            |name: &String| plan.run_inputs[name].iter().any(|it| type_of(plan, it).has_paths());
        for (_, value) in
            self.all.iter_mut().chain(&mut self.given).filter(|(name, _)| has_paths(name))
        {
            crate::remote::unroot(Arc::make_mut(value), root);
        }
    }
}

/// `earlier` is what the run was given before, if it is being resumed.
pub(crate) fn resolve(
    workflow: &Workflow,
    given: Given,
    mut earlier: Values,
    problems: &mut Vec<String>,
) -> RunInputs {
    let plan = &workflow.plan;
    let named = given.names();
    let declared = |name: &str| {
        let uses = plan.run_inputs.get(name).ok_or_else(|| unknown(name, plan))?;
        let mut types = uses.iter().map(|usage| type_of(plan, usage));
        Ok(types.find(|ty| **ty != Type::Any).unwrap_or(&Type::Any))
    };
    let fresh = given.read(workflow, "input", declared, problems);
    let was_refused = |name: &String| named.contains(name) && !fresh.contains_key(name);

    let mut all = Values::new();
    for (name, uses) in plan.run_inputs.iter().filter(|(name, _)| !was_refused(name)) {
        let value = fresh.get(name).or(earlier.get(name)).cloned().or_else(|| {
            let mut value = workflow.config.value(name)?;
            given::compose(&mut value, declared(name).ok()?, &workflow.root);
            Some(Arc::new(value))
        });
        // A finished step may have moved a file that was given before.
        let root = fresh.contains_key(name).then_some(&*workflow.root);
        match uses.iter().find_map(|it| objection(name, value.as_ref(), it, plan, root)) {
            Some(problem) => problems.push(problem),
            None => all.extend(value.map(|value| (name.clone(), value))),
        }
    }
    for step in &plan.steps {
        problems.extend(rules::broken_by_run_inputs(step, &all, workflow));
    }
    earlier.extend(fresh);
    RunInputs { given: earlier, all }
}

impl Given {
    /// The required inputs that nothing supplies.
    pub fn lacks(&self, workflow: &Workflow) -> Vec<Field> {
        let (plan, named) = (&workflow.plan, self.names());
        let unsupplied = plan
            .run_inputs
            .iter()
            .filter(|(name, _)| !named.contains(name) && workflow.config.value(name).is_none());
        let needed = unsupplied.filter_map(|(name, uses)| {
            let usage =
                uses.iter().find(|usage| objection(name, None, usage, plan, None).is_some())?;
            Some(Field { name: name.clone(), ty: type_of(plan, usage).clone(), optional: false })
        });
        needed.collect()
    }

    /// Adds what was typed for an input, if it has the input's type.
    pub fn supply(&mut self, workflow: &Workflow, field: &Field, text: &str) -> Result<(), String> {
        let (texts, mut problems) = (vec![(field.name.clone(), text.to_owned())], Vec::new());
        let typed = Given { values: Vec::new(), texts: texts.clone(), folder: self.folder.clone() };
        if let Some(value) =
            typed.read(workflow, "input", |_| Ok(&field.ty), &mut problems).get(&field.name)
        {
            let object = |usage| {
                objection(&field.name, Some(value), usage, &workflow.plan, Some(&workflow.root))
            };
            problems.extend(
                workflow.plan.run_inputs.get(&field.name).into_iter().flatten().find_map(object),
            );
        }
        problems.pop().map_or(Ok(()), Err).map(|()| self.texts.extend(texts))
    }
}

fn unknown(name: &str, plan: &Plan) -> String {
    let names: Vec<_> = plan.run_inputs.keys().map(String::as_str).collect();
    match closest(name, &names) {
        Some(meant) => format!("there is no input `{name}`; did you mean `{meant}`?"),
        None if names.is_empty() => format!("there is no input `{name}`; this workflow takes none"),
        None => format!("there is no input `{name}`; this workflow takes {}", names.join(", ")),
    }
}

fn type_of<'p>(plan: &'p Plan, usage: &'p RunInputUse) -> &'p Type {
    match usage {
        RunInputUse::Input(step, at) => &plan[*step].task.inputs[*at].ty,
        RunInputUse::Condition(_, ty) => ty,
    }
}

/// With no `root`, paths are not looked for.
fn objection(
    name: &str,
    value: Option<&Arc<Value>>,
    usage: &RunInputUse,
    plan: &Plan,
    root: Option<&Path>,
) -> Option<String> {
    let ty = type_of(plan, usage);
    let value = match (usage, value) {
        (RunInputUse::Condition(..), value) => value?.clone(),
        (RunInputUse::Input(id, at), value) => {
            let (input, feed) = (&plan[*id].task.inputs[*at], &plan[*id].feeds[*at]);
            if value.is_none() && input.required && feed.default.is_none() {
                let step = plan[*id].task.label();
                return Some(format!(
                    "the input `{name}` ({ty}) is missing, and {step} needs it; add `-i {name}=VALUE`"
                ));
            }
            or_default(value.cloned(), input, feed, &plan.schemas)
                .filter(|used| Some(used) == value)?
        }
    };
    let mut exists =
        |path: &str, kind| root.is_none_or(|root| Disk.kind(&root.join(path)) == Some(kind));
    ty.check(&value, &plan.schemas, &mut exists)
        .err()
        .map(|why| format!("the input `{name}` {why}"))
}
