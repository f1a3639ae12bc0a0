//! A real model. Its answers are poor, so these check their shape and their way, not their sense.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::World;
use crate::checks::same;
use crate::product::{Project, each};
use crate::supplies::{Service, succeed};

const WORKFLOW: &str = r#"## Step 1: Read the mood
task: readMood()
responsavel_type: Agente
**Entrada:**
- review: string (User Input, padrão: I love this bicycle)
**Saída:**
- campo: reading
  tipo: object { mood: "happy" | "sad", isUrgent: boolean }
**Template:**
- path: mood.md
  type: prompt

## Step 2: Reply
task: reply()
responsavel_type: Worker
logic: return { line: `mood: ${reading.mood}` }
**Entrada:**
- reading: object { mood: string } (Step 1)
**Saída:**
- line: string
"#;

const PROMPT: &str = "What is the mood of this review? {{review}}";

const JUDGED: &str = "**Checklist:**\n  post-conditions:\n    - [ ] The mood is happy\n      blocker: true\n**Template:**";

fn has_answered(run: &Value) -> Result<()> {
    same!(run["steps"][0]["error"], Value::Null);
    ensure!(
        matches!(run["outputs"]["line"].as_str(), Some("mood: happy" | "mood: sad")),
        "the run is {run}"
    );
    ensure!(
        run["tokens"]["input"].as_u64() > Some(20) && run["tokens"]["output"].as_u64() > Some(5),
        "{}",
        run["tokens"]
    );
    Ok(())
}

fn llama_server(World { supplies, converter, .. }: &World, project: &Project) -> Result<Service> {
    let mut command = Command::new(supplies.conda_program(&["llama.cpp=*=cpu*"], "llama-server")?);
    command.arg("-m").arg(supplies.model(converter)?).args([
        "--host",
        "127.0.0.1",
        "--jinja",
        "--port",
    ]);
    Service::start(
        project.path(),
        |port| command.arg(port.to_string()),
        |log| log.contains("server is listening"),
    )
}

pub fn llama(world @ World { aios, .. }: &World) -> Result<()> {
    let config = "[providers.openai]\ntemperature = 0\nmax_tokens = 400\n[prices]\n'openai/*' = { input = 1, output = 1 }";
    let project = Project::new(
        aios,
        &[("workflow.md", WORKFLOW), ("mood.md", PROMPT), ("aios.toml", config)],
    )?;
    let server = llama_server(world, &project)?;
    let project = project.asking(&format!("{}/v1", server.url()));

    let run = project.run(&["--budget", "1", "--record", "answers.yaml"])?;
    has_answered(&run)?;
    ensure!(run["cost_usd"].as_f64() > Some(0.0), "it cost {}", run["cost_usd"]);

    project.write("workflow.md", &WORKFLOW.replace("**Template:**", JUDGED))?;
    let judged = project.run(&[])?;
    let check = &judged["steps"][0]["checks"][0];
    let could_not_tell =
        check["message"].as_str().is_some_and(|it| it.starts_with("the model could not tell"));
    ensure!(check["by"] == "model" || could_not_tell, "the run is {judged}");

    drop(server);
    let replayed = project.run(&["--replay", "answers.yaml"])?;
    same!(each(&replayed["steps"], "status"), ["replayed", "succeeded"]);
    same!(replayed["outputs"], run["outputs"]);
    Ok(())
}

pub fn ollama(World { aios, supplies, converter, .. }: &World) -> Result<()> {
    let modelfile = format!("FROM {}", supplies.model(converter)?.display());
    let config = "model = 'ollama/test'\n[providers.ollama]\ntemperature = 0\nmax_tokens = 400";
    let project = Project::new(
        aios,
        &[
            ("workflow.md", WORKFLOW),
            ("mood.md", PROMPT),
            ("aios.toml", config),
            ("Modelfile", &modelfile),
        ],
    )?;
    let program = supplies.conda_program(&["ollama=*=cpu*"], "ollama")?;
    let ollama = || {
        let mut command = Command::new(&program);
        command.current_dir(project.path()).env("HOME", project.path()).env("OLLAMA_NO_CLOUD", "1");
        command
    };
    let mut serve = ollama();
    let server = Service::start(
        project.path(),
        |port| serve.arg("serve").env("OLLAMA_HOST", format!("127.0.0.1:{port}")),
        |_| true,
    )?;
    succeed(ollama().args(["create", "test"]).env("OLLAMA_HOST", server.url()))?;
    let project = project.env("OLLAMA_HOST", &server.url());
    has_answered(&project.run(&[])?)?;

    // More than Ollama's usual 4,096 tokens, and then more than this model's 8,192.
    let of_length = |words| project.run(&["-i", &format!("review={}", "good ".repeat(words))]);
    let long = of_length(4500)?;
    has_answered(&long)?;
    ensure!(long["tokens"]["input"].as_u64() > Some(4500), "it read only {}", long["tokens"]);
    let error = of_length(9000)?["steps"][0]["error"].take();
    ensure!(error.as_str().is_some_and(|it| it.contains("context")), "the error is {error}");
    Ok(())
}

/// One has front matter, one a fence with its sections under headings, and one English keys.
pub fn real_tasks(world: &World) -> Result<()> {
    let project = Project::new(
        &world.aios,
        &[("aios.toml", "[providers.openai]\ntemperature = 0\nmax_tokens = 1000")],
    )?;
    let server = llama_server(world, &project)?;
    let project = project.asking(&format!("{}/v1", server.url()));
    for (file, inputs, output) in [
        ("squad-examples/greet-user.md", &["-i", "name=Ada"][..], "greeting"),
        (
            "tasks/db-dry-run.md",
            &["-i", "query=SELECT 1", "-i", "connection={}"],
            "records_affected",
        ),
        ("tasks/next.md", &[], "suggestions"),
    ] {
        project.write("workflow.md", &std::fs::read_to_string(world.corpus.join(file))?)?;
        // So small a model is no judge of their prose.
        let run = project.run(&[inputs, &["--allow-unchecked"]].concat())?;
        ensure!(
            run["status"] == "succeeded" && run["outputs"].get(output).is_some(),
            "{file}: {run}"
        );
    }
    Ok(())
}
