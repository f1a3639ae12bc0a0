//! A project of scripts in a row, each of which adds to a text and notes that it ran.

use std::fs;
use std::process::Output;

use anyhow::{Result, ensure};

use super::World;
use crate::checks::same;
use crate::product::Project;

const STEPS: usize = 12;
const PIECE: usize = 700;

const SCRIPT: &str = r#"#!/bin/sh
echo "$AIOS_STEP" >>ran
[ "$AIOS_STEP" != "$(cat stop 2>/dev/null)" ] || exit 1
sed "s/\"}/$(printf '%0700d' "$AIOS_STEP")\"}/"
"#;

pub fn project<'w>(world: &'w World, sections: &str) -> Result<Project<'w>> {
    let step = |number: usize| {
        let origin = if number == 1 {
            "User Input, padrão: x".into()
        } else {
            format!("Step {}", number - 1)
        };
        let data = format!(
            "**Entrada:**\n- text: string ({origin})\n**Saída:**\n- text: string (persistido: true)"
        );
        format!(
            "## Step {number}: Add\ntask: add{number}()\nresponsavel_type: Worker\n{data}\n**Scripts:**\n- add.sh\n{sections}\n"
        )
    };
    let workflow: String = (1..=STEPS).map(step).collect();
    Project::new(&world.aios, &[("workflow.md", &workflow), ("add.sh", SCRIPT)])
}

/// Its run has failed at the last step, which will pass next time.
pub fn stopped(world: &World) -> Result<Project<'_>> {
    let project = project(world, "")?;
    project.write("stop", &STEPS.to_string())?;
    same!(project.run(&[])?["status"], "failed");
    project.write("stop", "")?;
    Ok(project)
}

pub fn result() -> String {
    (1..=STEPS).fold("x".into(), |text, number| format!("{text}{number:0PIECE$}"))
}

pub fn has_succeeded(output: &Output) -> Result<()> {
    ensure!(
        output.status.success(),
        "{}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    ensure!(output.stdout.trim_ascii() == result().as_bytes(), "the result is wrong");
    Ok(())
}

/// No step may run once the next has begun.
pub fn never_went_back(project: &Project) -> Result<()> {
    let ran = fs::read_to_string(project.path().join("ran"))?;
    let ran = ran.lines().map(str::parse).collect::<Result<Vec<usize>, _>>()?;
    ensure!(ran.is_sorted(), "the steps ran in the order {ran:?}");
    Ok(())
}
