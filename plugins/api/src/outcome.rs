//! How a try ended, and what it cost.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub result: Result<Value, Failure>,
    /// What the try cost beyond its charges, even if it failed. `None` means unknown, not free.
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// Another try cannot help.
    Permanent,
    Transient,
    /// A service is busy or out of reach, and may have said for how long.
    Unavailable {
        retry_after: Option<Duration>,
    },
    /// A model said this, which is no answer. It can be told so.
    BadAnswer(String),
    /// The run allowed no more calls, which is no fault of the step's.
    Withheld,
}

/// One paid call. It is stored in run journals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Charge {
    pub tokens: Option<Tokens>,
    /// `None` means unknown, not free.
    pub cost_usd: Option<f64>,
    /// A whole reply came, so a cost that is unknown now will be unknown next time too.
    pub was_answered: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    /// Cached ones included.
    pub input: u64,
    pub output: u64,
}

impl Outcome {
    pub fn free(result: Result<Value, Failure>) -> Outcome {
        Outcome { result, cost_usd: Some(0.0) }
    }
}

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Failure {
        Failure { message: message.into(), cause }
    }

    pub fn transient(message: impl Into<String>) -> Failure {
        Failure::new(Cause::Transient, message)
    }

    pub fn permanent(message: impl Into<String>) -> Failure {
        Failure::new(Cause::Permanent, message)
    }
}

impl std::ops::Add for Tokens {
    type Output = Tokens;

    fn add(self, more: Tokens) -> Tokens {
        Tokens {
            input: self.input.saturating_add(more.input),
            output: self.output.saturating_add(more.output),
        }
    }
}
