//! What the machine asks for, and what it is told.

use std::sync::Arc;
use std::time::Duration;

use aios_plugin_api::{Correction, Failure, Judgement, Outcome, Values};
use aios_spec::StepId;
use aios_spec::model::ExecutorKind;
use serde_json::Value;

use crate::people::{Question, Reply};
use crate::record::{CheckResult, Record};
use crate::stamp::Stamp;

#[derive(Debug)]
pub enum Event {
    Start,
    Done(Ticket, Answer),
    /// The question with this id has its reply, which `Job::Review` will give.
    Replied {
        step: StepId,
        question: String,
    },
    /// Only people could carry the run on, and nobody is there.
    Unattended,
    Interrupt,
}

#[derive(Debug)]
pub enum Command {
    /// It must be in the journal before any later `Execute` begins.
    Record(Record),
    /// Answer with `Event::Done` and this ticket. The values are the step's inputs.
    Perform(Ticket, Arc<Values>, Job),
    /// Nothing more will start, so waits can end now. Each is still answered.
    EndWaits,
    /// Bring every job in hand to an end. Each is still answered.
    Stop,
}

/// Names one job. An answer that comes late, or twice, no longer matches and is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub step: StepId,
    pub(super) serial: u32,
}

#[derive(Debug)]
pub enum Job {
    /// Skip conditions, the inputs' types and rules, and pre-conditions.
    Admit,
    /// With `refresh`, the answer is always a miss.
    LookUp {
        refresh: bool,
        model: Option<String>,
    },
    Execute {
        executor: ExecutorKind,
        attempt: u32,
        model: Option<String>,
        corrections: Vec<Correction>,
    },
    EvaluateFallback,
    /// The outputs' types, and post-conditions. `was_executed` allows a rollback.
    Verify {
        value: Value,
        was_executed: bool,
    },
    /// One call, in which the model judges prose.
    Judge {
        model: Option<String>,
        criteria: Vec<String>,
        outputs: Values,
    },
    /// Completes a question.
    Frame(Box<Question>),
    Review(Box<Question>),
    /// A judge has refused the outputs, for this reason. The answer is `Verified`.
    RollBack {
        outputs: Values,
        why: String,
    },
    /// Output files, and the cache entry if there is a stamp for one.
    Publish {
        outputs: Values,
        stamp: Option<Stamp>,
        verdicts: Vec<CheckResult>,
    },
    Accept {
        outputs: Values,
    },
    /// A loop's condition, on the values of one round.
    Until {
        inputs: Values,
        outputs: Values,
    },
    Wait(Duration),
}

#[derive(Debug)]
pub enum Answer {
    Admitted {
        checks: Vec<CheckResult>,
        admission: Admission,
    },
    /// With what the model had judged of them.
    Hit {
        outputs: Value,
        verdicts: Vec<CheckResult>,
    },
    Miss {
        stamp: Stamp,
        reason: String,
    },
    /// For `Execute` and `EvaluateFallback`. `files` are the `file` values as a failure left them.
    Produced {
        outcome: Outcome,
        files: Stamp,
    },
    Verified {
        checks: Vec<CheckResult>,
        outputs: Result<Values, String>,
        files: Stamp,
    },
    Judged(Result<Vec<Judgement>, Failure>),
    Framed(Box<Question>),
    Reviewed(Standing),
    Published(Result<(), String>),
    Accepted(Vec<CheckResult>),
    Weighed(Result<bool, String>),
    Woke,
}

#[derive(Debug)]
pub enum Admission {
    Granted,
    /// With the condition that held.
    Skipped(String),
    Refused(String),
}

/// How a question stands that was framed some time ago.
#[derive(Debug)]
pub enum Standing {
    Unchanged(Option<Reply>),
    /// `is_only_products` if all that changed are files among the step's outputs.
    Changed {
        what: String,
        is_only_products: bool,
    },
}

/// How far a step had come when the run was last seen.
#[derive(Clone, Debug, Default)]
pub enum Past {
    #[default]
    Nothing,
    /// It is asked for anew, so the cache must not answer for it.
    Discarded,
    /// It was interrupted after this many failed tries.
    Tried(u32),
    Asked(Box<Question>),
    Finished {
        was_skipped: bool,
        outputs: Values,
        is_accepted: bool,
        /// A person has said no to its acceptance criteria, so only a person can say yes.
        was_refused: bool,
        /// About its acceptance criteria.
        question: Option<Box<Question>>,
    },
}

impl Job {
    /// For traces, which must not show values.
    pub fn name(&self) -> &'static str {
        match self {
            Job::Admit => "admit",
            Job::LookUp { .. } => "look up",
            Job::Execute { .. } => "execute",
            Job::EvaluateFallback => "evaluate the fallback",
            Job::Verify { .. } => "verify",
            Job::Judge { .. } => "judge",
            Job::Frame(_) => "frame a question",
            Job::Review(_) => "review a question",
            Job::RollBack { .. } => "roll back",
            Job::Publish { .. } => "publish",
            Job::Accept { .. } => "accept",
            Job::Until { .. } => "weigh a condition",
            Job::Wait(_) => "wait",
        }
    }
}
