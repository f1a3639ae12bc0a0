//! A YAML file of heuristics or axioms.

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::Text;
use crate::source::Span;
use crate::syntax::fold;

const KINDS: [&str; 2] = ["heuristics", "axioms"];

/// A slip in one of these would turn a rule off, or down.
const BINDING_KEYS: [&str; 2] = ["check", "severity"];

const QUOTE_IT: &str =
    "put a `check` that starts with `!` or `[`, or has `: `, in quotes or below `check: |`";

#[derive(Clone)]
pub(crate) struct WrittenRule {
    pub name: String,
    pub severity: Option<String>,
    pub description: String,
    pub check: Option<Text>,
}

pub(crate) struct RuleFile {
    pub rules: Vec<WrittenRule>,
    pub has_the_other_kind: bool,
}

/// `kind` is the key that the rules may stand under.
pub(crate) fn read_rules(text: &str, file: Span, kind: &str) -> Result<RuleFile, Diagnostic> {
    // YAML keeps no places, so words are looked for again.
    let place_of = |words: &str| {
        let first = words.lines().next().unwrap_or_default();
        let last = words.trim_end().lines().last().unwrap_or_default();
        let start = text.find(first).unwrap_or(0);
        file.part(start..text[start..].find(last).map_or(start, |at| start + at + last.len()))
    };
    let refuse =
        |words: &str, message: String| Diagnostic::new(Code::BadRules, place_of(words), message);
    let whole = crate::data::strict_yaml(text).map_err(|(offset, why)| {
        Diagnostic::new(
            Code::BadRules,
            file.part(offset..offset + 1),
            format!("this is not valid YAML: {why}"),
        )
        .help(QUOTE_IT)
    })?;
    let under = |kind| get(whole.as_object()?, kind);
    let entries: Vec<_> = match under(kind).unwrap_or(&whole) {
        _ if under(kind).is_none() && KINDS.into_iter().any(|other| under(other).is_some()) => {
            Vec::new()
        }
        Value::Array(rules) => rules.iter().map(|rule| (None, rule)).collect(),
        Value::Object(rules) => rules.iter().map(|(id, rule)| (Some(id.as_str()), rule)).collect(),
        _ => Vec::new(),
    };
    if entries.is_empty() {
        let help = "write a list of rules, each with a `name`, a `description` and, if code can decide it, a `check`";
        return Err(refuse("", format!("this file has no {kind}")).help(help));
    }

    let mut beside = whole.as_object().filter(|_| under(kind).is_some()).into_iter().flatten();
    let has_a_check = |rule: &Value| rule.as_object().is_some_and(|it| get(it, "check").is_some());
    if let Some((id, _)) = beside.find(|(_, value)| has_a_check(value)) {
        let stray =
            refuse(id, format!("the rule `{id}` stands beside the {kind}, where it is not read"));
        return Err(stray.help(format!("indent it under `{kind}:`")));
    }

    let mut names = HashSet::new();
    let read = |(at, (id, rule)): (usize, (Option<&str>, &Value))| {
        let only_words = || Map::from_iter([("description".to_owned(), rule.clone())]);
        let fields = rule.as_object().cloned().unwrap_or_else(only_words);
        let words = |key| get(&fields, key).and_then(scalar);
        let name = words("name")
            .or(id.map(String::from))
            .or(words("id"))
            .unwrap_or_else(|| format!("{kind} {}", at + 1));
        let slips = fields
            .keys()
            .filter_map(|key| Some((key, closest(&fold(key), BINDING_KEYS)?.to_owned())));
        if let Some((key, meant)) = slips.into_iter().find(|(key, meant)| fold(key) != *meant) {
            return Err(refuse(key, format!("unknown key `{key}`")).did_you_mean(Some(meant)));
        }
        let check = words("check").map(|check| Text { span: place_of(&check), value: check });
        let description = words("description").or(words("name").filter(|_| check.is_none()));
        if check.is_none() && get(&fields, "check").is_some() {
            return Err(refuse(&name, format!("the `check` of `{name}` is no text")).help(QUOTE_IT));
        }
        if description.is_none() && check.is_none() {
            let help = format!("if it is no rule, put the rules under `{kind}:`");
            return Err(refuse(
                &name,
                format!("the rule `{name}` has no `description` or `check`"),
            )
            .help(help));
        }
        if !names.insert((id.map(String::from).or(words("id")), name.clone())) {
            return Err(refuse(&name, format!("two rules are called `{name}`")));
        }
        Ok(WrittenRule {
            name,
            severity: words("severity"),
            description: description.unwrap_or_default(),
            check,
        })
    };
    let is_filled =
        |rules: &Value| !rules.is_null() && rules.as_array().is_none_or(|it| !it.is_empty());
    Ok(RuleFile {
        rules: entries.into_iter().enumerate().map(read).collect::<Result<_, _>>()?,
        has_the_other_kind: KINDS
            .into_iter()
            .any(|other| other != kind && under(other).is_some_and(is_filled)),
    })
}

/// In any letter case.
fn get<'v>(fields: &'v Map<String, Value>, key: &str) -> Option<&'v Value> {
    fields.iter().find_map(|(written, value)| (fold(written) == key).then_some(value))
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}
