//! Problems found in a workflow: what, where, and how to mend it.

mod code;
mod render;
mod suggest;

use serde::Serialize;

pub use code::Code;
pub use suggest::closest;

use crate::plan::StepId;
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub code: Code,
    pub span: Span,
    pub message: String,
    /// Other places that bear on the problem, each with what it shows.
    pub related: Vec<(Span, String)>,
    pub help: Option<String>,
    /// The step whose script, prompt or rules it is about. A replayed step needs none of them.
    pub in_work_of: Option<StepId>,
}

impl Diagnostic {
    pub(crate) fn new(code: Code, span: Span, message: impl Into<String>) -> Diagnostic {
        let message = message.into();
        Diagnostic { code, span, message, related: Vec::new(), help: None, in_work_of: None }
    }

    pub(crate) fn related(mut self, span: Span, label: impl Into<String>) -> Diagnostic {
        self.related.push((span, label.into()));
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Diagnostic {
        self.help = Some(help.into());
        self
    }

    /// Offers `suggestion` in place of any other help, if there is one.
    pub(crate) fn did_you_mean(self, suggestion: Option<impl std::fmt::Display>) -> Diagnostic {
        match suggestion {
            Some(suggestion) => self.help(format!("did you mean `{suggestion}`?")),
            None => self,
        }
    }

    pub fn severity(&self, strict: bool) -> Severity {
        self.code.severity(strict)
    }
}
