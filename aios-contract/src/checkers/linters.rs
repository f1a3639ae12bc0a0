//! Complexity, async misuse and React Query misuse, by ruff and oxlint.
//!
//! They run with rules of ours and not the project's, which the task itself might have loosened.

use std::path::{Path, PathBuf};
use std::{fs, io};

use aios_process::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Finding, Inspection, nothing_to_check};
use crate::program::{self, Ended};
use crate::verify::Holding;

const PYTHON: [&str; 2] = ["py", "pyi"];
const JAVASCRIPT: [&str; 8] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

const ASYNC_IN_PYTHON: &str = "ASYNC110,ASYNC115,ASYNC2,RUF006";
const ASYNC_IN_JAVASCRIPT: [&str; 5] = [
    "no-async-promise-executor",
    "node/no-sync",
    "unicorn/no-await-in-promise-methods",
    "unicorn/no-unnecessary-await",
    "promise/no-multiple-resolved",
];

const SETTINGS: &str = "aios-oxlint.json";

const QUERY_PLUGIN: &str = "@tanstack/eslint-plugin-query";
const QUERY_RULES: [&str; 5] = [
    "query/exhaustive-deps",
    "query/stable-query-client",
    "query/no-unstable-deps",
    "query/no-rest-destructuring",
    "query/infinite-query-property-order",
];

pub async fn check(name: &str, inspection: &Inspection<'_>) -> Finding {
    let limit = inspection.terms.settings.max_complexity;
    let all_of = |rules: &[&str]| Value::from_iter(rules.iter().map(|rule| (*rule, "error")));
    let findings = match name {
        "complexity" => [
            ruff(
                inspection,
                &["--select=C901", &format!("--config=lint.mccabe.max-complexity={limit}")],
            )
            .await,
            oxlint(inspection, json!({ "complexity": ["error", limit] }), false).await,
        ],
        "async" => [
            ruff(inspection, &["--select", ASYNC_IN_PYTHON]).await,
            oxlint(inspection, all_of(&ASYNC_IN_JAVASCRIPT), false).await,
        ],
        _ => [None, oxlint(inspection, all_of(&QUERY_RULES), true).await],
    };
    let gravity =
        |(result, _): &Finding| (*result == Holding::Failed, *result == Holding::CouldNotCheck);
    let findings: Vec<_> = findings.into_iter().flatten().collect();
    let messages: Vec<_> = findings.iter().filter_map(|(_, message)| message.as_deref()).collect();
    match findings.iter().max_by_key(|finding| gravity(finding)) {
        Some((result, _)) => (*result, (!messages.is_empty()).then(|| messages.join("\n"))),
        None => nothing_to_check(),
    }
}

async fn ruff(inspection: &Inspection<'_>, rules: &[&str]) -> Option<Finding> {
    let files = Some(inspection.files(&PYTHON)).filter(|files| !files.is_empty())?;
    let Some(program) = inspection.find("ruff") else {
        return Some(missing("ruff", "pip install ruff"));
    };
    let mut command = Command::new(program);
    command
        .args([
            "check",
            "--isolated",
            "--no-cache",
            "--ignore-noqa",
            "--quiet",
            "--output-format=concise",
        ])
        .args(rules)
        .args(files);
    Some(lint(command, inspection.root, inspection, "").await)
}

async fn oxlint(
    inspection: &Inspection<'_>,
    rules: Value,
    is_about_queries: bool,
) -> Option<Finding> {
    let uses_queries = |path: &String| {
        std::fs::read_to_string(inspection.root.join(path))
            .is_ok_and(|it| it.contains("@tanstack/"))
    };
    let mut files = inspection.files(&JAVASCRIPT);
    files.retain(|path| !is_about_queries || uses_queries(path));
    files.first()?;
    let Some(program) = inspection.find("oxlint") else {
        return Some(missing("oxlint", "npm install --save-dev oxlint"));
    };
    let mut config = json!({ "categories": { "correctness": "off" }, "plugins": ["node", "promise", "unicorn"], "rules": rules });
    if is_about_queries {
        let Some(plugin) = query_plugin(inspection.root, &program) else {
            return Some(missing(QUERY_PLUGIN, &format!("npm install --save-dev {QUERY_PLUGIN}")));
        };
        config["jsPlugins"] = json!([{ "name": "query", "specifier": plugin }]);
    }
    let copies = match copy_without_exemptions(inspection.root, &files, &config) {
        Ok(copies) => copies,
        Err(error) => return Some((Holding::CouldNotCheck, Some(error.to_string()))),
    };
    let mut command = Command::new(program);
    command
        .args(["--format=unix", "--no-ignore", "--disable-nested-config", "--config", SETTINGS])
        .args(files);
    Some(lint(command, copies.path(), inspection, "[Error").await)
}

/// Oxlint cannot be told to pass over the comments that switch it off.
fn copy_without_exemptions(root: &Path, files: &[String], config: &Value) -> io::Result<TempDir> {
    let copies = tempfile::tempdir()?;
    for file in files {
        let copy = copies.path().join(file);
        fs::create_dir_all(copy.parent().unwrap_or(&copy))?;
        fs::write(
            copy,
            fs::read_to_string(root.join(file))?.replace("lint-disable", "lint_disable"),
        )?;
    }
    fs::write(copies.path().join(SETTINGS), config.to_string()).map(|()| copies)
}

/// In the project, or else installed beside the linter.
fn query_plugin(root: &Path, linter: &Path) -> Option<PathBuf> {
    let linter = linter.canonicalize().ok()?;
    let mut packages = root
        .ancestors()
        .chain(linter.ancestors())
        .map(|it| it.join("node_modules").join(QUERY_PLUGIN));
    packages.find_map(|package| {
        let manifest: Value =
            serde_json::from_slice(&std::fs::read(package.join("package.json")).ok()?).ok()?;
        Some(package.join(manifest["module"].as_str().or(manifest["main"].as_str())?))
    })
}

/// Both linters exit with 1 for findings. Oxlint does so for its own troubles too, which lack `mark`.
async fn lint(command: Command, folder: &Path, inspection: &Inspection<'_>, mark: &str) -> Finding {
    match program::run(command, folder, inspection.terms.settings.timeout).await {
        Ok(Ended { code: Some(0), .. }) => (Holding::Passed, None),
        Ok(Ended { code: Some(1), output }) if output.contains(mark) => {
            let findings = output.lines().filter(|line| line.contains(mark) && !line.is_empty());
            (
                Holding::Failed,
                Some(format!("mend these:\n{}", findings.collect::<Vec<_>>().join("\n"))),
            )
        }
        Ok(ended) => (Holding::CouldNotCheck, Some(ended.describe())),
        Err(why) => (Holding::CouldNotCheck, Some(why)),
    }
}

fn missing(program: &str, install: &str) -> Finding {
    (
        Holding::CouldNotCheck,
        Some(format!("{program} is not installed; a person should run `{install}`")),
    )
}
