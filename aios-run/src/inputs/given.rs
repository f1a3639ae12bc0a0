//! What the user supplied, read by the declared types.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use aios_plugin_api::Values;
use aios_spec::types::Type;
use aios_spec::{Disk, Files, Plan, Workflow, closest};
use serde_json::Value;

use super::type_of;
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

impl Given {
    pub(super) fn names(&self) -> Vec<String> {
        let of_values = self.values.iter().map(|(name, _)| name);
        of_values.chain(self.texts.iter().map(|(name, _)| name)).cloned().collect()
    }

    pub(super) fn read(self, workflow: &Workflow, problems: &mut Vec<String>) -> Values {
        let (plan, folder) = (&workflow.plan, &self.folder);
        let mut values = Values::new();
        let mut add = |name: String, read: &mut dyn FnMut(&Type) -> Result<Value, String>| {
            let Some(uses) = plan.run_inputs.get(&name) else {
                return problems.push(unknown(&name, plan));
            };
            let mut types = uses.iter().map(|usage| type_of(plan, usage));
            let ty = types.find(|ty| **ty != Type::Any).unwrap_or(&Type::Any);
            match read(ty).and_then(within_depth) {
                Ok(mut value) => {
                    rebase_paths(&mut value, ty, folder, &workflow.root);
                    values.insert(name, Arc::new(value));
                }
                Err(why) => problems.push(format!("the input `{name}`: {why}")),
            }
        };
        for (name, mut value) in self.values {
            add(name, &mut |_| Ok(value.take()));
        }
        for (name, text) in self.texts {
            add(name, &mut |ty| read_text(&text, ty, plan, folder));
        }
        values
    }
}

fn within_depth(value: Value) -> Result<Value, String> {
    if depth(&value) > MAX_DEPTH {
        return Err(format!("it is nested more than {MAX_DEPTH} deep"));
    }
    Ok(value)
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
