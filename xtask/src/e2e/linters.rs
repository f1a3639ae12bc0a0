//! Each layer's checkers, with the real linters.

use anyhow::Result;
use serde_json::json;

use super::World;
use crate::checks::same;
use crate::product::{Project, items, task_list};

const QUERY: &str = "import { useQuery } from '@tanstack/react-query';\n\
    export const User = ({ id }) => <p>{useQuery({ queryKey: KEY, queryFn: () => load(id) }).data}</p>;\n";

pub fn checkers(World { aios, supplies, .. }: &World) -> Result<()> {
    let (ruff, oxlint) =
        (supplies.python_program("ruff")?, supplies.node_program("linters", "oxlint")?);
    let path = [ruff, oxlint].map(|it| it.with_file_name("").display().to_string()).join(":")
        + ":"
        + &std::env::var("PATH")?;
    let python = |branches| {
        (0..branches).fold("def f(n):\n".to_owned(), |it, n| {
            format!("{it}    if n == {n}:\n        return {n}\n")
        })
    };
    let script = |branches| {
        (0..branches).fold("export function f(n: number) {\n".to_owned(), |it, n| {
            format!("{it}  if (n === {n}) return {n};\n")
        }) + "}\n"
    };
    let sleep = |call: &str| format!("import asyncio, time\nasync def f():\n    {call}(1)\n");
    let read = |call: &str| {
        format!(
            "/* eslint-disable */\nimport fs from 'fs';\nexport async function f() {{ return {call}('a'); }}\n"
        )
    };
    let twice = |ending: &str| {
        format!(
            "export const p = new Promise((yes, no) => {{ if (a) {{ no(a); {ending} }} yes(1); }});\n"
        )
    };
    for (layer, checker, file, bad, good) in [
        ("service", "complexity", "a.py", python(10), python(9)),
        ("service", "complexity", "a.ts", script(10), script(9)),
        ("service", "async", "a.py", sleep("time.sleep"), sleep("await asyncio.sleep")),
        ("route", "async", "-a.js", read("fs.readFileSync"), read("await fs.promises.readFile")),
        ("route", "async", "a.js", twice(""), twice("return;")),
        (
            "component",
            "react-query",
            "a.jsx",
            QUERY.replace("KEY", "['user']"),
            QUERY.replace("KEY", "['user', id]"),
        ),
    ] {
        let list = task_list(
            json!({ "layer": layer, "files_expected": [{ "path": file, "op": "create" }] }),
            "true",
        );
        // The project's own settings must not switch a checker off.
        let files = [
            ("task-list.json", list.as_str()),
            ("ruff.toml", "exclude = ['*']"),
            (".oxlintrc.json", r#"{"ignorePatterns": ["*"]}"#),
        ];
        let project = Project::new(aios, &files)?.env("PATH", &path);
        project.json(&["task", "start", "T1", "--json"])?;
        for (content, result) in [(bad, "failed"), (good, "passed")] {
            project.write(file, &content)?;
            let verdict = project.json(&["task", "verify", "T1", "--json"])?;
            let clause = items(&verdict["clauses"]).iter().find(|it| it["subject"] == checker);
            anyhow::ensure!(
                clause.is_some_and(|it| it["result"] == result),
                "{content}\nshould have {result}: {verdict:#}"
            );
            same!(verdict["passed"], result == "passed");
        }
    }
    Ok(())
}
