//! The work that is timed.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use aios_scripted::{Response, Server};
use anyhow::{Result, ensure};

use super::peers::{Peer, Target, write_build_files};
use crate::product::{repository, write};

type Writer = Box<dyn Fn(&Path) -> Result<()>>;

/// Is given the project, what the tool printed, and the round, from 0.
type Checker = Box<dyn Fn(&Path, &str, usize) -> Result<()>>;

pub struct Case {
    pub name: String,
    pub jobs: usize,
    pub peers: &'static [Peer],
    /// Writes `workflow.md`, and what its peers need.
    pub write: Writer,
    pub check: Checker,
}

impl Case {
    fn new(
        name: &str,
        write: impl Fn(&Path) -> Result<()> + 'static,
        check: impl Fn(&Path, &str, usize) -> Result<()> + 'static,
    ) -> Case {
        Case {
            name: name.into(),
            jobs: 2,
            peers: &[],
            write: Box::new(write),
            check: Box::new(check),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Counter {
    Python,
    JavaScript,
    Logic,
    CheckedLogic,
    CachedPython,
}

pub fn all() -> Vec<Case> {
    let chained = |step: usize| ("step.sh", step.checked_sub(1));
    // Each of four lanes has its long wait at another stage, so 1.3 s is the least that they can take.
    let lanes = |step: usize| {
        let (lane, stage) = (step / 4, step % 4);
        (if lane == stage { "long.sh" } else { "short.sh" }, (stage > 0).then(|| step - 1))
    };
    let python = |name, steps| Case {
        peers: &[Peer::LangGraph, Peer::Dbos],
        ..counting(name, Counter::Python, steps)
    };
    vec![
        python("A chain of 1,000 Python functions", 1000),
        python("One Python function", 1),
        counting("A chain of 1,000 JavaScript functions", Counter::JavaScript, 1000),
        counting("A chain of 1,000 `logic` steps", Counter::Logic, 1000),
        counting(
            "A chain of 1,000 `logic` steps with two checks each",
            Counter::CheckedLogic,
            1000,
        ),
        counting("A chain of 1,000 cached steps", Counter::CachedPython, 1000),
        shell("A chain of 1,000 shell scripts", (0..1000).map(chained).collect()),
        shell("1,000 independent shell scripts", vec![("step.sh", None); 1000]),
        shell("One shell script", vec![("step.sh", None)]),
        Case { jobs: 4, ..shell("Four uneven lanes of waits", (0..16).map(lanes).collect()) },
        plugin("A chain of 1,000 wasm steps", 1000),
        plugin("One wasm step", 1),
        counting("One `logic` step", Counter::Logic, 1),
        models("500 independent Agente steps, each answered in 200 ms", 500, 500),
        models("5,000 such steps, 500 at a time", 5000, 500),
    ]
}

pub fn header(step: usize) -> String {
    format!(
        "## Step {step}: Work\n\ntask: work{step}()\nresponsável: bench\nresponsavel_type: Worker\natomic_layer: Config\n"
    )
}

/// Each step adds one to the number that it is given.
pub fn counting(name: &str, counter: Counter, steps: usize) -> Case {
    let step = move |step: usize| {
        let origin = step
            .checked_sub(1)
            .map_or("User Input, padrão: 0".into(), |it| format!("Step {it}, obrigatório: true"));
        let destination =
            if step + 1 == steps { "output".into() } else { format!("Step {}", step + 1) };
        // Code that came before is not compiled again, so each step's is its own.
        let logic = format!("logic: |\n  return {{ n: n + 1 }} // {step}\n");
        let checks = format!(
            "**Checklist:**\n  pre-conditions:\n    - [ ] n >= -{step}\n  post-conditions:\n    - [ ] expect(n).toBe(inputs.n + 1) // {step}\n"
        );
        let (logic, sections) = match counter {
            Counter::Python => ("", "**Scripts:**\n- steps.py\n"),
            Counter::CachedPython => {
                ("", "**Scripts:**\n- steps.py\n\n**Performance:**\n- cacheable: true\n")
            }
            Counter::JavaScript => ("", "**Scripts:**\n- steps.mjs\n"),
            Counter::Logic => (logic.as_str(), ""),
            Counter::CheckedLogic => (logic.as_str(), checks.as_str()),
        };
        let data = format!(
            "**Entrada:**\n- n: integer ({origin})\n\n**Saída:**\n- n: integer (destino: {destination}, persistido: false)"
        );
        format!("{}{logic}\n{data}\n\n{sections}\n", header(step))
    };
    let write_project = move |folder: &Path| {
        let python =
            |step| format!("def work{step}(inputs):\n    return {{'n': inputs['n'] + 1}}\n");
        let javascript =
            |step| format!("export const work{step} = ({{ n }}) => ({{ n: n + 1 }});\n");
        write(folder, "steps.py", &(0..steps).map(python).collect::<String>())?;
        write(folder, "steps.mjs", &(0..steps).map(javascript).collect::<String>())?;
        write(folder, "workflow.md", &(0..steps).map(step).collect::<String>())
    };
    let check = move |folder: &Path, printed: &str, round| {
        ensure!(printed == format!("n: {steps}\n"), "the result is {printed}");
        if counter == Counter::CachedPython && round > 0 {
            let log = fs::read_to_string(folder.join("progress.log"))?;
            ensure!(log.contains(&format!(" {steps} cached\n")), "not every step is cached");
        }
        Ok(())
    };
    Case::new(name, write_project, check)
}

/// Each step runs one script, which adds a byte to a file.
fn shell(name: &str, targets: Vec<Target>) -> Case {
    let steps = targets.len();
    let write_project = move |folder: &Path| {
        let step = |(step, (script, need)): (usize, &Target)| {
            let needs = need.map(|it| format!("Step {it}")).unwrap_or_default();
            let sections =
                format!("**Entrada:** N/A\n**Saída:** N/A\n\n**Scripts:**\n- {script}\n");
            format!("{}\n{sections}\n**Metadata:**\n- dependencies: [{needs}]\n\n", header(step))
        };
        for (script, wait) in
            [("step.sh", ""), ("short.sh", "sleep 0.1\n"), ("long.sh", "sleep 1\n")]
        {
            write(folder, script, &format!("#!/bin/sh\n{wait}echo >> count\n"))?;
        }
        write_build_files(folder, &targets)?;
        write(folder, "workflow.md", &targets.iter().enumerate().map(step).collect::<String>())
    };
    let check = move |folder: &Path, _: &str, _| {
        let count = fs::read(folder.join("count"))?.len();
        ensure!(count == steps, "{count} scripts ran");
        Ok(fs::remove_file(folder.join("count"))?)
    };
    Case { peers: &[Peer::Make, Peer::Ninja, Peer::Task], ..Case::new(name, write_project, check) }
}

/// Each step asks a server on loopback, which counts the calls and the connections.
fn models(name: &str, steps: usize, concurrency: usize) -> Case {
    let server =
        Rc::new(Server::replying(
            [Response::says(r#"{"n": 1}"#).after(Duration::from_millis(200))],
        ));
    let config = format!(
        "model = 'bench/x'\n[providers.bench]\nbase_url = '{}'\nconcurrency = {concurrency}",
        server.url
    );
    let write_project = move |folder: &Path| {
        let data =
            "**Entrada:** N/A\n**Saída:**\n- n: integer (destino: output, persistido: false)\n\n";
        let step = |step| header(step).replace("Worker", "Agente") + data;
        write(folder, "aios.toml", &config)?;
        write(folder, "workflow.md", &(0..steps).map(step).collect::<String>())
    };
    let check = move |_: &Path, printed: &str, round: usize| {
        let calls = server.requests().split_off(round * steps);
        let connections: HashSet<_> = calls.iter().map(|call| call.connection).collect();
        ensure!(
            calls.len() == steps && printed.matches("n: 1\n").count() == steps,
            "{} calls were made",
            calls.len()
        );
        // A connection may be asked for just before another comes free.
        ensure!(
            connections.len() <= steps.min(2 * concurrency),
            "{} connections were made",
            connections.len()
        );
        Ok(())
    };
    Case::new(name, write_project, check)
}

/// Each step calls a fresh instance of a plugin that is compiled already.
fn plugin(name: &str, steps: usize) -> Case {
    let step = |step: usize| {
        let origin = step.checked_sub(1).map_or("User Input, padrão: count".into(), |it| {
            format!("Step {it}, obrigatório: true")
        });
        let data = format!(
            "**Entrada:**\n- action: string ({origin})\n\n**Saída:**\n- answer: string (destino: memory, persistido: false)"
        );
        format!("{}plugin: probe@1\n\n{data}\n\n", header(step))
    };
    let write_project = move |folder: &Path| {
        fs::copy(repository().join("plugins/samples/probe/probe.wasm"), folder.join("probe.wasm"))?;
        write(folder, "aios.toml", "[plugins.probe]\npath = 'probe.wasm'")?;
        write(folder, "workflow.md", &(0..steps).map(step).collect::<String>())
    };
    let check = move |folder: &Path, printed: &str, _| {
        ensure!(printed == "1\n", "the result is {printed}");
        ensure!(
            fs::read_to_string(folder.join("progress.log"))?
                .contains(&format!(" {steps} succeeded\n")),
            "not every step ran"
        );
        Ok(())
    };
    Case::new(name, write_project, check)
}
