//! What the machine knows of one step.

use std::sync::Arc;
use std::time::Duration;

use aios_plugin_api::{Correction, Values};
use aios_spec::{Step, StepId};
use serde::{Deserialize, Serialize};

use super::Past;
use super::judging::Hearing;
use super::nests::Inside;
use super::seats::Seat;
use crate::people::Question;
use crate::record::{CheckResult, Course, StepStatus};
use crate::stamp::Stamp;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum State {
    #[default]
    Pending,
    /// It is queued for a seat.
    Ready,
    Working,
    Settled(StepStatus),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    pub state: State,
    /// A position among the machine's frames.
    pub frame: usize,
    pub inside: Option<Box<Inside>>,
    /// Matches only the ticket of the job in hand.
    pub serial: u32,
    pub seat: Option<Seat>,
    pub unmet_needs: usize,
    pub readers_left: usize,
    pub began_at: Option<Duration>,
    pub inputs: Arc<Values>,
    pub outputs: Values,
    pub checks: Vec<CheckResult>,
    pub files: Stamp,
    /// Of the try in hand.
    pub cost_usd: Option<f64>,
    pub course: Course,
    /// For a skipped step, the first skip in the chain that led to it.
    pub skip_began_at: Option<StepId>,
    pub is_accepted: bool,
    pub was_refused: bool,
    pub must_be_fresh: bool,
    pub cache_stamp: Option<Stamp>,
    /// Why the cache did not serve, until the first try has said so.
    pub cache_miss: Option<String>,
    /// What the model judged when it gave the cached outputs.
    pub cached_verdicts: Vec<CheckResult>,
    /// The model's answer that is being verified.
    pub answer: Option<String>,
    pub corrections: Vec<Correction>,
    pub hearing: Option<Hearing>,
    /// The question that is open, or that was when the run was last seen.
    pub question: Option<Box<Question>>,
    /// For its next question.
    pub note: Option<String>,
}

impl Progress {
    pub fn forget_values(&mut self) {
        (self.inputs, self.outputs, self.corrections, self.answer) = Default::default();
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.state, State::Settled(status) if status.is_finished())
    }

    pub fn new(step: &Step, past: Past) -> Progress {
        let new = Progress {
            unmet_needs: step.needs.len(),
            readers_left: step.dependents.len(),
            cost_usd: Some(0.0),
            ..Progress::default()
        };
        match past {
            Past::Nothing => new,
            Past::Discarded => Progress { must_be_fresh: true, ..new },
            Past::Tried(tries) => Progress {
                course: Course { tries, ..Course::default() },
                must_be_fresh: true,
                ..new
            },
            Past::Asked(question) => {
                Progress { question: Some(question), must_be_fresh: true, ..new }
            }
            Past::Finished { was_skipped, outputs, is_accepted, was_refused, question } => {
                let status = if was_skipped { StepStatus::Skipped } else { StepStatus::Succeeded };
                Progress {
                    state: State::Settled(status),
                    outputs,
                    is_accepted,
                    was_refused,
                    question,
                    ..new
                }
            }
        }
    }
}
