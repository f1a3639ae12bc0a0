//! Plugins, written and built by following the guide in a folder of their own.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::World;
use crate::checks::same;
use crate::product::{Project, repository};
use crate::supplies::succeed;

/// The guide's fenced block in `language` that has `words`.
fn from_the_guide(language: &str, words: &str) -> Result<String> {
    let guide = std::fs::read_to_string(repository().join("docs/plugins.md"))?;
    let opening = format!("```{language}\n");
    let mut blocks = guide.split(&opening).skip(1).filter_map(|rest| rest.split("```").next());
    Ok(blocks
        .find(|block| block.contains(words))
        .with_context(|| format!("the guide has no {words}"))?
        .to_owned())
}

/// Gives what the last of its commands printed.
fn follow(project: &Project, commands: &str) -> Result<String> {
    let mut printed = String::new();
    for line in commands.lines() {
        let output = project.aios(&line.split(' ').skip(1).collect::<Vec<_>>())?;
        ensure!(
            output.status.success(),
            "`{line}` failed:\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        printed = String::from_utf8(output.stdout)?;
    }
    Ok(printed)
}

pub fn rust(World { aios, supplies, .. }: &World) -> Result<()> {
    let target = repository().join("target/e2e/guests");
    let project = Project::new(aios, &[])?
        .with_our_environment()
        .env("PATH", &supplies.path_with_wasm_rust()?);
    let project = project.env("CARGO_TARGET_DIR", &target.to_string_lossy());
    same!(follow(&project, &from_the_guide("sh", "plugin new")?)?, "HELLO\n");
    same!(
        std::fs::read_to_string(project.path().join("shout/src/lib.rs"))?,
        from_the_guide("rust", "function!")?
    );

    follow(&project, &from_the_guide("sh", "--native")?)?;
    project.write("shout/aios.toml", &from_the_guide("toml", "native")?)?;
    same!(follow(&project, "aios run shout/workflow.md -i text=native")?, "NATIVE\n");

    follow(&project, "aios plugin new length-rules --rules\naios plugin build length-rules")?;
    let run = project.json(&[
        "run",
        "length-rules/workflow.md",
        "--json",
        "-i",
        &format!("text={}", "x".repeat(41)),
    ])?;
    same!(run["outputs"]["verdict"]["violations"][0]["message"], "it has 41 characters");
    Ok(())
}

pub fn python(World { aios, supplies, .. }: &World) -> Result<()> {
    let step = from_the_guide("yaml", "plugin:")?
        + "**Entrada:**\n- text: string\n**Saída:**\n- loud: string";
    let project = Project::new(
        aios,
        &[
            (
                "wit/plugin.wit",
                &std::fs::read_to_string(repository().join("plugins/guest/wit/plugin.wit"))?,
            ),
            ("app.py", &from_the_guide("python", "Guest")?),
            ("plugin.json", &from_the_guide("json", "role")?),
            ("aios.toml", &from_the_guide("toml", "shout.wasm")?),
            ("workflow.md", &step),
        ],
    )?;
    let commands = from_the_guide("sh", "componentize-py")?;
    let (theirs, ours) = commands.split_once('\n').unwrap_or_default();
    succeed(
        Command::new(supplies.python_program("componentize-py")?)
            .args(theirs.split(' ').skip(1))
            .current_dir(project.path()),
    )?;
    follow(&project, ours)?;
    let run = project.run(&["-i", "text=ação"])?;
    same!((&run["steps"][0]["error"], &run["outputs"]), (&json!(null), &json!({ "loud": "AÇÃO" })));
    Ok(())
}
