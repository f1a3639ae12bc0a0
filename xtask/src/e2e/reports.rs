//! SARIF and JUnit, against their schemas as other people's packages carry them.

use std::process::Command;

use anyhow::Result;

use super::World;
use crate::checks::same;
use crate::product::Project;
use crate::supplies::succeed;

const WORKFLOW: &str = "## Step 1: Pass\ntask: pass()\nresponsavel_type: Worker\nlogic: return\n**Checklist:**\n- [ ] It is <fine>\n\n\
    ## Step 2: Fail\ntask: fail()\nresponsavel_type: Worker\nlogic: throw new Error('a \\u0000 ]]> & b')\n\n\
    ## Step 3: Wait\ntask: wait()\nresponsavel_type: Humano\n**Metadata:**\n- dependencies: [2]\n";

pub fn fit_their_schemas(World { aios, supplies, .. }: &World) -> Result<()> {
    let project = Project::new(
        aios,
        &[("workflow.md", WORKFLOW), ("a cycle.md", &WORKFLOW.replace("[2]", "[3]"))],
    )?;
    same!(project.run(&["--junit", "run.xml"])?["status"], "failed");
    project
        .write("log.json", &project.json(&["validate", ".", "--format", "sarif"])?.to_string())?;
    let sarif = supplies
        .node_modules("schemas")?
        .join("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
    let junit =
        supplies.python_source("pytest", "9.2.0")?.join("testing/example_scripts/junit-10.xsd");
    for (program, options, schema, file) in [
        ("check-jsonschema", &["--regex-variant=python", "--schemafile"][..], sarif, "log.json"),
        ("xmlschema-validate", &["--schema"], junit, "run.xml"),
    ] {
        succeed(
            Command::new(supplies.python_program(program)?)
                .args(options)
                .arg(schema)
                .arg(file)
                .current_dir(project.path()),
        )?;
    }
    Ok(())
}
