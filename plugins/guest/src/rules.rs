//! A Clone's rules, and what comes of applying them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub name: &'static str,
    /// Any word; workflows commonly gate on `critical`.
    pub severity: &'static str,
    /// What a model is told, if the rule is left to one.
    pub description: &'static str,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: String,
    #[serde(default)]
    pub description: String,
    pub result: Verdict,
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Violation,
    Inconclusive,
}

impl Rule {
    /// It passes if there are no `faults`.
    pub fn unless(self, faults: impl IntoIterator<Item = String>) -> Finding {
        match Vec::from_iter(faults).join("; ") {
            none if none.is_empty() => self.pass(),
            faults => self.violation(faults),
        }
    }

    pub fn pass(self) -> Finding {
        self.finding(Verdict::Pass, None)
    }

    pub fn violation(self, message: impl Into<String>) -> Finding {
        self.finding(Verdict::Violation, Some(message.into()))
    }

    pub fn inconclusive(self, why: impl Into<String>) -> Finding {
        self.finding(Verdict::Inconclusive, Some(why.into()))
    }

    fn finding(self, result: Verdict, message: Option<String>) -> Finding {
        let Rule { name, severity, description } = self;
        Finding {
            rule: name.into(),
            severity: severity.into(),
            description: description.into(),
            result,
            message,
        }
    }
}
