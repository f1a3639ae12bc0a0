//! A question and its reply. Both are stored: change them only by adding fields with defaults.

use aios_plugin_api::Values;
use aios_spec::model::Phase;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::naming::quoted;
use crate::record::{CheckResult, Course};
use crate::stamp::Stamp;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// Names its reply.
    pub id: String,
    /// Whose checks are to be judged. With none, the step's outputs are wanted.
    pub phase: Option<Phase>,
    pub criteria: Vec<String>,
    pub blanks: Vec<Blank>,
    pub asked_at: Timestamp,
    pub deadline: Option<Timestamp>,
    /// Why it has come to a person, or come back.
    pub note: Option<String>,
    /// All that it is about.
    pub(crate) content: Stamp,
    /// The model has yet to give its verdicts, and is asked first on a resume.
    pub(crate) is_for_the_model: bool,
    /// How far the step had come, so that nothing is done or paid for twice.
    pub(crate) checks: Vec<CheckResult>,
    pub(crate) course: Course,
    /// A journal stores them apart, like all values, so that they can be dropped.
    #[serde(default, skip_serializing_if = "Values::is_empty")]
    pub inputs: Values,
    #[serde(default, skip_serializing_if = "Values::is_empty")]
    pub outputs: Values,
}

/// One value that an answer gives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blank {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub required: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Answer {
        signature: Signature,
        values: Value,
    },
    /// The deadline passed.
    Silence,
    /// Somebody came to answer, and found that its files had changed.
    Stale,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub by: String,
    pub at: Timestamp,
}

impl Question {
    /// The command that answers it, with a type standing for each value.
    pub fn command(&self, run_id: &str, step_id: &str) -> String {
        let option = |blank: &Blank| {
            let is_word = blank.ty.chars().all(char::is_alphabetic);
            let kind = match &blank.ty {
                ty if ty == "boolean" => "YES_OR_NO".to_owned(),
                ty if is_word && ty != "any" => ty.to_uppercase(),
                _ => "VALUE".to_owned(),
            };
            format!(" -i {}={kind}", quoted(&blank.name))
        };
        let options: String = self.blanks.iter().filter(|it| it.required).map(option).collect();
        format!("aios answer {run_id} {}{options} --question {}", quoted(step_id), self.id)
    }

    pub fn is_overdue(&self) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= Timestamp::now())
    }
}
