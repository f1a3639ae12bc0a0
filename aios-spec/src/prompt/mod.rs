//! The words that a model is given for a step.

mod template;
mod uses;

use std::sync::Arc;

use aios_plugin_api::{Prompt, Values};

pub use template::Handlebars;
pub use uses::Uses;

use crate::model::{Task, root_of};

#[derive(Debug)]
pub struct Wording {
    /// The text of the agent file that `responsável` names.
    pub system: Option<Arc<String>>,
    /// With none, the task's own text stands in.
    templates: Vec<Arc<Handlebars>>,
    /// The inputs that are listed after the text, as it does not place them itself.
    listed: Vec<String>,
}

impl Wording {
    /// A Template's `variables`, if it has any, say which of the inputs the model may see.
    pub(crate) fn new(task: &Task, templates: Vec<Arc<Handlebars>>, variables: &[&str]) -> Wording {
        let is_allowed =
            |name: &str| variables.is_empty() || variables.iter().any(|it| root_of(it) == name);
        let roots = task.inputs.iter().map(|input| input.root());
        let listed =
            roots.filter(|name| is_allowed(name) && !templates.iter().any(|it| it.uses(name)));
        Wording { system: None, listed: listed.map(String::from).collect(), templates }
    }

    /// Whether the model sees the input, and so any file that it names.
    pub fn shows(&self, input: &str) -> bool {
        self.listed.iter().any(|it| it == input) || self.templates.iter().any(|it| it.uses(input))
    }

    /// The task's text, if that is the prompt.
    pub fn own_text(&self, task: &Task) -> Option<String> {
        task.text.as_ref().filter(|_| self.templates.is_empty()).map(|text| text.trimmed())
    }

    pub fn render(&self, task: &Task, inputs: &Values) -> Result<String, String> {
        let rendered = self.templates.iter().map(|template| template.render(inputs));
        let mut parts = rendered.collect::<Result<Vec<_>, _>>()?;
        parts.extend(self.own_text(task));
        let mut listed = inputs.clone();
        listed.retain(|name, _| self.listed.contains(name));
        parts.extend(Prompt::list("Inputs", &listed));
        Ok(parts.join("\n\n"))
    }
}
