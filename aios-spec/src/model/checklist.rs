//! `Checklist`.

use serde::{Deserialize, Serialize};

use super::Text;
use crate::source::{Span, Spanned};

#[derive(Clone, Debug)]
pub struct Check {
    pub phase: Phase,
    pub description: Text,
    /// Its `validação` key, or else its first line.
    pub span: Span,
    pub blocker: Option<Spanned<bool>>,
    pub validation: Option<Text>,
    pub test: Option<Text>,
    pub error_message: Option<String>,
    pub rollback: bool,
    pub manual: bool,
    pub story: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// The `validação` of an input.
    #[serde(rename = "input")]
    Input,
    #[serde(rename = "pre-condition")]
    Pre,
    #[serde(rename = "post-condition")]
    Post,
    #[serde(rename = "acceptance")]
    Acceptance,
}

impl std::fmt::Display for Phase {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Phase::Input => "input rule",
            Phase::Pre => "pre-condition",
            Phase::Post => "post-condition",
            Phase::Acceptance => "acceptance criterion",
        })
    }
}
