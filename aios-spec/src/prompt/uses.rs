//! The names in a template.

use handlebars::template::{HelperTemplate, Parameter, TemplateElement};
use indexmap::IndexMap;

/// Each name comes with its first line and column.
#[derive(Debug, Default)]
pub struct Uses {
    /// Only those at the top level, which inputs must supply.
    pub variables: IndexMap<String, (usize, usize)>,
    /// `a.b`, as `(a, b)`.
    pub parts: IndexMap<(String, String), (usize, usize)>,
    /// A partial is among them, as `> name`.
    pub helpers: IndexMap<String, (usize, usize)>,
    place: (usize, usize),
}

impl Uses {
    pub fn of(template: &handlebars::Template) -> Uses {
        let mut uses = Uses::default();
        uses.template(template, 0);
        uses
    }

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
        } else if let TemplateElement::PartialExpression(it) | TemplateElement::PartialBlock(it) =
            element
        {
            self.helpers
                .entry(format!("> {}", it.name.as_name().unwrap_or_default()))
                .or_insert(self.place);
        }
    }

    fn helper(&mut self, helper: &HelperTemplate, depth: usize) {
        let is_plain_value = !helper.block && helper.params.is_empty() && helper.hash.is_empty();
        if let Some(name) = helper.name.as_name().filter(|_| !is_plain_value) {
            self.helpers.entry(name.to_owned()).or_insert(self.place);
        }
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
            let bare = |key: &str| key.trim_matches(['[', ']']).to_owned();
            self.variables.entry(bare(root)).or_insert(self.place);
            if let Some(key) = keys.next() {
                self.parts.entry((bare(root), bare(key))).or_insert(self.place);
            }
        }
    }
}
