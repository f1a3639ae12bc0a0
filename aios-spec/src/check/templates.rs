//! Templates: the schemas among them, and the variables that the others use.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Checker;
use super::references::place_in;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::{Task, Template, TemplateKind, root_of};
use crate::plan::{Described, Step};
use crate::prompt::{Handlebars, Uses, Wording};
use crate::source::Span;
use crate::types::Schemas;

impl Checker<'_> {
    pub(super) fn attach_schemas(&mut self, step: &mut Step) {
        let task = &step.task;
        for template in &task.templates {
            self.check_listed_variables(task, template);
            let product =
                if task.outputs.len() == 1 { Described::SoleOutput } else { Described::Outputs };
            let named = template
                .schema
                .as_ref()
                .and_then(|it| Some((product, self.require(it, "schema")?, it.span)));
            let own = described_by(template).and_then(|described| {
                Some((described, self.template_file(template)?, template.path.span))
            });
            for (described, path, span) in named.into_iter().chain(own) {
                if let Some(schema) = self.schema(&path, span) {
                    step.files.extend(schema.files.iter().cloned());
                    step.schemas.push((described, schema));
                }
            }
        }
    }

    /// The templates that are no schemas: prompts, forms and scripts.
    pub(super) fn attach_templates(&mut self, step: &mut Step, schemas: &Schemas) {
        let task = &step.task;
        let (mut prompts, mut variables) = (Vec::new(), Vec::new());
        for template in task.templates.iter().filter(|it| described_by(it).is_none()) {
            let Some(path) = self.template_file(template) else { continue };
            match template.kind {
                Some(TemplateKind::Prompt) => {
                    let compiled = self.handlebars(task, template, &path);
                    if let Some(compiled) = compiled.as_ref().filter(|_| task.text.is_some()) {
                        self.check_prompt(
                            task,
                            &compiled.uses,
                            (&path, template.path.span),
                            schemas,
                        );
                    }
                    prompts.extend(compiled);
                    variables.extend(template.variables.iter().map(|it| it.as_str()));
                }
                Some(TemplateKind::Ui) => step.form = self.handlebars(task, template, &path),
                _ => {}
            }
            step.files.push(path);
        }
        step.wording =
            task.text.is_some().then(|| Box::new(Wording::new(task, prompts, &variables)));
    }

    fn template_file(&mut self, template: &Template) -> Option<PathBuf> {
        let look_for = if template.kind.is_some() { Checker::require } else { Checker::mention };
        let path = look_for(self, &template.path, "template")?;
        self.check_file_version(template.version.as_ref(), &path);
        Some(path)
    }

    fn check_listed_variables(&mut self, task: &Task, template: &Template) {
        let describes_outputs = template.kind == Some(TemplateKind::Output);
        for variable in &template.variables {
            let root = root_of(variable);
            let is_known =
                supplies(task, root) || (describes_outputs && task.output(root).is_some());
            if !is_known {
                let message = format!("the variable `{variable}` is no input of {}", task.label());
                let problem = Diagnostic::new(Code::UnboundVariable, variable.span, message);
                self.report(with_mend(problem, task, root));
            }
        }
    }

    fn handlebars(
        &mut self,
        task: &Task,
        template: &Template,
        path: &Path,
    ) -> Option<Arc<Handlebars>> {
        let reference = template.path.span;
        let (text, file) = self.read(path, reference)?;
        if !self.opened.templates.contains_key(path) {
            let compiled = self.compile_template(path, &text, file, reference);
            self.opened.templates.insert(path.into(), compiled);
        }
        let compiled = self.opened.templates[path].clone()?;
        for (name, &(line, column)) in
            compiled.uses.variables.iter().filter(|(name, _)| !supplies(task, name))
        {
            let message =
                format!("the template uses `{name}`, which {} does not supply", task.label());
            let problem = Diagnostic::new(Code::UnknownVariable, reference, message)
                .related(place_in(&text, file, line, column), "used here");
            self.report(with_mend(problem, task, name));
        }
        Some(compiled)
    }

    /// What would fail only when the step runs, or leave a gap in its prompt.
    fn check_prompt(
        &mut self,
        task: &Task,
        uses: &Uses,
        (path, reference): (&Path, Span),
        schemas: &Schemas,
    ) {
        let Some((text, file)) = self.read(path, reference) else { return };
        let at = |code, &(line, column), message| {
            Diagnostic::new(code, place_in(&text, file, line, column), message)
                .related(reference, "used here")
        };
        for (name, place) in
            uses.helpers.iter().filter(|(it, _)| !Handlebars::HELPERS.contains(&it.as_str()))
        {
            let help = format!("use one of {}", Handlebars::HELPERS.join(", "));
            self.report(
                at(Code::BadTemplate, place, format!("there is no helper `{name}`")).help(help),
            );
        }
        for ((root, key), place) in uses.parts.iter().filter(|((_, key), _)| key != "length") {
            let input = task.inputs.iter().find(|input| *input.name == *root);
            if let Some(input) = input.filter(|input| input.ty.part(key, schemas).is_none()) {
                let problem = at(
                    Code::UnknownVariable,
                    place,
                    format!("`{root}` is `{}`, which has no `{key}`", input.ty),
                );
                self.report(
                    problem
                        .help("add it to the input's type")
                        .did_you_mean(closest(key, input.ty.keys(schemas))),
                );
            }
        }
    }

    /// A broken template is reported once, at the first reference to it.
    fn compile_template(
        &mut self,
        path: &Path,
        text: &str,
        file: Span,
        reference: Span,
    ) -> Option<Arc<Handlebars>> {
        let refuse = |error: handlebars::TemplateError| {
            let (line, column) = error.pos().unwrap_or((1, 1));
            let message = format!("this is not valid Handlebars: {}", error.reason());
            let problem =
                Diagnostic::new(Code::BadTemplate, place_in(text, file, line, column), message);
            self.report(
                problem.related(reference, "used here").help("write `\\{{` for a literal `{{`"),
            );
        };
        Handlebars::compile(text, path.display().to_string()).map(Arc::new).map_err(refuse).ok()
    }
}

fn described_by(template: &Template) -> Option<Described> {
    match template.kind? {
        TemplateKind::Input => Some(Described::Inputs),
        TemplateKind::Output => Some(Described::Outputs),
        _ => None,
    }
}

fn supplies(task: &Task, name: &str) -> bool {
    task.inputs.iter().any(|input| input.root() == name)
}

fn with_mend(problem: Diagnostic, task: &Task, name: &str) -> Diagnostic {
    let meant = closest(name, task.inputs.iter().map(|input| input.root()));
    problem.help("declare it under **Entrada:**, or remove it").did_you_mean(meant)
}
