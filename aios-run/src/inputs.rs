//! Run inputs: from what the user gave to typed values, with every problem found at once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use aios_plugin_api::Values;
use aios_spec::model::{Input, Phase, Strategy};
use aios_spec::plan::{Gate, RunInputUse, SUBJECT, Source, Test};
use aios_spec::types::Type;
use aios_spec::{Disk, Files, Plan, Step, Workflow, closest};
use serde_json::Value;

use crate::jobs::{CHECK_LIMITS, Scope};
use crate::machine::or_default;
use crate::values::depth;

/// The JSON reader stops at 128, and the journal wraps an input in a few levels of its own.
const MAX_DEPTH: usize = 100;

/// What the user supplied. Where a name comes twice, the later one counts.
#[derive(Default)]
pub struct Given {
    /// From a file of inputs.
    pub values: Vec<(String, Value)>,
    /// From `-i`, to be read by the declared type. `@path` stands for a file's content.
    pub texts: Vec<(String, String)>,
    /// Where relative paths start from.
    pub folder: PathBuf,
}

pub(crate) struct RunInputs {
    /// What a resume needs to remember.
    pub given: Values,
    /// The same, with `[config]`.
    pub all: Values,
}

/// `earlier` is what the run was given before, if it is being resumed.
pub(crate) fn resolve(
    workflow: &Workflow,
    given: Given,
    mut earlier: Values,
    problems: &mut Vec<String>,
) -> RunInputs {
    let plan = &workflow.plan;
    let mut fresh = Values::new();
    let mut unreadable = Vec::new();
    let texts = given.texts.into_iter().map(|(name, text)| (name, Err(text)));
    for (name, supplied) in
        given.values.into_iter().map(|(name, value)| (name, Ok(value))).chain(texts)
    {
        let Some(uses) = plan.run_inputs.get(&name) else {
            problems.push(unknown(&name, plan));
            continue;
        };
        let mut types = uses.iter().map(|it| type_of(plan, it));
        let ty = types.find(|ty| **ty != Type::Any).unwrap_or(&Type::Any);
        match supplied.or_else(|text| read_text(&text, ty, plan, &given.folder)) {
            Ok(value) if depth(&value) > MAX_DEPTH => {
                problems.push(format!("the input `{name}` is nested more than {MAX_DEPTH} deep"));
                unreadable.push(name);
            }
            Ok(mut value) => {
                rebase_paths(&mut value, ty, &given.folder, &workflow.root);
                fresh.insert(name, Arc::new(value));
            }
            Err(why) => {
                problems.push(format!("the input `{name}`: {why}"));
                unreadable.push(name);
            }
        }
    }

    let mut all = Values::new();
    for (name, uses) in plan.run_inputs.iter().filter(|(name, _)| !unreadable.contains(name)) {
        let value = fresh
            .get(name)
            .or(earlier.get(name))
            .cloned()
            .or_else(|| workflow.config.value(name).map(Arc::new));
        // A finished step may have moved a file that was given before.
        let root = fresh.contains_key(name).then_some(&*workflow.root);
        match uses.iter().find_map(|it| objection(name, value.as_ref(), it, plan, root)) {
            Some(problem) => problems.push(problem),
            None => all.extend(value.map(|value| (name.clone(), value))),
        }
    }
    for step in &plan.steps {
        problems.extend(broken_rules(step, &all, workflow));
    }
    earlier.extend(fresh);
    RunInputs { given: earlier, all }
}

fn type_of<'p>(plan: &'p Plan, usage: &'p RunInputUse) -> &'p Type {
    match usage {
        RunInputUse::Input(step, at) => &plan[*step].task.inputs[*at].ty,
        RunInputUse::Condition(_, ty) => ty,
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

fn read_text(text: &str, ty: &Type, plan: &Plan, folder: &Path) -> Result<Value, String> {
    let Some(path) = text.strip_prefix('@') else { return Ok(ty.read(text, &plan.schemas)) };
    if path.starts_with('@') || ty.members().contains(&Type::File) {
        return Ok(path.into());
    }
    let content = Disk.read(&folder.join(path));
    let content = content
        .map_err(|error| format!("cannot read {path}: {error}; write `@@` for a literal `@`"))?;
    Ok(ty.read(&content, &plan.schemas))
}

/// The user's paths start from where they stand, and scripts run in the root.
fn rebase_paths(value: &mut Value, ty: &Type, folder: &Path, root: &Path) {
    for member in ty.members().iter().filter(|member| member.has_paths() && folder != root) {
        match (member, &mut *value) {
            (Type::File | Type::Directory, Value::String(path))
                if Path::new(path).is_relative() =>
            {
                let full: PathBuf = folder.join(&*path).components().collect();
                let inside = full.strip_prefix(root).unwrap_or(&full);
                *path = if inside.as_os_str().is_empty() {
                    ".".into()
                } else {
                    inside.display().to_string()
                };
                return;
            }
            (Type::Array(item), Value::Array(items)) => {
                return items.iter_mut().for_each(|value| rebase_paths(value, item, folder, root));
            }
            (Type::Object { fields, .. }, Value::Object(members)) => {
                for field in fields {
                    members
                        .get_mut(&field.name)
                        .into_iter()
                        .for_each(|it| rebase_paths(it, &field.ty, folder, root));
                }
                return;
            }
            _ => {}
        }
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

/// Tries the `validação` rules that depend on nothing but run inputs, so that no step runs in vain.
fn broken_rules(step: &Step, run_inputs: &Values, workflow: &Workflow) -> Vec<String> {
    let may_be_skipped =
        !step.skips.is_empty() || step.task.error_handling.strategy == Strategy::Skip;
    if may_be_skipped || step.gates(Phase::Input).next().is_none() {
        return Vec::new();
    }
    let from_run =
        step.task.inputs.iter().zip(&step.feeds).filter(|(_, feed)| feed.source == Source::Run);
    let given = |(input, _): (&Input, _)| {
        Some((input.name.value.clone(), run_inputs.get(&*input.name)?.clone()))
    };
    let (known, no_outputs): (Values, _) = (from_run.filter_map(given).collect(), Values::new());
    let scope = Scope::new(&known, &no_outputs);

    let verdict = |gate: &Gate| {
        let subject = scope.subject_of(gate).ok()??;
        let why = match &gate.test {
            Test::Schema(schema) => schema.check(subject).err()?,
            Test::Code(code)
                if !code.reads_files
                    && code.names.iter().all(|it| it == SUBJECT || known.contains_key(it)) =>
            {
                let scope = scope.bind(code, Some((SUBJECT, subject)), |_| false);
                let host = Arc::new(Isolated(workflow.root.clone()));
                let job =
                    aios_js::Job { body: code.body.clone(), scope, limits: CHECK_LIMITS, host };
                aios_js::evaluate(job).err()?.to_string()
            }
            _ => return None,
        };
        Some(format!(
            "the input `{}` breaks its rule in {}: {why}",
            gate.subject.as_ref()?,
            step.task.label()
        ))
    };
    step.gates(Phase::Input).filter_map(verdict).collect()
}

struct Isolated(PathBuf);

impl aios_js::Host for Isolated {
    fn root(&self) -> &Path {
        &self.0
    }

    fn log(&self, _: &str) {}

    fn is_stopped(&self) -> bool {
        false
    }
}
