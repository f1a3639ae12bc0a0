//! Holds the table of crates in `docs/architecture.md`.

use std::process::Command;

use serde_json::Value;

use crate::project::repository;

const MAY_USE: [(&str, &[&str]); 16] = [
    ("aios-plugin", &[]),
    ("aios-http", &[]),
    ("aios-scripted", &[]),
    ("aios-js", &[]),
    ("aios-process", &[]),
    ("aios-plugin-api", &[]),
    ("aios-spec", &["aios-js", "aios-plugin-api"]),
    ("aios-contract", &["aios-process", "aios-plugin-api", "aios-spec"]),
    ("aios-run", &["aios-contract", "aios-js", "aios-process", "aios-plugin-api", "aios-spec"]),
    ("aios-exec-worker", &["aios-js", "aios-process", "aios-plugin-api"]),
    ("aios-exec-agente", &["aios-http", "aios-process", "aios-plugin-api", "aios-spec"]),
    ("aios-plugin-host", &["aios-http", "aios-plugin", "aios-plugin-api", "aios-spec"]),
    ("aios-exec-clone", &["aios-js", "aios-plugin", "aios-plugin-api"]),
    ("aios-temporal", &["aios-run", "aios-spec"]),
    ("aios-web", &["aios-plugin-api", "aios-run", "aios-spec"]),
    ("aios-notify", &["aios-http", "aios-plugin-api", "aios-run", "aios-spec"]),
];

#[test]
fn each_library_uses_only_what_it_may() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(repository());
    let metadata: Value = serde_json::from_slice(&cargo.output().unwrap().stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let libraries: Vec<_> =
        packages.iter().filter(|it| it["name"] != "aios" && it["name"] != "xtask").collect();
    assert_eq!(libraries.len(), MAY_USE.len());

    for (name, allowed) in MAY_USE {
        let package = libraries.iter().find(|package| package["name"] == name).unwrap();
        for dependency in package["dependencies"].as_array().unwrap() {
            let used = dependency["name"].as_str().unwrap();
            assert!(!used.starts_with("aios") || allowed.contains(&used), "{name} uses {used}");
            assert!(used != "anyhow", "{name} is a library, and must have typed errors");
            assert!(name != "aios-plugin-api" || used != "tokio", "the API must stay light");
        }
    }
}
