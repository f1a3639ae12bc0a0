//! What a Clone goes by.

use serde::{Deserialize, Serialize};

use crate::Plugin;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rulebook {
    pub heuristics: Rules,
    pub axioms: Rules,
    pub ai_fallback: bool,
    pub verdict: Option<VerdictPlace>,
    /// The outputs that are no verdict, which the model gives.
    pub produces: Vec<String>,
    /// The inputs that the model may see. Rules see them all.
    pub shown: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VerdictPlace {
    /// One output is the whole verdict.
    Output(String),
    /// `valid` and `violations` are outputs themselves.
    Outputs,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rules {
    Written(Vec<Rule>),
    Plugin(Plugin),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rule {
    pub name: String,
    pub severity: String,
    pub description: String,
    /// A JavaScript function body, and the variables that it uses.
    pub check: Option<(String, Vec<String>)>,
}

impl Rule {
    /// The function by which a check says that it cannot decide.
    pub const INCONCLUSIVE: &str = "inconclusive";
}

impl Rules {
    /// A plugin's rules are not known until it runs.
    pub fn written(&self) -> &[Rule] {
        match self {
            Rules::Written(rules) => rules,
            Rules::Plugin(_) => &[],
        }
    }
}

impl Rulebook {
    pub fn may_ask_the_model(&self) -> bool {
        self.ai_fallback || !self.produces.is_empty()
    }

    pub fn will_ask_the_model(&self) -> bool {
        let has_prose = |rules: &Rules| rules.written().iter().any(|rule| rule.check.is_none());
        !self.produces.is_empty()
            || (self.ai_fallback && (has_prose(&self.heuristics) || has_prose(&self.axioms)))
    }
}
