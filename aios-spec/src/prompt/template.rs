//! A Handlebars template, rendered as plain text or as HTML.

use std::sync::LazyLock;

use aios_plugin_api::Values;
use handlebars::template::{Parameter, Subexpression, TemplateElement};
use handlebars::{
    Context, RenderContext, RenderError, Renderable, Template, TemplateError, handlebars_helper,
};
use serde_json::Value;

use super::uses::Uses;

/// No template can name these, as they have spaces.
const AS_TEXT: &str = "as text";
const LENGTH_OF: &str = "length of";

type Engine = handlebars::Handlebars<'static>;

static FOR_TEXT: LazyLock<Engine> = LazyLock::new(|| engine(handlebars::no_escape));
static FOR_HTML: LazyLock<Engine> = LazyLock::new(|| engine(handlebars::html_escape));

fn engine(escape: fn(&str) -> String) -> Engine {
    handlebars_helper!(json: |*values| values.first().map(|value| value.to_string()));
    handlebars_helper!(as_text: |*values| match values.first() {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    });
    handlebars_helper!(length_of: |*values| match values.first() {
        Some(Value::String(text)) => text.chars().count().into(),
        Some(Value::Array(items)) => items.len().into(),
        other => other.map_or(Value::Null, |value| value["length"].clone()),
    });
    let mut engine = handlebars::Handlebars::new();
    engine.register_escape_fn(escape);
    engine.register_helper("json", Box::new(json));
    engine.register_helper(LENGTH_OF, Box::new(length_of));
    engine.register_helper(AS_TEXT, Box::new(as_text));
    engine
}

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
    pub fn compile(text: &str, name: String) -> Result<Handlebars, TemplateError> {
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
        template.name = Some(name);
        let uses = Uses::of(&template);
        template.elements.iter_mut().for_each(spell_out);
        Ok(Handlebars { template, uses })
    }

    pub fn uses(&self, variable: &str) -> bool {
        self.uses.variables.contains_key(variable)
    }

    pub fn render(&self, values: &Values) -> Result<String, String> {
        self.render_with(&FOR_TEXT, values)
            .map_err(|error| format!("cannot fill in its prompt: {error}"))
    }

    /// Values are escaped, but for those in three braces.
    pub fn render_html(&self, values: &Values) -> Result<String, String> {
        self.render_with(&FOR_HTML, values)
            .map_err(|error| format!("cannot fill in its form: {error}"))
    }

    fn render_with(&self, engine: &Engine, values: &Values) -> Result<String, RenderError> {
        let text = self.template.renders(
            engine,
            &Context::wraps(values)?,
            &mut RenderContext::new(None),
        )?;
        Ok(text.trim().to_owned())
    }
}

/// Left to itself, this engine would give a model `[object]` for `{{brand}}`, and would not know
/// `items.length`, as JavaScript's does.
fn spell_out(element: &mut TemplateElement) {
    let (TemplateElement::Expression(it)
    | TemplateElement::HtmlExpression(it)
    | TemplateElement::HelperBlock(it)) = element
    else {
        return;
    };
    let path = |text: &str| handlebars::Path::parse(text).ok().map(Parameter::Path);
    let is_plain_value = !it.block && it.params.is_empty() && it.hash.is_empty();
    if let Some(value) = it.name.as_name().and_then(path).filter(|_| is_plain_value) {
        it.name = Parameter::Name(AS_TEXT.into());
        it.params.push(value);
    }
    for parameter in &mut it.params {
        if let Some(whole) =
            parameter.as_name().and_then(|name| path(name.strip_suffix(".length")?))
        {
            let helper = Parameter::Name(LENGTH_OF.into());
            *parameter = Parameter::Subexpression(Subexpression::new(
                helper,
                vec![whole],
                Default::default(),
            ));
        } else if let Parameter::Subexpression(inner) = parameter {
            spell_out(&mut inner.element);
        }
    }
    it.template
        .iter_mut()
        .chain(&mut it.inverse)
        .flat_map(|body| &mut body.elements)
        .for_each(spell_out);
}
