//! What the user supplied, read by the declared types.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use aios_plugin_api::Values;
use aios_spec::types::Type;
use aios_spec::{Disk, Files, Plan, Workflow};
use serde_json::Value;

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
    pub(crate) fn names(&self) -> Vec<String> {
        let of_values = self.values.iter().map(|(name, _)| name);
        of_values.chain(self.texts.iter().map(|(name, _)| name)).cloned().collect()
    }

    /// `noun` is what messages call a value. `type_of` refuses a name that is not wanted.
    pub(crate) fn read<'t>(
        self,
        workflow: &Workflow,
        noun: &str,
        type_of: impl Fn(&str) -> Result<&'t Type, String>,
        problems: &mut Vec<String>,
    ) -> Values {
        let (plan, folder) = (&workflow.plan, &self.folder);
        let mut values = Values::new();
        let mut add = |name: String, read: &mut dyn FnMut(&Type) -> Result<Value, String>| {
            let Ok(ty) = type_of(&name).map_err(|why| problems.push(why)) else { return };
            match read(ty).and_then(within_depth) {
                Ok(mut value) => {
                    compose(&mut value, ty, folder);
                    rebase_paths(&mut value, ty, folder, &workflow.root);
                    values.insert(name, Arc::new(value));
                }
                Err(why) => problems.push(format!("the {noun} `{name}`: {why}")),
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

/// A file whose name really is decomposed keeps it.
pub(super) fn compose(value: &mut Value, ty: &Type, folder: &Path) {
    aios_spec::data::compose(value, &|text| ty.has_paths() && folder.join(text).exists());
}

fn within_depth(value: Value) -> Result<Value, String> {
    if depth(&value) > MAX_DEPTH {
        return Err(format!("it is nested more than {MAX_DEPTH} deep"));
    }
    Ok(value)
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
