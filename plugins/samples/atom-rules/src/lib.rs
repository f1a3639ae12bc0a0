//! Rules for the atoms of a design. Each of the step's inputs that is an object is one atom.

use aios_plugin::{Finding, Result, Rule};
use serde_json::{Map, Value};

const UNPLACED: Rule = Rule {
    name: "no-position-on-atoms",
    severity: "critical",
    description: "An atom does not say where it goes or how large it is; the layout that holds it does.",
};

const WORDED: Rule =
    Rule { name: "atoms-have-text", severity: "critical", description: "An atom has words on it." };

const PLACEMENT: [&str; 10] =
    ["position", "size", "x", "y", "top", "left", "right", "bottom", "width", "height"];

fn rules(inputs: Map<String, Value>) -> Result<Vec<Finding>> {
    let atoms = || inputs.iter().filter(|(_, atom)| atom.is_object());
    let is_blank = |atom: &Value| atom["text"].as_str().is_none_or(|text| text.trim().is_empty());
    Ok(vec![
        UNPLACED.unless(atoms().flat_map(|(name, atom)| placements(name, atom))),
        WORDED.unless(
            atoms()
                .filter(|(_, atom)| is_blank(atom))
                .map(|(name, _)| format!("{name} has no text")),
        ),
    ])
}

/// At any depth, since a `style` can place an atom just as well.
fn placements(path: &str, value: &Value) -> Vec<String> {
    let member = |(key, inner): (&String, _)| match format!("{path}.{key}") {
        path if PLACEMENT.contains(&key.as_str()) => vec![format!("{path} places an atom")],
        path => placements(&path, inner),
    };
    value.as_object().into_iter().flatten().flat_map(member).collect()
}

aios_plugin::rules!(rules);
