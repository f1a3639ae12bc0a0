//! Problems found in a workflow: what, where, and how to mend it.

mod code;
mod render;
mod suggest;

use serde::Serialize;

pub use code::Code;
pub(crate) use suggest::Spelling;
pub use suggest::closest;

use crate::plan::StepId;
use crate::source::Span;
use crate::syntax::fold;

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
    /// What to put in a place of the file, which cannot make it mean anything unintended.
    pub fix: Option<Box<(Span, String)>>,
    /// From `[levels]`.
    pub(crate) level: Option<Severity>,
}

impl Diagnostic {
    pub(crate) fn new(code: Code, span: Span, message: impl Into<String>) -> Diagnostic {
        let message = message.into();
        Diagnostic {
            code,
            span,
            message,
            related: Vec::new(),
            help: None,
            in_work_of: None,
            fix: None,
            level: None,
        }
    }

    pub(crate) fn related(mut self, span: Span, label: impl Into<String>) -> Diagnostic {
        self.related.push((span, label.into()));
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Diagnostic {
        self.help = Some(help.into());
        self
    }

    pub(crate) fn fix(mut self, span: Span, text: impl Into<String>) -> Diagnostic {
        self.fix = Some(Box::new((span, text.into())));
        self
    }

    /// It is about the word `written`. That is mended only if it is one slip from what was `meant`, and
    /// too long to be some other word.
    pub(crate) fn slip(self, written: &str, meant: Option<&str>) -> Diagnostic {
        let written = fold(written);
        let is_plain = |meant: &&str| {
            meant.len() > 5
                && strsim::osa_distance(&written, &fold(meant)) == 1
                && !written.starts_with(&fold(meant))
        };
        let span = self.span;
        meant
            .filter(is_plain)
            .into_iter()
            .fold(self.did_you_mean(meant), |problem, meant| problem.fix(span, meant))
    }

    /// Offers `suggestion` in place of any other help, if there is one.
    pub(crate) fn did_you_mean(self, suggestion: Option<impl std::fmt::Display>) -> Diagnostic {
        match suggestion {
            Some(suggestion) => self.help(format!("did you mean `{suggestion}`?")),
            None => self,
        }
    }

    /// The message and its help, for a place that has room for only one text.
    pub fn in_full(&self) -> String {
        self.help.as_ref().map_or(self.message.clone(), |help| format!("{}; {help}", self.message))
    }

    pub fn severity(&self, strict: bool) -> Severity {
        self.level.unwrap_or(self.code.severity(strict))
    }
}
