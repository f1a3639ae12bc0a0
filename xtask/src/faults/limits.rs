//! Input past each stated limit.

use std::fs::File;
use std::time::Instant;

use anyhow::{Context, Result};

use super::{World, is_clear};
use crate::product::Project;

const CAPPED: [&str; 3] = ["prlimit", "--as=2147483648", "--cpu=30"];

pub fn each(world: &World) -> Result<()> {
    let step = |rest: &str| format!("task: work()\nresponsavel_type: Worker\n{rest}\n");
    let output = |ty: &str| format!("**Saída:**\n- value: {ty}\n");
    let check = |code: &str| {
        step(&format!(
            "logic: return\n**Checklist:**\n  pre-conditions:\n    - [ ] It holds\n      validação: {code}"
        ))
    };
    let flood = |script: &str| step(&format!("{}**Scripts:**\n- {script}", output("string")));
    let deep = format!("{}string{}", "array<".repeat(100_000), ">".repeat(100_000));
    let project = Project::new(
        &world.aios,
        &[
            ("type.md", &step(&format!("logic: return\n{}", output(&deep)))),
            ("program.md", &flood("flood.sh")),
            ("flood.sh", "#!/bin/sh\nexec yes\n"),
            ("function.md", &flood("flood.py")),
            ("flood.py", "def work(inputs):\n    return {'value': 'x' * (257 << 20)}\n"),
            (
                "logic.md",
                &step(&format!(
                    "logic: |\n  return {{ value: 'x'.repeat(257 << 20) }}\n{}",
                    output("string")
                )),
            ),
            ("time.md", &check("while (true) { if (Date.now() < 0) throw new Error('never') }")),
            (
                "memory.md",
                &check(
                    "const all = []; while (all.push('x'.repeat(1e6) + all.length, new Array(1e6).fill(0))); throw new Error('never')",
                ),
            ),
            ("level40.md", &step("logic: return")),
        ],
    )?;
    File::create(project.path().join("large.md"))?.set_len(8 << 30)?;
    for level in 0..40 {
        project.write(
            &format!("level{level}.md"),
            &step(&format!("workflow: level{}.md", level + 1)),
        )?;
    }
    for (file, cause) in [
        ("large.md", "limit of 128 MiB"),
        ("type.md", "64"),
        ("level0.md", "32"),
        ("program.md", "over 256 MiB"),
        ("function.md", "over 256 MiB"),
        ("logic.md", "over 256 MiB"),
        ("time.md", "more than 5 s"),
        ("memory.md", "more than 256 MiB"),
    ] {
        let started = Instant::now();
        is_clear(&project.shell(&CAPPED, &format!(r#""$0" run {file}"#))?, &[cause])
            .context(file)?;
        println!("        {file} was refused in {:.2?}", started.elapsed());
    }
    Ok(())
}
