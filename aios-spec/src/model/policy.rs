//! `Performance` and `Error Handling`.

use std::time::Duration;

use super::{ExecutorKind, StepRef, Text};
use crate::source::Spanned;

#[derive(Clone, Debug, Default)]
pub struct Performance {
    pub duration_expected: Option<Duration>,
    pub cost_estimated: Option<f64>,
    pub cacheable: bool,
    pub cache_key: Option<Text>,
    pub parallelizable: Option<Spanned<bool>>,
    pub parallel_with: Vec<Spanned<StepRef>>,
    pub skippable_when: Vec<Text>,
}

impl Performance {
    pub fn runs_alone(&self) -> bool {
        self.parallelizable.as_ref().is_some_and(|parallelizable| !**parallelizable)
    }
}

#[derive(Clone, Debug, Default)]
pub struct ErrorHandling {
    pub strategy: Strategy,
    /// As written, quotes and all: they may be YAML's or JavaScript's.
    pub fallback: Option<Text>,
    pub fallback_executor: Option<Spanned<ExecutorKind>>,
    pub retry: Retry,
    /// `max_attempts` is written out, and not a default.
    pub limits_tries: bool,
    /// `abort_workflow: false`
    pub lets_others_continue: bool,
    pub notification: Vec<String>,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    #[default]
    Abort,
    Retry,
    Fallback,
    Skip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retry {
    /// Counts all tries, the first among them.
    pub max_attempts: u32,
    pub backoff: Backoff,
    pub delay: Duration,
    pub longest_delay: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backoff {
    Linear,
    Exponential,
}

impl Default for Retry {
    fn default() -> Retry {
        Retry {
            max_attempts: 1,
            backoff: Backoff::Linear,
            delay: Duration::ZERO,
            longest_delay: Duration::MAX,
        }
    }
}

impl Retry {
    /// The wait after try number `attempt`, which counts from 1.
    pub fn wait_after(&self, attempt: u32) -> Duration {
        self.delay
            .saturating_mul(match self.backoff {
                Backoff::Linear => attempt,
                Backoff::Exponential => 2_u32.saturating_pow(attempt.saturating_sub(1)),
            })
            .min(self.longest_delay)
    }
}
