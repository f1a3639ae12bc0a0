//! How each rule came out and who said so, and what they add up to.

use std::fmt;

use aios_plugin::{Finding, Verdict};
use aios_plugin_api::{Cause, Failure, Judgement, VerdictPlace};
use serde_json::{Map, Value, json};

#[derive(Clone, Copy)]
pub enum Kind {
    Axiom,
    Heuristic,
}

pub struct Ruling {
    kind: Kind,
    pub finding: Finding,
    /// Nobody, while it is inconclusive.
    by: Option<&'static str>,
}

impl Ruling {
    pub fn by_code(kind: Kind, mut finding: Finding) -> Ruling {
        finding.severity.make_ascii_lowercase();
        Ruling { kind, by: (finding.result != Verdict::Inconclusive).then_some("code"), finding }
    }

    pub fn has_passed(&self) -> bool {
        self.finding.result == Verdict::Pass
    }

    pub fn criterion(&self) -> String {
        let Finding { rule, description, message, .. } = &self.finding;
        let doubt = message.as_ref().map(|why| format!(" (code left it open: {why})"));
        format!("{rule}: {description}{}", doubt.unwrap_or_default())
    }

    pub fn take(&mut self, Judgement { holds, reason }: Judgement) {
        self.by = holds.map(|_| "model");
        self.finding.message = reason;
        self.finding.result = holds.map_or(Verdict::Inconclusive, |holds| {
            if holds { Verdict::Pass } else { Verdict::Violation }
        });
    }

    fn message(&self) -> String {
        let Finding { description, message, result, .. } = &self.finding;
        let words = message.as_ref().unwrap_or(description);
        if *result == Verdict::Inconclusive {
            format!("not decided: {words}")
        } else {
            words.clone()
        }
    }

    fn to_json(&self) -> Value {
        let Finding { rule, severity, result, .. } = &self.finding;
        json!({ "rule": rule, "severity": severity, "message": self.message(), "kind": self.kind.to_string(), "result": result, "by": self.by })
    }
}

/// The outputs that hold the verdict. A rule that nobody decided is among the violations, so that no
/// check on them lets it by.
pub fn verdict(place: &VerdictPlace, rulings: &[Ruling]) -> Map<String, Value> {
    let (passed, violations): (Vec<_>, Vec<_>) =
        rulings.iter().partition(|ruling| ruling.has_passed());
    let listed =
        |rulings: &[&Ruling]| Value::from_iter(rulings.iter().map(|ruling| ruling.to_json()));
    let members = [
        ("valid", violations.is_empty().into()),
        ("violations", listed(&violations)),
        ("passed", listed(&passed)),
    ];
    let verdict = Map::from_iter(members.map(|(name, value)| (name.to_owned(), value)));
    match place {
        VerdictPlace::Outputs => verdict,
        VerdictPlace::Output(name) => Map::from_iter([(name.clone(), verdict.into())]),
    }
}

/// Refuses a model's `answer` unless it is seen to keep every axiom.
pub fn enforce(rulings: &[Ruling], answer: impl Fn() -> String) -> Result<(), Failure> {
    let lines = |result| {
        let lines: Vec<_> = rulings
            .iter()
            .filter(|it| it.finding.result == result)
            .map(Ruling::to_string)
            .collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    };
    match (lines(Verdict::Violation), lines(Verdict::Inconclusive)) {
        (Some(broken), _) => Err(Failure::new(Cause::BadAnswer(answer()), broken)),
        (_, Some(open)) => Err(Failure::permanent(format!(
            "{open}\ngive it a `check`, or have the model judge it with `ai_fallback: true`"
        ))),
        _ => Ok(()),
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Kind::Axiom => "axiom",
            Kind::Heuristic => "heuristic",
        })
    }
}

impl fmt::Display for Ruling {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let by = if self.by == Some("model") { ", as judged by the model" } else { "" };
        write!(
            formatter,
            "{} `{}` ({}){by}: {}",
            self.kind,
            self.finding.rule,
            self.finding.severity,
            self.message()
        )
    }
}
