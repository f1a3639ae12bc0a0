//! How a check came out. It is stored, and changes only as records may.

use aios_spec::model::Phase;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub phase: Phase,
    pub description: String,
    pub result: CheckOutcome,
    /// Nobody, if it is unchecked.
    pub by: Option<Judge>,
    pub blocking: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckOutcome {
    Passed,
    Failed,
    Unchecked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Judge {
    Code,
    Model,
    Person,
}

impl CheckResult {
    pub fn blocks(&self) -> bool {
        self.blocking && self.result == CheckOutcome::Failed
    }

    /// For acceptance criteria that could not be run.
    pub(crate) fn undone(why: String) -> CheckResult {
        let description = "its criteria can be checked".into();
        CheckResult {
            phase: Phase::Acceptance,
            description,
            result: CheckOutcome::Failed,
            by: Some(Judge::Code),
            blocking: true,
            message: Some(why),
        }
    }

    pub(crate) fn messages(checks: &mut [CheckResult]) -> impl Iterator<Item = &mut String> {
        checks.iter_mut().filter_map(|check| check.message.as_mut())
    }

    /// One line for each failure that blocks, if there is any.
    pub(crate) fn objections(checks: &[CheckResult]) -> Option<String> {
        let lines: Vec<_> =
            checks.iter().filter(|check| check.blocks()).map(ToString::to_string).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}

impl std::fmt::Display for CheckResult {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} \"{}\" {}", self.phase, self.description, self.result)?;
        formatter.write_str(match self.by {
            Some(Judge::Model) => ", as judged by the model",
            Some(Judge::Person) => ", as judged by a person",
            Some(Judge::Code) | None => "",
        })?;
        self.message.iter().try_for_each(|message| write!(formatter, ": {message}"))
    }
}
