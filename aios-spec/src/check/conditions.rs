//! `skippable_when`, `fallback` and `cache_key`: the other places where a step names its values.

use aios_js::{Compiled, Form, Reading};
use serde_json::Value;

use super::Checker;
use super::scope::Scope;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::{Strategy, Task, Text};
use crate::plan::{Skip, Step};
use crate::syntax::Scalar;
use crate::types::{Fit, Schemas, Type};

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

impl Checker<'_> {
    pub(super) fn compile_behaviour(&mut self, step: &mut Step, schemas: &Schemas) {
        let task = &step.task;
        let scope = Scope::of_inputs(task, schemas);
        step.skips = task
            .performance
            .skippable_when
            .iter()
            .filter_map(|text| self.skip(text, &scope))
            .collect();
        step.fallback =
            task.error_handling.fallback.as_ref().and_then(|text| self.fallback(text, &scope));
        let keys = task
            .outputs
            .iter()
            .map(|output| &output.cache_key)
            .chain([&task.performance.cache_key]);
        keys.flatten().for_each(|key| self.check_cache_key(key, &scope));
    }

    fn skip(&mut self, text: &Text, scope: &Scope) -> Option<Skip> {
        let comparison = Comparison::parse(text, scope);
        let flag = comparison.as_ref().filter(|it| !scope.has(it.root()));
        let code =
            comparison.as_ref().map_or_else(|| text.value.clone(), Comparison::to_javascript);
        let mut condition = match scope
            .read(&code, Form::Value, &|name| flag.is_some_and(|it| it.root() == name))
        {
            Reading::Code(condition) if !condition.names.is_empty() || condition.reads_files => {
                condition
            }
            Reading::Broken(flaw) => {
                self.report_flaw(text, flaw, scope);
                return None;
            }
            _ => {
                let problem = Diagnostic::new(
                    Code::NotActedOn,
                    text.span,
                    "this condition is prose, and never skips",
                );
                self.report(
                    problem.help("write it as `name=true`, `name=null` or `name != \"value\"`"),
                );
                return None;
            }
        };
        condition.body = format!("return Boolean(await (async () => {{ {}\n}})())", condition.body);
        let inputs = scope.task.inputs.iter().map(|input| input.root());
        if let Some(meant) = flag.and_then(|flag| closest(flag.root(), inputs)) {
            let message = format!(
                "`{}` is no input of this step, so it is an optional run input",
                comparison.as_ref()?.root()
            );
            self.report(
                Diagnostic::new(Code::NotActedOn, text.span, message).did_you_mean(Some(meant)),
            );
        }
        let flag = flag.map(|flag| (flag.root().to_owned(), flag.implied_type()));
        Some(Skip { text: text.value.clone(), condition, flag })
    }

    fn fallback(&mut self, written: &Text, scope: &Scope) -> Option<Compiled> {
        let task = scope.task;
        let scalar = Scalar::new(written, written.span);
        // Quotes may only wrap the expression, as in YAML, or be a string's own.
        let unwrapped = scalar.text();
        let is_string = scalar.quoted().is_some()
            && gives_one_string(task, scope.schemas)
            && !matches!(scope.read(&unwrapped, Form::Value, &|_| false), Reading::Code(code) if !code.names.is_empty() || unwrapped.starts_with(['{', '"', '\'']));
        let is_template = written.starts_with('`') && written.contains("${");
        let problems = self.diagnostics.len();
        let code = self.compile(
            if is_string || is_template { written } else { &unwrapped },
            Form::Value,
            scope,
        );

        let is_used = matches!(task.error_handling.strategy, Strategy::Fallback | Strategy::Skip)
            || !task.performance.skippable_when.is_empty();
        let (message, help) = match code {
            None if self.diagnostics.len() == problems => (
                "this fallback is prose, and is never acted on",
                "write the outputs as a JavaScript expression, such as `{ name: \"value\" }`",
            ),
            Some(_) if !is_used => {
                ("this step's strategy never uses its fallback", "set `strategy: fallback`")
            }
            _ => return code,
        };
        self.report(Diagnostic::new(Code::NotActedOn, written.span, message).help(help));
        code
    }

    /// The real key covers every input already, so these names are only checked.
    fn check_cache_key(&mut self, key: &Text, scope: &Scope) {
        let scope = Scope { sees_outputs: true, ..*scope };
        for (at, _) in key.match_indices("${") {
            let name = key[at + 2..].split(['}', '.', '[']).next().unwrap_or_default();
            if !scope.has(name.trim()) {
                let span = self.sources.locate(key, at + 2..at + 2 + name.len());
                let message =
                    format!("`cache_key` uses `{name}`, which is no input or output of this step");
                let meant = closest(name, scope.task.inputs.iter().map(|input| input.root()));
                let problem = Diagnostic::new(Code::UnboundVariable, span, message);
                self.report(
                    problem
                        .help("to make the cache depend on it, make it an input")
                        .did_you_mean(meant),
                );
            }
        }
    }
}

fn gives_one_string(task: &Task, schemas: &Schemas) -> bool {
    matches!(task.outputs.as_slice(), [only] if !matches!(Type::String.fit(&only.ty, schemas), Fit::Never(_)))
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
        self.path.split('.').next().unwrap_or_default()
    }

    fn to_javascript(&self) -> String {
        let value = self.path.replace('.', "?.");
        match (self.operator, &self.literal) {
            ("===" | "!==", Value::Bool(_)) => {
                format!("Boolean({value}) {} {}", self.operator, self.literal)
            }
            (operator, literal) => format!("({value} ?? null) {operator} {literal}"),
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
