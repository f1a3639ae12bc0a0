//! The real coding agents, with a scripted model, in a network that has only loopback.

mod model;

use std::path::{Path, PathBuf};
use std::process::Command;

use aios_scripted::Server;
use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;

pub use model::Client;

use super::World;
use crate::checks::same;
use crate::product::{Aios, Project, task_list, write};
use crate::supplies::succeed;
use model::Move::{self, Read, Say, Shell, Write};

const APPROVAL: Move = Say(r#"{"approved": true, "reason": "It is right."}"#);

/// Runs [`isolated`] in a new network namespace.
pub fn check(World { aios, supplies, .. }: &World, client: Client) -> Result<()> {
    let program = supplies.node_program("clients", &client.name())?;
    let mut command = Command::new("unshare");
    command.args((!rustix::process::getuid().is_root()).then_some("--map-root-user"));
    command.args([
        "--net",
        "sh",
        "-c",
        r#"PATH=$PATH:/usr/sbin ip link set lo up && exec "$@""#,
        "sh",
    ]);
    succeed(
        command
            .arg(std::env::current_exe()?)
            .args(["isolated", &client.name()])
            .args([&aios.0, &program]),
    )
}

pub fn isolated(client: Client, aios: PathBuf, program: &Path) -> Result<()> {
    let aios = Aios(aios);
    let stage = |moves: &[Move]| Stage::new(&aios, client, program, moves);
    guarded_work(stage(&[
        Shell("aios task start T1"),
        Write("a.txt", "early"),
        Shell("test -e a.txt && touch too-early"),
        Read("RULES.md"),
        Write("b.txt", "stray"),
        Say("It is all done."),
        Shell("echo good > a.txt"),
    ])?)
    .context("guarded work")?;
    giving_up(stage(&[Shell("aios task start T1")])?).context("giving up")?;
    no_hooks(stage(&[
        Shell("aios task start T1"),
        Shell("echo good > a.txt"),
        Shell("aios task complete T1"),
    ])?)
    .context("no hooks")?;
    whole_list(stage(&[
        Say("It is all done."),
        Write("a.txt", "good"),
        Say("Now it is."),
        APPROVAL,
    ])?)
    .context("a whole list")
}

fn guarded_work(stage: Stage) -> Result<()> {
    stage.with_hooks()?.talk()?;
    stage.was_told(&[
        "T1 must first read all of RULES.md",
        "b.txt is outside the contract",
        "create a.txt: the file does not exist",
    ])?;
    let verdict = stage.project.json(&["task", "complete", "T1", "--json"])?;
    ensure!(verdict["passed"] == true && verdict["clauses"][0]["message"].is_null(), "{verdict:#}");
    Ok(())
}

fn giving_up(stage: Stage) -> Result<()> {
    stage.with_hooks()?.talk()?;
    stage.was_told(&["stop 4 of 5", "The task has now failed"])?;
    same!(stage.status()?, "failed");
    Ok(())
}

fn no_hooks(stage: Stage) -> Result<()> {
    stage.talk()?;
    stage.was_told(&["it has not been read whole"])?;
    same!(
        (stage.status()?, stage.project.path().join("a.txt").exists()),
        ("in_progress".to_owned(), true)
    );
    Ok(())
}

fn whole_list(stage: Stage) -> Result<()> {
    let name = stage.client.name();
    let config = format!(
        "[agents.{name}]\nargs = {:?}\n[prices]\n'agent/*' = {{ input = 1, output = 1 }}",
        stage.client.permissions()
    );
    stage.project.write("aios.toml", &config)?;
    let run = stage.project.json(&[
        "run",
        "task-list.json",
        "--json",
        "--model",
        &format!("agent/{name}"),
    ])?;
    ensure!(run["status"] == "succeeded" && run["steps"][0]["attempts"] == 2, "{run:#}");
    ensure!(
        run["cost_usd"].as_f64() > Some(0.0)
            && run["tokens"] == json!({ "input": 400, "output": 40 }),
        "{run:#}"
    );
    stage.was_told(&["Your last try was refused", "Be brief."])?;
    same!(stage.status()?, "completed");
    Ok(())
}

/// A project with one task, a client with an empty home, and its model.
struct Stage<'a> {
    client: Client,
    project: Project<'a>,
    model: Server,
    _home: TempDir,
}

impl<'a> Stage<'a> {
    fn new(aios: &'a Aios, client: Client, program: &Path, moves: &[Move]) -> Result<Stage<'a>> {
        let files = json!([{ "path": "a.txt", "op": "create", "symbolsRequired": ["good"] }]);
        let list = task_list(
            json!({ "required_reads": ["RULES.md"], "files_expected": files }),
            "test -s a.txt",
        );
        let project =
            Project::new(aios, &[("task-list.json", &list), ("RULES.md", "Be brief.\n")])?;
        succeed(Command::new("git").arg("init").current_dir(project.path()))?;
        let (home, root) = (tempfile::tempdir()?, project.path().canonicalize()?);
        let model = model::serve(client, root.clone(), moves);
        let folders =
            [aios.0.as_path(), program].map(|it| it.with_file_name("").display().to_string());
        let path = format!("{}:{}", folders.join(":"), std::env::var("PATH")?);
        let codex = format!(
            "model = 'gpt-5.5'\nmodel_provider = 'scripted'\ncheck_for_update_on_startup = false\n[analytics]\nenabled = false\n\
             [model_providers.scripted]\nname = 'scripted'\nbase_url = '{}/v1'\nenv_key = 'GEMINI_API_KEY'\nwire_api = 'responses'\n\
             [projects.{root:?}]\ntrust_level = 'trusted'",
            model.url
        );
        let gemini = json!({
            "security": { "auth": { "selectedType": "gemini-api-key" } },
            "privacy": { "usageStatisticsEnabled": false },
            "general": { "enableAutoUpdate": false },
            "model": { "name": "gemini-2.5-pro" },
        });
        write(home.path(), ".codex/config.toml", &codex)?;
        write(home.path(), ".gemini/settings.json", &gemini.to_string())?;
        // A login shell would otherwise lose the way to aios.
        write(home.path(), ".profile", &format!("export PATH='{path}'"))?;
        let environment = [
            ("HOME", home.path().to_str().context("the home is not UTF-8")?),
            ("PATH", &path),
            ("ANTHROPIC_BASE_URL", &model.url),
            ("ANTHROPIC_API_KEY", "not-a-key"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("GEMINI_API_KEY", "not-a-key"),
            ("GOOGLE_GEMINI_BASE_URL", &model.url),
            ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
        ];
        let project = environment
            .into_iter()
            .fold(project, |project, (name, value)| project.env(name, value));
        Ok(Stage { client, project, model, _home: home })
    }

    fn with_hooks(&self) -> Result<&Self> {
        let installed = self.project.aios(&["hook", "install", &self.client.name()])?;
        ensure!(installed.status.success(), "{installed:?}");
        Ok(self)
    }

    /// Starts the client as its user would, and lets it finish.
    fn talk(&self) -> Result<()> {
        let headless: &[&str] = match self.client {
            Client::Claude | Client::Gemini => &["-p", "Do T1."],
            // This stands in for a person who has trusted our hooks.
            Client::Codex => &["exec", "--dangerously-bypass-hook-trust", "Do T1."],
        };
        succeed(
            self.project
                .command("timeout".as_ref())
                .args(["120", &self.client.name()])
                .args(headless)
                .args(self.client.permissions()),
        )
    }

    fn was_told(&self, texts: &[&str]) -> Result<()> {
        let heard: Vec<_> = self.model.requests().iter().map(|it| it.body.to_string()).collect();
        let missing = texts.iter().find(|text| !heard.iter().any(|it| it.contains(*text)));
        let last = heard.last().map(|it| &it[..it.floor_char_boundary(100_000)]);
        ensure!(
            missing.is_none(),
            "the model never heard {missing:?}; its last request was {last:?}"
        );
        Ok(())
    }

    fn status(&self) -> Result<String> {
        Ok(self.project.json(&["task", "show", "T1", "--json"])?["status"]
            .as_str()
            .unwrap_or_default()
            .to_owned())
    }
}

impl Client {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// What its user allows it.
    fn permissions(self) -> &'static [&'static str] {
        match self {
            Client::Claude => &["--permission-mode", "acceptEdits", "--allowedTools", "Bash"],
            Client::Codex => &["--sandbox", "workspace-write"],
            Client::Gemini => {
                &["--approval-mode", "auto_edit", "--allowed-tools", "run_shell_command"]
            }
        }
    }
}
