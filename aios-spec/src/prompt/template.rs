//! A Handlebars template, rendered as plain text.

use std::sync::LazyLock;

use aios_plugin_api::Values;
use handlebars::template::{Parameter, TemplateElement};
use handlebars::{Context, RenderContext, Renderable, Template, TemplateError, handlebars_helper};
use serde_json::Value;

use super::uses::Uses;

/// No template can name it, as it has a space.
const AS_TEXT: &str = "as text";

static ENGINE: LazyLock<handlebars::Handlebars> = LazyLock::new(|| {
    handlebars_helper!(json: |*values| values.first().map(|value| value.to_string()));
    handlebars_helper!(as_text: |*values| match values.first() {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    });
    let mut engine = handlebars::Handlebars::new();
    engine.register_escape_fn(handlebars::no_escape);
    engine.register_helper("json", Box::new(json));
    engine.register_helper(AS_TEXT, Box::new(as_text));
    engine
});

#[derive(Debug)]
pub struct Handlebars {
    template: Template,
    pub uses: Uses,
}

impl Handlebars {
    pub const HELPERS: [&str; 17] = [
        "if", "unless", "each", "with", "lookup", "raw", "eq", "ne", "gt", "gte", "lt", "lte",
        "and", "or", "not", "len", "json",
    ];

    /// Front matter is left out, and every line keeps its number.
    pub fn compile(text: &str) -> Result<Handlebars, TemplateError> {
        let is_fence = |line: &str| line.trim_end() == "---";
        let closing = text.lines().skip(1).position(is_fence);
        let opens = text.lines().next().is_some_and(is_fence)
            && text.lines().nth(1).is_some_and(|line| line.contains(':'));
        let matter = closing.filter(|_| opens).map_or(0, |closing| closing + 2);
        let lines = text
            .lines()
            .enumerate()
            .flat_map(|(at, line)| [if at < matter { "" } else { line }, "\n"]);
        let mut template = Template::compile(&lines.collect::<String>())?;
        let uses = Uses::of(&template);
        spell_out_values(&mut template);
        Ok(Handlebars { template, uses })
    }

    pub fn uses(&self, variable: &str) -> bool {
        self.uses.variables.contains_key(variable)
    }

    pub fn render(&self, values: &Values) -> Result<String, String> {
        let rendered = Context::wraps(values).and_then(|context| {
            self.template.renders(&ENGINE, &context, &mut RenderContext::new(None))
        });
        match rendered {
            Ok(text) => Ok(text.trim().to_owned()),
            Err(error) => Err(format!("cannot fill in its prompt: {error}")),
        }
    }
}

/// Left to itself, Handlebars would give a model `[object]` for `{{brand}}`.
fn spell_out_values(template: &mut Template) {
    for element in &mut template.elements {
        match element {
            TemplateElement::Expression(it) | TemplateElement::HtmlExpression(it) => {
                let path = it.name.as_name().and_then(|name| handlebars::Path::parse(name).ok());
                if let Some(path) = path.filter(|_| it.params.is_empty() && it.hash.is_empty()) {
                    it.name = Parameter::Name(AS_TEXT.into());
                    it.params.push(Parameter::Path(path));
                }
            }
            TemplateElement::HelperBlock(block) => {
                block.template.iter_mut().chain(&mut block.inverse).for_each(spell_out_values);
            }
            _ => {}
        }
    }
}
