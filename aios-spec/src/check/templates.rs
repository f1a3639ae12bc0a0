//! Templates: the schemas among them, and the variables that the others use.

use std::path::Path;

use handlebars::template::{HelperTemplate, Parameter, TemplateElement};

use super::Checker;
use super::references::place_in;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::{Task, Template, TemplateKind, root_of};
use crate::plan::{Described, Step};
use crate::source::Span;

impl Checker<'_> {
    pub(super) fn attach_templates(&mut self, step: &mut Step) {
        let task = &step.task;
        for template in &task.templates {
            self.check_listed_variables(task, template);
            let product =
                if task.outputs.len() == 1 { Described::SoleOutput } else { Described::Outputs };
            let named = template
                .schema
                .as_ref()
                .and_then(|it| Some((self.require(it, "schema")?, it.span)));
            let mut schemas = Vec::from_iter(named.map(|(path, span)| (product, path, span)));

            if let Some(path) = self.require(&template.path, "template") {
                self.check_file_version(template.version.as_ref(), &path);
                match template.kind {
                    Some(TemplateKind::Input) => {
                        schemas.push((Described::Inputs, path.clone(), template.path.span))
                    }
                    Some(TemplateKind::Output) => {
                        schemas.push((Described::Outputs, path.clone(), template.path.span))
                    }
                    Some(TemplateKind::Prompt | TemplateKind::Ui) => {
                        self.check_used_variables(task, &path, template.path.span);
                    }
                    Some(TemplateKind::Script) | None => {}
                }
                step.files.push(path);
            }
            for (described, path, span) in schemas {
                if let Some(schema) = self.schema(&path, span) {
                    step.files.extend(schema.files.iter().cloned());
                    step.schemas.push((described, schema));
                }
            }
        }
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

    fn check_used_variables(&mut self, task: &Task, path: &Path, reference: Span) {
        let Some((text, file)) = self.read(path, reference) else { return };
        let template = match handlebars::Template::compile(&text) {
            Ok(template) => template,
            Err(error) => {
                let (line, column) = error.pos().unwrap_or((1, 1));
                let message = format!("this is not valid Handlebars: {}", error.reason());
                let problem = Diagnostic::new(
                    Code::BadTemplate,
                    place_in(&text, file, line, column),
                    message,
                );
                return self.report(
                    problem.related(reference, "used here").help("write `\\{{` for a literal `{{`"),
                );
            }
        };
        let mut uses = Uses::default();
        uses.template(&template, 0);
        for (name, (line, column)) in
            uses.found.into_iter().filter(|(name, _)| !supplies(task, name))
        {
            let message =
                format!("the template uses `{name}`, which {} does not supply", task.label());
            let problem = Diagnostic::new(Code::UnknownVariable, reference, message)
                .related(place_in(&text, file, line, column), "used here");
            self.report(with_mend(problem, task, &name));
        }
    }
}

fn supplies(task: &Task, name: &str) -> bool {
    task.inputs.iter().any(|input| input.root() == name)
}

fn with_mend(problem: Diagnostic, task: &Task, name: &str) -> Diagnostic {
    let meant = closest(name, task.inputs.iter().map(|input| input.root()));
    problem.help("declare it under **Entrada:**, or remove it").did_you_mean(meant)
}

/// The top-level variables that a template reads, each with its first line and column.
#[derive(Default)]
struct Uses {
    found: indexmap::IndexMap<String, (usize, usize)>,
    place: (usize, usize),
}

impl Uses {
    /// `depth` counts the `each` and `with` blocks around it, where names belong to the item.
    fn template(&mut self, template: &handlebars::Template, depth: usize) {
        for (index, element) in template.elements.iter().enumerate() {
            self.place = template.mapping.get(index).map_or(self.place, |at| (at.0, at.1));
            self.element(element, depth);
        }
    }

    fn element(&mut self, element: &TemplateElement, depth: usize) {
        if let TemplateElement::Expression(helper)
        | TemplateElement::HtmlExpression(helper)
        | TemplateElement::HelperBlock(helper) = element
        {
            self.helper(helper, depth);
        }
    }

    fn helper(&mut self, helper: &HelperTemplate, depth: usize) {
        let is_plain_value = !helper.block && helper.params.is_empty() && helper.hash.is_empty();
        let name = is_plain_value.then_some(&helper.name);
        for parameter in name.into_iter().chain(&helper.params).chain(helper.hash.values()) {
            match parameter {
                Parameter::Subexpression(inner) => self.element(&inner.element, depth),
                other => self.path(other.as_name().unwrap_or_default(), depth),
            }
        }
        let enters = !matches!(helper.name.as_name(), Some("if" | "unless"));
        helper.template.iter().for_each(|body| self.template(body, depth + usize::from(enters)));
        helper.inverse.iter().for_each(|otherwise| self.template(otherwise, depth));
    }

    fn path(&mut self, path: &str, depth: usize) {
        let from_top = match path.strip_prefix("@root.") {
            Some(rest) => rest,
            None if path.matches("../").count() == depth => path.trim_start_matches("../"),
            None => return,
        };
        let mut keys = from_top.split(['.', '/']).filter(|key| !matches!(*key, "" | "this"));
        if let Some(root) = keys.next().filter(|root| !root.starts_with('@')) {
            self.found.entry(root.trim_matches(['[', ']']).to_owned()).or_insert(self.place);
        }
    }
}
