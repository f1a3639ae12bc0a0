//! `skippable_when`.

use aios_js::{Compiled, Form, Reading};
use serde_json::Value;

use super::compiler::Compiler;
use super::scope::Scope;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::{Text, root_of};
use crate::plan::Skip;
use crate::syntax::Scalar;
use crate::types::Type;

/// Longest first, each with its meaning in JavaScript.
const OPERATORS: [(&str, &str); 9] = [
    ("===", "==="),
    ("!==", "!=="),
    ("==", "==="),
    ("!=", "!=="),
    (">=", ">="),
    ("<=", "<="),
    ("=", "==="),
    (">", ">"),
    ("<", "<"),
];

impl Compiler<'_> {
    pub(super) fn skips(&mut self, scope: &Scope) -> Vec<Skip> {
        let conditions = scope.task.performance.skippable_when.iter();
        conditions.filter_map(|text| self.skip(text, scope)).collect()
    }

    fn skip(&mut self, text: &Text, scope: &Scope) -> Option<Skip> {
        let warning = |message: &str| Diagnostic::new(Code::NotActedOn, text.span, message);
        let code = as_javascript(text, scope);
        let flag = Comparison::parse(text, scope)
            .filter(|it| !scope.has(it.root()))
            .map(|it| (it.root().to_owned(), it.implied_type()));
        let is_flag = |name: &str| flag.as_ref().is_some_and(|(flag, _)| flag == name);

        let condition = match scope.read(&code, Form::Value, &is_flag) {
            Reading::Code(code) if !code.names.is_empty() || code.reads_files => code,
            Reading::Broken(flaw) => {
                self.report_flaw(text, flaw, scope);
                return None;
            }
            _ => {
                let help = "write it as `name=true`, `name=null` or `name != \"value\"`";
                self.report(warning("this condition is prose, and never skips").help(help));
                return None;
            }
        };
        if let Some((name, _)) = &flag
            && let meant @ Some(_) = closest(name, scope.task.inputs.iter().map(|it| it.root()))
        {
            let message =
                format!("`{name}` is no input of this step, so it is an optional run input");
            self.report(warning(&message).did_you_mean(meant));
        }
        Some(Skip { text: text.value.clone(), condition: as_boolean(condition), flag })
    }
}

pub fn as_javascript(condition: &str, scope: &Scope) -> String {
    Comparison::parse(condition, scope).map_or(condition.into(), |it| it.to_javascript())
}

pub fn as_boolean(code: Compiled) -> Compiled {
    Compiled { body: format!("return Boolean(await (async () => {{ {}\n}})())", code.body), ..code }
}

/// `name=literal` and its kin, which are not JavaScript as they stand.
struct Comparison<'t> {
    path: &'t str,
    operator: &'static str,
    literal: Value,
}

impl<'t> Comparison<'t> {
    fn parse(text: &'t str, scope: &Scope) -> Option<Comparison<'t>> {
        let (path, rest) = text.split_at(text.find(['=', '!', '<', '>'])?);
        let path = path.trim();
        let (written, operator) =
            OPERATORS.into_iter().find(|(written, _)| rest.starts_with(written))?;
        let word = rest[written.len()..].trim();
        let is_bare_word =
            word.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) && !scope.has(word);
        let literal = match Scalar::new(word, crate::Span::default()).quoted() {
            Some(inside) => inside.raw.into(),
            None => match word.to_lowercase().parse::<Value>() {
                Ok(value) if !value.is_array() && !value.is_object() => value,
                _ if is_bare_word && !word.is_empty() && word != "undefined" => word.into(),
                _ => return None,
            },
        };
        path.split('.').all(aios_js::is_identifier).then_some(Comparison {
            path,
            operator,
            literal,
        })
    }

    fn root(&self) -> &'t str {
        root_of(self.path)
    }

    fn to_javascript(&self) -> String {
        let value = self.path.replace('.', "?.");
        match (self.operator, &self.literal) {
            ("===" | "!==", Value::Bool(_)) => {
                format!("Boolean({value}) {} {}", self.operator, self.literal)
            }
            (operator, Value::Null) => format!("({value} ?? null) {operator} null"),
            (operator, literal) => format!("({value} ?? undefined) {operator} {literal}"),
        }
    }

    fn implied_type(&self) -> Type {
        match self.literal {
            _ if self.path.contains('.') => Type::OBJECT,
            Value::Bool(_) => Type::Boolean,
            Value::Number(_) => Type::Number,
            Value::String(_) => Type::String,
            _ => Type::Any,
        }
    }
}
