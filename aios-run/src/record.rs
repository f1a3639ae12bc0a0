//! What happens in a run. These types are the journal's format: change them only by adding fields
//! with defaults, or raise the journal's version and migrate.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use aios_plugin_api::{Charge, Values};
use aios_spec::plan::Estimate;
use aios_spec::{Step, StepId};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

pub use crate::check_result::{CheckOutcome, CheckResult, Judge};
use crate::machine::Machine;
use crate::people::{Question, Signature};
use crate::stamp::Stamp;
pub use crate::step_info::{Contains, StepInfo, Wire};

/// A `StepId` is a position among the steps of the latest `Opened`, and of each `Entered` since.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// The run began, or was resumed.
    Opened(Box<Opening>),
    /// `resume --from` named some steps, and so discarded the results of these.
    Reset {
        steps: Vec<StepId>,
        named: Vec<StepId>,
        /// The ids of the steps inside others whose results are discarded too.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        inside: Vec<String>,
    },
    /// A container began an item, a round or its workflow, whose steps have the ids from `first` on.
    Entered {
        step: StepId,
        first: StepId,
        /// A hash of what they are given.
        given: String,
        steps: Vec<StepInfo>,
    },
    Started {
        step: StepId,
        attempt: u32,
        /// Since the sitting began.
        #[serde(default)]
        at_ms: Option<u64>,
        /// Why the cache did not serve, for a step that it could have.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cache_miss: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<String>,
    },
    Charged {
        step: StepId,
        charge: Charge,
    },
    Asked {
        step: StepId,
        question: Box<Question>,
    },
    /// A model's outputs are kept while it judges them, so that no resume pays for them again.
    Held {
        step: StepId,
        question: Box<Question>,
    },
    /// What its question was about has changed.
    Withdrawn {
        step: StepId,
    },
    /// The question of an earlier sitting stands.
    StillWaiting {
        step: StepId,
    },
    Answered {
        step: StepId,
        signature: Signature,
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
    /// A run on Temporal has nothing to do but wait for people. Its sitting goes on.
    Paused {
        duration_ms: u64,
        held_up: Vec<HeldUp>,
    },
    /// It takes back the `Paused` before it.
    Continued,
    Ended {
        status: RunStatus,
        duration_ms: u64,
        error: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldUp {
    pub step: StepId,
    pub status: StepStatus,
    pub reason: Option<String>,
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
    /// Overrides every other choice of model. Commas part it from those to fall back on.
    pub model: Option<String>,
    /// For all the sittings of the run together.
    pub budget_usd: Option<f64>,
    pub record: Option<PathBuf>,
    pub replay: Option<PathBuf>,
    /// The steps that the workflow was narrowed to, with all that they need.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    /// Anything that differs from `aios.lock` is refused.
    #[serde(default)]
    pub locked: bool,
    /// The address of the Temporal server that runs it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub temporal: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settlement {
    pub step: StepId,
    pub status: StepStatus,
    pub duration_ms: u64,
    /// Since the sitting began.
    #[serde(default)]
    pub at_ms: Option<u64>,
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

/// How far a step has come through its choices. A question holds it, for a resume to go on from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Course {
    pub supplier: Supplier,
    /// A position among the step's models.
    pub model: usize,
    pub tries: u32,
    /// Those of the tries that earlier models and executors had.
    pub tries_of_others: u32,
    pub error: Option<String>,
    pub reason: Option<String>,
}

/// Where a step's outputs come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Supplier {
    #[default]
    Executor,
    SecondExecutor,
    Cache,
    Recording,
    FallbackAfterFailure,
    FallbackAfterSkip,
}

impl Supplier {
    pub fn executes(self) -> bool {
        matches!(self, Supplier::Executor | Supplier::SecondExecutor)
    }
}

impl Course {
    /// The step's status if its outputs pass.
    pub fn status(&self) -> StepStatus {
        match self.supplier {
            Supplier::Executor if self.model == 0 => StepStatus::Succeeded,
            Supplier::Executor | Supplier::SecondExecutor | Supplier::FallbackAfterFailure => {
                StepStatus::Fallback
            }
            Supplier::Cache => StepStatus::Cached,
            Supplier::Recording => StepStatus::Replayed,
            Supplier::FallbackAfterSkip => StepStatus::Skipped,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Produced {
    pub name: String,
    pub persisted: bool,
    pub is_result: bool,
    /// A journal stores it apart, so that it can be dropped. `None` once it is no longer kept.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "even_null")]
    pub value: Option<Arc<Value>>,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Arc<Value>>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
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
    /// Nothing more can be done until a person answers.
    Waiting,
    Cancelled,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Succeeded,
    Cached,
    Replayed,
    Fallback,
    Skipped,
    Failed,
    Waiting,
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
        self <= StepStatus::Skipped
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
    /// The step whose question is open from here on.
    pub fn asker(&self) -> Option<StepId> {
        if let Record::Asked { step, .. } | Record::StillWaiting { step } = self {
            Some(*step)
        } else {
            None
        }
    }

    /// The machine reads no files, so it leaves the stamps of the steps that it enters empty.
    pub(crate) fn add_stamps(&mut self, machine: &Machine, stamp: impl Fn(&Step) -> Stamp) {
        if let Record::Entered { first, steps, .. } = self {
            let steps = steps.iter_mut().zip(&machine.site(*first).plan.steps);
            steps
                .filter(|(_, step)| step.nest.is_none())
                .for_each(|(info, step)| info.stamp = stamp(step));
        }
    }
    pub(crate) fn without_values(&self) -> Cow<'_, Record> {
        let mut record = Cow::Borrowed(self);
        if let Record::Settled(_) | Record::Asked { .. } | Record::Held { .. } = self {
            match record.to_mut() {
                Record::Settled(it) => it.outputs.iter_mut().for_each(|it| it.value = None),
                Record::Asked { question, .. } | Record::Held { question, .. } => {
                    (question.inputs, question.outputs) = Default::default()
                }
                _ => {}
            }
        }
        record
    }
    /// Every text in it that a script, a check or a model could have had a hand in.
    pub(crate) fn messages(&mut self) -> Vec<&mut String> {
        match self {
            Record::Opened(_)
            | Record::Reset { .. }
            | Record::Entered { .. }
            | Record::Started { .. }
            | Record::Charged { .. }
            | Record::Withdrawn { .. }
            | Record::StillWaiting { .. }
            | Record::Answered { .. }
            | Record::Paused { .. }
            | Record::Continued => Vec::new(),
            Record::Asked { question, .. } | Record::Held { question, .. } => {
                let Question { checks, note, course, .. } = &mut **question;
                CheckResult::messages(checks).chain(note).chain(&mut course.error).collect()
            }
            Record::TryFailed { error, .. } => vec![error],
            Record::Settled(Settlement { error, checks, .. }) => {
                CheckResult::messages(checks).chain(error).collect()
            }
            Record::Accepted { checks, .. } => CheckResult::messages(checks).collect(),
            Record::Ended { error, .. } => error.iter_mut().collect(),
        }
    }
}
