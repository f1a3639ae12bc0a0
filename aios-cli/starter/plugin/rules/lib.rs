use aios_plugin::{Finding, Result, Rule};
use serde::Deserialize;

const SHORT: Rule = Rule {
    name: "short",
    severity: "critical",
    description: "The text has at most 40 characters.",
};

#[derive(Deserialize)]
struct Inputs {
    text: String,
}

fn rules(inputs: Inputs) -> Result<Vec<Finding>> {
    Ok(vec![match inputs.text.chars().count() {
        ..=40 => SHORT.pass(),
        length => SHORT.violation(format!("it has {length} characters")),
    }])
}

aios_plugin::rules!(rules);
