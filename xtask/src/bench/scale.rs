//! How time and memory grow with the steps, the items, a value's size and a project's past.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::cases::{Counter, counting, header};
use super::{Bench, median, millis};
use crate::product::write;

pub const NAME: &str = "Scale";

const VALUE_BYTES: usize = 100_000_000;
const PAST_RUNS: usize = 10_000;

/// The time, and the most memory in MB that any one of the processes held.
type Use = (Duration, f64);

impl Bench {
    pub(super) fn scale(&self, rounds: usize) -> Result<()> {
        println!("\n| Work | 10,000 | 100,000 | Growth |\n|---|--:|--:|--:|");
        let [few, many] = [10_000, 100_000].map(|size| self.commands(size, rounds));
        for ((name, few), (_, many)) in few?.into_iter().zip(many?) {
            let growth = format!("{:.1}, {:.1}", many.0.div_duration_f64(few.0), many.1 / few.1);
            println!("| {name} | {} | {} | {growth} |", show(few), show(many));
        }
        println!("\n| Work | aios |\n|---|--:|");
        for (name, logic, script) in [
            ("`logic` steps", "logic: |\n  return { text }\n", ""),
            ("Python functions", "", "**Scripts:**\n- pass.py\n"),
            ("programs", "", "**Scripts:**\n- pass.sh\n"),
        ] {
            println!(
                "| A 100 MB value through ten {name} | {} |",
                show(self.large_value(logic, script, rounds)?)
            );
        }
        self.past_runs(rounds * 10)
    }

    fn commands(&self, size: usize, rounds: usize) -> Result<Vec<(&'static str, Use)>> {
        let project = tempfile::tempdir()?;
        let folder = project.path();
        (counting("", Counter::Logic, size).write)(folder)?;
        let values = "**Entrada:**\n- n: integer (User Input, obrigatório: true)\n**Saída:**\n- m: integer (destino: output, persistido: false)";
        write(
            folder,
            "items.md",
            &format!("{}for_each: n\nlogic: |\n  return {{ m: n + 1 }}\n{values}", header(0)),
        )?;
        write(
            folder,
            "items.json",
            &serde_json::json!({ "n": Vec::from_iter(0..size) }).to_string(),
        )?;
        // It fails halfway until there is a file `open`.
        let gate = format!(
            "if (n == {}) require('fs').readFileSync('open'); return {{ n: n + 1 }}",
            size / 2
        );
        let chain = fs::read_to_string(folder.join("workflow.md"))?;
        let (before, after) = chain.split_at(chain.find(&header(size / 2)).context("no middle")?);
        write(
            folder,
            "halves.md",
            &(before.to_owned() + &after.replacen("return { n: n + 1 }", &gate, 1)),
        )?;
        let run_half = || {
            let _ = fs::remove_file(folder.join("open"));
            ensure!(
                self.time(&self.aios.0, &["run", "halves.md"], folder).is_err(),
                "it did not stop"
            );
            write(folder, "open", "")
        };
        let (result, nothing) = (format!("n: {size}\n"), || Ok(()));
        let typical = |arguments: &[&str], wanted: &str| {
            self.typical(folder, arguments, wanted, rounds, &nothing)
        };
        Ok(vec![
            (
                "`validate`",
                typical(&["validate", "workflow.md"], &format!("Checked {size} steps: 0 errors"))?,
            ),
            ("`graph`", typical(&["graph", "workflow.md"], &format!("work{}", size - 1))?),
            ("`run`", typical(&["run", "workflow.md"], &result)?),
            ("`show`", typical(&["show"], &format!("{size} succeeded"))?),
            (
                "`resume`, from halfway",
                self.typical(folder, &["resume"], &result, rounds, &run_half)?,
            ),
            (
                "One step for each item",
                typical(&["run", "items.md", "--inputs", "items.json"], &format!("{size}\n]"))?,
            ),
        ])
    }

    fn large_value(&self, logic: &str, script: &str, rounds: usize) -> Result<Use> {
        let project = tempfile::tempdir()?;
        let folder = project.path();
        let input = |step: usize| {
            format!("**Entrada:**\n- text: string (Step {}, obrigatório: true)\n", step - 1)
        };
        let output = "**Saída:**\n- text: string (persistido: false)\n";
        let mut steps = format!("{}{output}**Scripts:**\n- make.sh\n", header(0));
        steps.extend(
            (1..=10).map(|step| format!("{}{logic}{}{output}{script}", header(step), input(step))),
        );
        steps += &format!(
            "{}logic: |\n  return {{ n: text.length }}\n{}**Saída:**\n- n: integer\n",
            header(11),
            input(11)
        );
        write(folder, "workflow.md", &steps)?;
        write(folder, "value.json", &format!("{{\"text\": \"{}\"}}", "x".repeat(VALUE_BYTES)))?;
        write(folder, "make.sh", "#!/bin/sh\nexec cat value.json\n")?;
        write(folder, "pass.sh", "#!/bin/sh\nexec cat\n")?;
        write(
            folder,
            "pass.py",
            &(1..=10)
                .map(|step| format!("def work{step}(inputs):\n    return inputs\n"))
                .collect::<String>(),
        )?;
        self.typical(
            folder,
            &["run", "workflow.md"],
            &format!("n: {VALUE_BYTES}\n"),
            rounds,
            &|| Ok(()),
        )
    }

    fn past_runs(&self, rounds: usize) -> Result<()> {
        let projects = [tempfile::tempdir()?, tempfile::tempdir()?];
        projects.iter().try_for_each(|it| (counting("", Counter::Logic, 1).write)(it.path()))?;
        let run = ["run", "workflow.md"];
        (0..PAST_RUNS)
            .try_for_each(|_| self.time(&self.aios.0, &run, projects[1].path()).map(drop))?;
        println!("\n| Work | In a new project | After 10,000 runs |\n|---|--:|--:|");
        for arguments in [&run[..], &["show"], &["runs", "-n1"]] {
            let mut times = [Vec::new(), Vec::new()];
            for at in [0, 1].into_iter().cycle().take(2 * (rounds + 1)) {
                times[at].push(self.time(&self.aios.0, arguments, projects[at].path())?.0);
            }
            let [new, old] = times.map(|it| millis(median(it).unwrap_or_default()));
            println!("| `{}` | {new} | {old} |", arguments[0]);
        }
        Ok(())
    }

    /// GNU time sees the memory. What it prints must hold `wanted`.
    fn typical(
        &self,
        folder: &Path,
        arguments: &[&str],
        wanted: &str,
        rounds: usize,
        prepare: &dyn Fn() -> Result<()>,
    ) -> Result<Use> {
        let aios = self.aios.0.to_string_lossy();
        let arguments = [&["--format=%M", "--output=memory.log", &aios], arguments].concat();
        let (mut times, mut most) = (Vec::new(), 0.0_f64);
        for _ in 0..=rounds {
            prepare()?;
            let (time, printed) = self.time("time".as_ref(), &arguments, folder)?;
            ensure!(printed.contains(wanted), "{arguments:?} did not print {wanted}");
            times.push(time);
            most = most.max(
                fs::read_to_string(folder.join("memory.log"))?.trim().parse::<f64>()? * 1024e-6,
            );
        }
        Ok((median(times).unwrap_or_default(), most))
    }
}

fn show((time, megabytes): Use) -> String {
    format!("{:.2} s, {megabytes:.0} MB", time.as_secs_f64())
}
