//! What happens in a run. These types are the journal's format: change them only by adding fields
//! with defaults, or raise the journal's version and migrate.

use std::path::PathBuf;
use std::sync::Arc;

use aios_plugin_api::Values;
use aios_spec::StepId;
use aios_spec::model::{ExecutorKind, Phase};
use aios_spec::plan::Estimate;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::stamp::Stamp;

/// A `StepId` is a position in the latest `Opened`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// The run began, or was resumed.
    Opened(Box<Opening>),
    /// `resume --from` named some steps, and so discarded the results of these.
    Reset {
        steps: Vec<StepId>,
        named: Vec<StepId>,
    },
    Started {
        step: StepId,
        attempt: u32,
        /// Why the cache did not serve, for a step that it could have.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cache_miss: Option<String>,
    },
    TryFailed {
        step: StepId,
        error: String,
        cost_usd: Option<f64>,
        retry_in_ms: Option<u64>,
    },
    Settled(Settlement),
    Accepted {
        step: StepId,
        checks: Vec<CheckResult>,
    },
    Ended {
        status: RunStatus,
        duration_ms: u64,
        error: Option<String>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Opening {
    pub run_id: String,
    pub at: Timestamp,
    /// Relative to the project root.
    pub workflow: PathBuf,
    /// Only those that were given: `[config]` and defaults are read anew on a resume.
    pub inputs: Values,
    pub options: Options,
    pub estimate: Estimate,
    pub state_file: String,
    pub steps: Vec<StepInfo>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// How many steps may work at once. By default, as many as there are processors.
    pub jobs: Option<usize>,
    /// Runs cacheable steps again, and replaces their entries.
    pub no_cache: bool,
    /// Lets blocking checks that need a judge go by as unchecked.
    pub allow_unchecked: bool,
    /// Where `File (NAME)` outputs go. By default, in the run's own folder.
    pub out: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepInfo {
    pub id: String,
    pub task: String,
    pub executor: ExecutorKind,
    /// Its place in an order where every step follows those that it needs.
    pub rank: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_ms: Option<u64>,
    pub max_attempts: u32,
    pub stamp: Stamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settlement {
    pub step: StepId,
    pub status: StepStatus,
    pub duration_ms: u64,
    /// Of the last try, unless a `TryFailed` has counted it.
    pub cost_usd: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Why it was skipped, blocked or cancelled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<CheckResult>,
    /// An output that a skip left absent is not among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Produced>,
    /// Its `file` inputs and outputs, as it left them.
    #[serde(default, skip_serializing_if = "Stamp::is_empty")]
    pub files: Stamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Produced {
    pub name: String,
    pub persisted: bool,
    pub is_result: bool,
    /// Stored apart, so that it can be dropped. `None` once it is no longer kept.
    #[serde(skip)]
    pub value: Option<Arc<Value>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    #[default]
    Running,
    /// It has not ended, and no process is running it.
    Interrupted,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Succeeded,
    Cached,
    Fallback,
    Skipped,
    Failed,
    Blocked,
    Cancelled,
    Running,
    Interrupted,
    #[default]
    Pending,
}

impl RunStatus {
    pub fn has_ended(self) -> bool {
        !matches!(self, RunStatus::Running | RunStatus::Interrupted)
    }
}

impl StepStatus {
    /// Its dependents may start, and a resume does not repeat it.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Succeeded | Self::Cached | Self::Fallback | Self::Skipped)
    }
}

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
}

impl CheckResult {
    pub fn blocks(&self) -> bool {
        self.blocking && self.result == CheckOutcome::Failed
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
        self.message.iter().try_for_each(|message| write!(formatter, ": {message}"))
    }
}

macro_rules! display_as_in_json {
    ($($status:ty),*) => {$(
        impl std::fmt::Display for $status {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.serialize(formatter)
            }
        }
    )*};
}

display_as_in_json!(RunStatus, StepStatus, CheckOutcome);

impl Record {
    /// Every text in it that a script or a check could have had a hand in.
    pub(crate) fn messages(&mut self) -> Vec<&mut String> {
        fn of_checks(checks: &mut [CheckResult]) -> impl Iterator<Item = &mut String> {
            checks.iter_mut().filter_map(|check| check.message.as_mut())
        }
        match self {
            Record::Opened(_) | Record::Reset { .. } | Record::Started { .. } => Vec::new(),
            Record::TryFailed { error, .. } => vec![error],
            Record::Settled(Settlement { error, checks, .. }) => {
                of_checks(checks).chain(error).collect()
            }
            Record::Accepted { checks, .. } => of_checks(checks).collect(),
            Record::Ended { error, .. } => error.iter_mut().collect(),
        }
    }
}
