//! One task of a list, in whichever spelling its author uses.

use aios_spec::model::{Contract, member, texts};
use aios_spec::{Config, fold};
use heck::ToLowerCamelCase;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::description;
use crate::project::Project;
use crate::terms::Terms;

const DEPENDENCY_KEYS: [&str; 3] = ["depends_on", "blocked_by", "dependencies"];

#[derive(Clone, Debug)]
pub struct Row {
    pub id: String,
    pub fields: Map<String, Value>,
    /// What a keyed list has it under.
    pub(crate) key: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    InProgress,
    Completed,
    Failed,
    /// A companion has sent it back.
    NeedsRevision,
}

impl Row {
    pub fn new(key: Option<String>, fields: Map<String, Value>) -> Row {
        let own = ["task_id", "id"]
            .into_iter()
            .find_map(|key| texts(&fields, key, &mut Vec::new()).pop());
        Row { id: own.or(key.clone()).unwrap_or_default().trim().to_owned(), fields, key }
    }

    pub(crate) fn is_one(fields: &Map<String, Value>) -> bool {
        let has_text = |key| member(fields, key).is_some_and(Value::is_string);
        has_text("task_id")
            || has_text("subject")
            || has_text("layer")
            || member(fields, "files_expected").is_some_and(Value::is_array)
    }

    pub fn text(&self, key: &str) -> &str {
        member(&self.fields, key).and_then(Value::as_str).unwrap_or_default()
    }

    /// A word that we do not know means that it has not begun.
    pub fn status(&self) -> Status {
        match fold(self.text("status")).as_str() {
            "inprogress" => Status::InProgress,
            "completed" | "complete" | "done" => Status::Completed,
            "failed" => Status::Failed,
            "needsrevision" => Status::NeedsRevision,
            _ => Status::Pending,
        }
    }

    pub fn dependencies(&self) -> Vec<String> {
        let mut all: Vec<_> = DEPENDENCY_KEYS
            .iter()
            .flat_map(|key| texts(&self.fields, key, &mut Vec::new()))
            .collect();
        all.sort();
        all.dedup();
        all
    }

    /// The task that it follows up, if it is a companion.
    pub fn parent(&self) -> Option<&str> {
        Some(self.text("companion_of")).filter(|parent| !parent.is_empty())
    }

    pub fn notes(&self) -> Vec<String> {
        texts(&self.fields, "notes", &mut Vec::new())
    }

    /// A key that is there keeps its spelling, and a new one follows the row's.
    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        let written = self.fields.keys().find(|written| fold(written) == fold(key)).cloned();
        self.fields.insert(written.unwrap_or_else(|| self.spell(key)), value.into());
    }

    /// A new row, with its keys spelt as this one's are.
    pub(crate) fn sibling(&self, fields: impl IntoIterator<Item = (&'static str, Value)>) -> Row {
        Row::new(None, fields.into_iter().map(|(key, value)| (self.spell(key), value)).collect())
    }

    fn spell(&self, key: &str) -> String {
        let is_camel_case = ["taskId", "filesExpected", "requiredReads", "dependsOn"]
            .iter()
            .any(|it| self.fields.contains_key(*it));
        if is_camel_case { key.to_lower_camel_case() } else { key.to_owned() }
    }

    pub(crate) fn set_status(&mut self, status: Status) {
        self.set("status", status.to_string());
        if status == Status::Completed {
            self.set("completed_at", Timestamp::now().to_string());
        }
    }

    pub(crate) fn add_note(&mut self, note: &str) {
        let notes = match member(&self.fields, "notes").cloned() {
            Some(Value::String(notes)) => format!("{notes}\n{note}").trim_start().into(),
            Some(Value::Array(notes)) => notes.into_iter().chain([note.into()]).collect(),
            other => Value::from_iter(other.into_iter().chain([note.into()])),
        };
        self.set("notes", notes);
    }

    /// As far as it can be read, with no commands.
    pub fn contract(&self) -> Contract {
        Contract::read(&self.fields, &mut Vec::new())
    }

    /// Applies the rules of creation.
    pub(crate) fn terms(&self, project: &Project, config: &Config) -> Result<Terms, Vec<String>> {
        let mut problems = Vec::new();
        if self.id.is_empty() || self.id.contains(char::is_control) {
            problems.push("it needs a `task_id`".into());
        }
        let description = self.text("description");
        problems.extend(description::problems(description));
        let mut contract = Contract::read(&self.fields, &mut problems);
        contract.verification = description::commands(description);
        if member(&self.fields, "verification").is_some_and(Value::is_array) {
            contract.verification.extend(texts(&self.fields, "verification", &mut problems));
        }
        if contract.layer.is_none() {
            problems.push(
                "it needs a `layer`, such as service or test, which decides how it is checked"
                    .into(),
            );
        }
        match Terms::new(contract, self.parent().is_none(), project, config) {
            Ok(terms) if problems.is_empty() => return Ok(terms),
            other => problems.extend(
                other
                    .err()
                    .into_iter()
                    .flatten()
                    .filter(|it| !problems.contains(it))
                    .collect::<Vec<_>>(),
            ),
        }
        Err(problems)
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
