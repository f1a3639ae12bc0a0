//! The one public workflow of many steps.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::Corpus;
use crate::checks::same;
use crate::product::items;

const FILE: &str = "corpus/workflows/WORKFLOW-COMPLETE-CONSOLIDATED-V3.md";

pub fn has_its_graph(Corpus { aios, folder }: &Corpus) -> Result<()> {
    let graph = aios.json(folder, &["graph", FILE, "--format", "json"])?;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let steps: Vec<_> = items(&graph["steps"]).iter().map(|step| text(&step["id"])).collect();
    let edges: HashSet<_> =
        items(&graph["edges"]).iter().map(|it| (text(&it["from"]), text(&it["to"]))).collect();
    same!(steps.len(), 20);

    let declared = declared_dependencies(&std::fs::read_to_string(folder.join(FILE))?);
    same!(declared.len(), 44);
    same!(declared.difference(&edges).collect::<Vec<_>>(), Vec::<&(String, String)>::new());
    let roots: Vec<_> = steps.iter().filter(|id| !edges.iter().any(|(_, to)| to == *id)).collect();
    let sinks: Vec<_> =
        steps.iter().filter(|id| !edges.iter().any(|(from, _)| from == *id)).collect();
    same!(roots, ["0"]);
    same!(sinks, ["7c", "14"]);
    Ok(())
}

/// Read without our parser, so that the two can disagree.
fn declared_dependencies(text: &str) -> HashSet<(String, String)> {
    let mut edges = HashSet::new();
    for block in text.split("#### Step ").skip(1) {
        let id = block.split(':').next().unwrap_or_default();
        let listed = block
            .lines()
            .find_map(|line| line.strip_prefix("- dependencies: "))
            .unwrap_or_default();
        let needs = listed
            .trim_matches(['[', ']'])
            .split(", ")
            .filter_map(|need| need.strip_prefix("Step "));
        edges.extend(needs.map(|need| (need.to_owned(), id.to_owned())));
    }
    edges
}

pub fn has_its_faults(Corpus { aios, folder }: &Corpus) -> Result<()> {
    let report = aios.json(folder, &["validate", FILE, "--format", "json"])?;
    let place = |it: &Value| {
        (it["line"].as_u64().unwrap_or(0), it["code"].as_str().unwrap_or_default().to_owned())
    };
    let found: Vec<_> = items(&report["diagnostics"]).iter().map(place).collect();
    same!(items(&report["tasks"]).len(), 20);

    let must = [
        (259, "unused-destination"),
        (515, "unused-destination"),
        (298, "unbound-variable"),
        (581, "skip-strategy"),
    ];
    for (line, code) in must {
        ensure!(found.contains(&(line, code.into())), "line {line} has no `{code}`");
    }
    let never = [
        "cycle",
        "unknown-step",
        "unknown-output",
        "dangling-reference",
        "false-parallel",
        "type-mismatch",
    ];
    for (line, code) in &found {
        let is_in_a_step = (167..1000).contains(line);
        ensure!(
            is_in_a_step && !never.contains(&code.as_str()),
            "line {line} has a false `{code}`"
        );
    }
    Ok(())
}
