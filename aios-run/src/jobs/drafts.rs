//! `file` outputs of a model that has no way to write files. It gives their content, and we save them.

use std::io;
use std::path::{Component, Path, PathBuf};

use aios_spec::StepId;
use aios_spec::model::Output;
use aios_spec::types::{Type, object_schema};
use serde_json::{Value, json};

use super::Jobs;
use crate::store::write_atomically;

impl Jobs<'_> {
    fn file_outputs(&self, id: StepId) -> impl Iterator<Item = &Output> {
        let is_files = |ty: &Type| {
            *ty == Type::File || matches!(ty, Type::Array(item) if **item == Type::File)
        };
        self.plan[id]
            .task
            .outputs
            .iter()
            .filter(move |output| output.ty.members().iter().any(is_files))
    }

    pub(super) fn asking_for_files(&self, id: StepId, model: &str, mut schema: Value) -> Value {
        let step = &self.plan[id];
        if !step.tools.is_empty() || model.starts_with("agent/") {
            return schema;
        }
        let text = |name: &str| (name.to_owned(), json!({ "type": "string" }), true);
        let draft = object_schema(["file_name", "content"].into_iter().map(text), false);
        let may_choose_one = step.task.inputs.iter().any(|input| input.ty.has_paths());
        let file = if may_choose_one {
            json!({ "anyOf": [draft, Type::File.to_schema(&self.plan.schemas)] })
        } else {
            draft
        };
        for output in self.file_outputs(id) {
            let member = |ty: &Type| match ty {
                Type::File => file.clone(),
                Type::Array(item) if **item == Type::File => {
                    json!({ "type": "array", "items": file })
                }
                other => other.to_schema(&self.plan.schemas),
            };
            if let Some(property) = schema["properties"].get_mut(&*output.name) {
                *property = match output.ty.members() {
                    [only] => member(only),
                    several => json!({ "anyOf": Value::from_iter(several.iter().map(member)) }),
                };
            }
        }
        schema
    }

    /// Puts each file's path in the place of its content. A model chooses no folder.
    pub(super) fn save_drafts(&self, id: StepId, answer: &mut Value) -> io::Result<()> {
        let mut count = 0;
        for output in self.file_outputs(id) {
            let files = match answer.get_mut(&*output.name) {
                Some(Value::Array(files)) => files.as_mut_slice(),
                other => other.map(std::slice::from_mut).unwrap_or_default(),
            };
            for file in files {
                let Some(content) = file["content"].as_str() else { continue };
                let name = file["file_name"]
                    .as_str()
                    .and_then(|it| Path::new(it).file_name())
                    .filter(|it| it.len() < 200);
                count += 1;
                let path =
                    self.drafts().join(count.to_string()).join(name.unwrap_or("file".as_ref()));
                write_atomically(&self.around.root.join(&path), |file| {
                    file.write_all(content.as_bytes())
                })?;
                *file = path.display().to_string().into();
            }
        }
        Ok(())
    }

    pub(super) fn is_a_draft(&self, path: &Path) -> bool {
        path.starts_with(self.drafts())
            && !path.components().any(|part| part == Component::ParentDir)
    }

    /// From the root.
    fn drafts(&self) -> PathBuf {
        let folder = self.around.folder.drafts_folder(&self.site.name());
        folder.strip_prefix(&self.around.root).unwrap_or(&folder).into()
    }
}
