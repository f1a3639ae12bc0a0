//! Loads JSON Schemas: those that type names stand for, and those that Templates name.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::Checker;
use super::references::place_in;
use crate::diagnostic::{Code, Diagnostic};
use crate::plan::Plan;
use crate::source::Span;
use crate::types::{Schema, Type};

impl Checker<'_> {
    pub(super) fn load_named_types(&mut self, plan: &mut Plan) {
        let mut tried = HashSet::new();
        for step in &mut plan.steps {
            let (inputs, outputs) = (step.task.inputs.iter(), step.task.outputs.iter());
            for declared in inputs.map(|input| &input.ty).chain(outputs.map(|output| &output.ty)) {
                declared.walk(&mut |ty| {
                    let Type::Named(name) = ty else { return };
                    if tried.insert(name.clone()) {
                        plan.schemas.0.extend(
                            self.named_type(name, declared.span).map(|it| (name.clone(), it)),
                        );
                    }
                    step.files.extend(
                        plan.schemas.0.get(name).into_iter().flat_map(|it| it.files.clone()),
                    );
                });
            }
        }
    }

    fn named_type(&mut self, name: &str, span: Span) -> Option<Arc<Schema>> {
        let written = format!("schemas/{name}.json");
        let Some(path) = self.find(&written) else {
            let message = format!("the type `{name}` needs `{written}`, which does not exist");
            let problem = Diagnostic::new(Code::MissingFile, span, message);
            self.report_missing(&written, problem);
            return None;
        };
        self.schema(&path, span)
    }

    /// A broken schema is reported once, at the first reference to it.
    pub(super) fn schema(&mut self, path: &Path, reference: Span) -> Option<Arc<Schema>> {
        if !self.opened.schemas.contains_key(path) {
            let schema = self.documents(path, reference).and_then(|documents| {
                let refuse = |why| {
                    let message = format!("{} is not a valid JSON Schema: {why}", path.display());
                    self.report(Diagnostic::new(Code::BadSchema, reference, message));
                };
                Schema::compile(documents).map(Arc::new).map_err(refuse).ok()
            });
            self.opened.schemas.insert(path.into(), schema);
        }
        self.opened.schemas[path].clone()
    }

    /// The file at `path`, then all that it refers to.
    fn documents(&mut self, path: &Path, reference: Span) -> Option<Vec<(PathBuf, Value)>> {
        let mut documents: Vec<(PathBuf, Value)> = Vec::new();
        let mut wanted = vec![path.to_owned()];
        while let Some(path) = wanted.pop() {
            if documents.iter().any(|(known, _)| *known == path) {
                continue;
            }
            let json = self.document(&path, reference)?;
            let mut references = Vec::new();
            Schema::references(&json, &mut references);
            wanted.extend(references.iter().map(|target| beside(&path, target)));
            documents.push((path, json));
        }
        Some(documents)
    }

    fn document(&mut self, path: &Path, reference: Span) -> Option<Value> {
        let (text, file) = self.read(path, reference)?;
        let refuse = |why| {
            let place = serde_json::from_str::<Value>(&text)
                .err()
                .filter(|_| path.extension().is_some_and(|it| it == "json"));
            let span =
                place.map_or(file, |error| place_in(&text, file, error.line(), error.column()));
            let problem = Diagnostic::new(
                Code::BadSchema,
                span,
                format!("this schema cannot be read: {why}"),
            );
            self.report(problem.related(reference, "needed here"));
        };
        crate::data::parse(path, &crate::data::composed(&text)).map_err(refuse).ok()
    }
}

/// Resolves `..` by name, so that two schemas which refer to each other are each read once.
pub fn beside(file: &Path, target: &str) -> PathBuf {
    let mut path = file.parent().map(Path::to_owned).unwrap_or_default();
    for part in Path::new(target).components() {
        match part {
            Component::ParentDir if path.file_name().is_some() => drop(path.pop()),
            Component::CurDir => {}
            part => path.push(part),
        }
    }
    path
}
