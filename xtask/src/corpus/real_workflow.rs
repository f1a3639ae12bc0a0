//! The one public workflow of many steps.

use std::collections::HashSet;

use aios_spec::plan::Source;
use aios_spec::types::Type;
use aios_spec::{Analysis, Disk};
use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::Corpus;
use crate::checks::same;
use crate::product::{Project, each, items};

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
        (346, "not-acted-on"),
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

pub fn is_replayed(Corpus { aios, folder }: &Corpus) -> Result<()> {
    let (text, any_object) = (std::fs::read_to_string(folder.join(FILE))?, r#"{"type": "object"}"#);
    let project = Project::new(
        aios,
        &[
            ("workflow.md", &text),
            ("schemas/Brand.json", any_object),
            ("schemas/FormatConfig.json", any_object),
        ],
    )?;
    let mut analysis = Analysis::new(&Disk, project.path().into());
    analysis.add(&project.path().join("workflow.md"))?;
    let plan = &analysis.workflows[0].plan;
    let (mut steps, mut inputs) = (json!({}), json!({}));
    for step in plan.order.iter().map(|id| &plan[*id]) {
        let outputs = step.task.outputs.iter().map(|it| (it.name.as_str(), sample(&it.ty)));
        steps[&*step.task.id]["outputs"] = outputs.collect();
        for (input, feed) in step.task.inputs.iter().zip(&step.feeds) {
            // A producer's type often says less of a value than its readers do.
            let whole = match feed.source {
                Source::Run if input.required => &mut inputs[&*input.name],
                Source::Output(id, at) if !feed.path.is_empty() => {
                    &mut steps[&*plan[id].task.id]["outputs"][&*plan[id].task.outputs[at].name]
                }
                _ => continue,
            };
            *feed.path.iter().fold(whole, |value, key| &mut value[key]) = sample(&input.ty);
        }
    }
    project.write("answers.json", &json!({ "steps": steps }).to_string())?;
    project.write("inputs.json", &inputs.to_string())?;

    let run = project.run(&["--replay", "answers.json", "--inputs", "inputs.json"])?;
    ensure!(run["status"] == "succeeded", "{:?}", each(&run["steps"], "error"));
    same!(each(&run["steps"], "status"), ["replayed"; 20]);
    Ok(())
}

fn sample(ty: &Type) -> Value {
    match ty {
        Type::Null => Value::Null,
        Type::Boolean => true.into(),
        Type::Number | Type::Integer => 1.into(),
        Type::String => "high".into(),
        Type::Literal(value) => Value::clone(value),
        Type::Array(item) => json!([sample(item)]),
        Type::Object { fields, .. } => {
            fields.iter().map(|it| (it.name.clone(), sample(&it.ty))).collect()
        }
        Type::Union(members) => sample(&members[0]),
        _ => json!({}),
    }
}
