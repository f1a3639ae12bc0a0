//! What the machine asks for, and what it is told.

use std::sync::Arc;
use std::time::Duration;

use aios_plugin_api::{Correction, Failure, Judgement, Outcome, Values};
use aios_spec::StepId;
use aios_spec::model::ExecutorKind;
use serde::{Deserialize, Serialize};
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

#[derive(Clone, Debug)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    pub step: StepId,
    pub(super) serial: u32,
}

impl Ticket {
    /// No other job of the sitting has it.
    pub fn number(self) -> String {
        format!("{}.{}", self.step.0, self.serial)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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

#[derive(Clone, Debug, Serialize, Deserialize)]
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
    /// For any job: it could not be done where it was sent, for this reason.
    Undone(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Admission {
    Granted,
    /// With the condition that held.
    Skipped(String),
    Refused(String),
}

/// How a question stands that was framed some time ago.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Standing {
    Unchanged(Option<Reply>),
    /// `is_only_products` if all that changed are files among the step's outputs.
    Changed {
        what: String,
        is_only_products: bool,
    },
}

/// How far a step had come when the run was last seen.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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

impl Answer {
    /// The `file` values, as the job left them.
    pub fn files(&self) -> Option<&Stamp> {
        if let Answer::Produced { files, .. } | Answer::Verified { files, .. } = self {
            Some(files)
        } else {
            None
        }
    }

    /// Every text in it that a script, a check or a model could have had a hand in.
    pub(crate) fn messages(&mut self) -> Vec<&mut String> {
        match self {
            Answer::Admitted { checks, admission } => {
                let refusal =
                    if let Admission::Refused(why) = admission { Some(why) } else { None };
                CheckResult::messages(checks).chain(refusal).collect()
            }
            Answer::Verified { checks, outputs, .. } => {
                CheckResult::messages(checks).chain(outputs.as_mut().err()).collect()
            }
            Answer::Accepted(checks) | Answer::Hit { verdicts: checks, .. } => {
                CheckResult::messages(checks).collect()
            }
            Answer::Judged(Ok(judgements)) => {
                judgements.iter_mut().filter_map(|it| it.reason.as_mut()).collect()
            }
            Answer::Produced { outcome: Outcome { result: Err(failure), .. }, .. }
            | Answer::Judged(Err(failure)) => vec![&mut failure.message],
            Answer::Published(Err(why)) | Answer::Weighed(Err(why)) | Answer::Undone(why) => {
                vec![why]
            }
            _ => Vec::new(),
        }
    }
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
