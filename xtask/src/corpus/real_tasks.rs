//! The public tasks that are one to a file.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use super::Corpus;
use crate::checks::same;
use crate::product::{Project, items};
use crate::supplies::succeed;

pub fn are_read_whole(Corpus { aios, folder }: &Corpus) -> Result<()> {
    let report = aios.json(folder, &["validate", "corpus", "--format", "json"])?;
    same!(items(&report["tasks"]).len(), 171);
    for task in items(&report["tasks"]) {
        let text = fs::read_to_string(folder.join(task["file"].as_str().unwrap_or_default()))?;
        let declared = declared(text.lines().skip(task["line"].as_u64().unwrap_or(0) as usize));
        ensure!(
            json!([task["inputs"], task["outputs"]]) == json!(declared),
            "{task} should have {declared:?}"
        );
    }
    Ok(())
}

/// The names of the inputs and the outputs, read without our parser, so that the two can disagree.
fn declared<'t>(lines: impl Iterator<Item = &'t str>) -> [Vec<&'t str>; 2] {
    let (mut names, mut list) = ([Vec::new(), Vec::new()], None);
    for line in lines.take_while(|line| !["```", "---"].contains(&line.trim_end())) {
        let item =
            line.strip_prefix("- ").or(line.strip_prefix("  - ")).and_then(|it| it.split_once(':'));
        match (line.trim_matches(['*', ':', '|', ' ']), item, list) {
            ("Entrada" | "inputs", ..) => list = Some(0),
            ("Saída" | "Saida" | "outputs", ..) => list = Some(1),
            (_, Some(("campo" | "field" | "name", name)), Some(at))
                if !name.trim().contains(' ') =>
            {
                names[at as usize].push(name.trim())
            }
            (_, Some((name, _)), Some(at)) => names[at as usize].push(name),
            _ if line.starts_with(|c: char| c == '*' || c.is_alphabetic()) => list = None,
            _ => {}
        }
    }
    names
}

pub fn have_their_faults(Corpus { aios, folder }: &Corpus) -> Result<()> {
    let report = aios.json(&folder.join("corpus/tasks"), &["validate", ".", "--format", "json"])?;
    let found = items(&report["diagnostics"]);
    for (file, line, code) in [
        ("run-workflow.md", 211, "cycle"),
        ("execute-epic-plan.md", 241, "unknown-step"),
        ("qa-create-fix-request.md", 188, "unknown-strategy"),
        ("add-mcp.md", 13, "nonstandard-value"),
        ("extract-patterns.md", 10, "nonstandard-value"),
        ("db-snapshot.md", 89, "prose-blocker"),
        ("db-snapshot.md", 153, "stale-path"),
    ] {
        let is_it = |it: &&serde_json::Value| it["file"] == file && it["code"] == code;
        let lines: Vec<_> = found.iter().filter(is_it).map(|it| &it["line"]).collect();
        ensure!(lines.contains(&&json!(line)), "{file}:{line} has no `{code}`; it is on {lines:?}");
    }
    let never = [
        "hidden-step",
        "duplicate",
        "missing-field",
        "misspelt-key",
        "misplaced-key",
        "bad-value",
        "bad-type",
    ];
    let false_one = found.iter().find(|it| {
        never.iter().any(|code| it["code"] == *code)
            || (it["file"] == "add-mcp.md" && it["line"] == 404)
    });
    ensure!(false_one.is_none(), "{false_one:?} is false");
    Ok(())
}

pub fn settle(Corpus { aios, folder }: &Corpus) -> Result<()> {
    let project = Project::new(aios, &[])?;
    let copy = |from: &std::path::Path, to| {
        succeed(Command::new("cp").arg("-R").arg(from).arg(project.path().join(to)))
    };
    copy(&folder.join("corpus"), "once")?;
    let tasks = |folder| {
        anyhow::Ok(
            items(&project.json(&["validate", folder, "--format", "json"])?["tasks"])
                .iter()
                .map(|it| json!([it["task"], it["inputs"], it["outputs"]]))
                .collect::<Vec<_>>(),
        )
    };
    let rewrite = |folder| {
        project
            .aios(&["validate", "--fix", folder])
            .and_then(|_| project.aios(&["migrate", "--write", folder]))
    };
    let before = tasks("once")?;
    ensure!(
        String::from_utf8(rewrite("once")?.stderr)?.starts_with("Changed"),
        "nothing was migrated"
    );
    same!(tasks("once")?, before);
    copy(&project.path().join("once"), "twice")?;
    rewrite("twice")?;
    succeed(Command::new("diff").args(["-rq", "once", "twice"]).current_dir(project.path()))
}
