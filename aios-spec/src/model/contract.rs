//! A contract: what must be read first, which files will change and how, and what then checks them.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use heck::ToSnakeCase;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::diagnostic::closest;
use crate::source::Span;
use crate::syntax::fold;

const MOST_FILES: usize = 3;

#[derive(Clone, Debug)]
pub struct StepContract {
    pub contract: Contract,
    /// A try that fails has the contract's files put back.
    pub rolls_back: bool,
    pub span: Span,
}

/// It is stored: change it only by adding fields with defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contract {
    pub layer: Option<String>,
    pub required_reads: Vec<String>,
    pub files: Vec<ExpectedFile>,
    /// Shell scripts, each of which must exit 0.
    pub verification: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExpectedFile {
    pub path: String,
    pub op: Op,
    pub symbols_required: Vec<String>,
    pub symbols_forbidden: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Op {
    Create,
    Modify,
    Delete,
}

/// A member of an object, whether its key is in snake case or camel case.
pub fn member<'v>(object: &'v Map<String, Value>, key: &str) -> Option<&'v Value> {
    let key = fold(key);
    object
        .iter()
        .find_map(|(written, value)| (fold(written) == key && !value.is_null()).then_some(value))
}

impl Contract {
    /// Other keys are passed over, but for near misses, which would drop a clause.
    pub fn read(object: &Map<String, Value>, problems: &mut Vec<String>) -> Contract {
        report_slips(object, &["required_reads", "files_expected"], problems);
        let files = member(object, "files_expected")
            .map(|files| files.as_array().map_or(std::slice::from_ref(files), Vec::as_slice));
        let files = files.unwrap_or_default();
        if files.len() > MOST_FILES {
            problems.push(format!("it names {} files, and at most {MOST_FILES} are allowed; split it into several tasks", files.len()));
        }
        let contract = Contract {
            layer: member(object, "layer")
                .and_then(Value::as_str)
                .map(|layer| layer.trim().to_lowercase()),
            required_reads: texts(object, "required_reads", problems),
            files: files.iter().filter_map(|file| ExpectedFile::read(file, problems)).collect(),
            verification: Vec::new(),
        };
        let paths =
            contract.required_reads.iter().chain(contract.files.iter().map(|file| &file.path));
        problems.extend(paths.filter(|path| climbs_out(path)).map(|path| outside(path)));
        contract
    }
}

impl ExpectedFile {
    fn read(written: &Value, problems: &mut Vec<String>) -> Option<ExpectedFile> {
        let word = |key| {
            member(written.as_object()?, key)?.as_str().map(str::trim).filter(|it| !it.is_empty())
        };
        let op = word("op").and_then(|op| serde_json::from_value(op.to_lowercase().into()).ok());
        let (Some(object), Some(path), Some(op)) = (written.as_object(), word("path"), op) else {
            problems.push(format!("{written} in `files_expected` needs a `path`, and an `op` that is create, modify or delete"));
            return None;
        };
        report_slips(object, &["symbolsRequired", "symbolsForbidden"], problems);
        let [symbols_required, symbols_forbidden] =
            ["symbolsRequired", "symbolsForbidden"].map(|key| texts(object, key, problems));
        if path.contains('*') {
            problems.push(format!("{path} is a pattern; name each file"));
        }
        if op == Op::Delete && !symbols_required.is_empty() {
            problems.push(format!("{path} is to be deleted, so it cannot have `symbolsRequired`"));
        }
        Some(ExpectedFile {
            path: path.replace('\\', "/"),
            op,
            symbols_required,
            symbols_forbidden,
        })
    }
}

/// A list of strings, which needs no brackets if it has one item.
pub fn texts(object: &Map<String, Value>, key: &str, problems: &mut Vec<String>) -> Vec<String> {
    let items = member(object, key)
        .map_or(&[][..], |it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    let text = |item: &Value| match item {
        Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        other => {
            problems
                .push(format!("`{key}` should list strings that are not empty, but has {other}"));
            None
        }
    };
    items.iter().filter_map(text).collect()
}

pub fn outside(path: &str) -> String {
    format!("{path} is outside the project; give a path from the project root that stays inside it")
}

fn report_slips(object: &Map<String, Value>, keys: &[&str], problems: &mut Vec<String>) {
    for written in object.keys() {
        let words =
            |key: &str| BTreeSet::from_iter(key.to_snake_case().split('_').map(String::from));
        let is_near = |key: &&&str| {
            words(key) == words(written) || closest(&fold(written), [fold(key).as_str()]).is_some()
        };
        let is_known = keys.iter().any(|key| fold(key) == fold(written));
        problems.extend(
            keys.iter()
                .find(is_near)
                .filter(|_| !is_known)
                .map(|meant| format!("unknown key `{written}`; did you mean `{meant}`?")),
        );
    }
}

fn climbs_out(path: &str) -> bool {
    let step = |depth: usize, part| match part {
        Component::ParentDir => depth.checked_sub(1),
        Component::Normal(_) => Some(depth + 1),
        _ => Some(depth),
    };
    Path::new(path).components().try_fold(0, step).is_none()
}

impl std::fmt::Display for Op {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
