//! A coding agent, run headless in the project. Its own permission and trust settings are left as they are.

mod report;

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::ExitStatus;

use aios_plugin_api::{Correction, Failure, Prompt, Request, Supervisor};
use aios_process::{Command, Tree};
use aios_spec::Config;
use aios_spec::config::Price;
use serde_json::Value;

use crate::attachments::Attachments;
use crate::wire::Usage;
use crate::{answer, price};
use report::Report;

const PREFIX: &str = "agent/";

/// Of each stream. Its last part has the answer and the cost.
const MOST_BYTES_KEPT: u64 = 16 << 20;

struct Client {
    name: &'static str,
    /// They make it read its prompt from stdin, and report as JSON.
    arguments: &'static [&'static str],
    read: fn(&str) -> Option<Report>,
}

static CLIENTS: [Client; 3] = [
    Client {
        name: "claude",
        arguments: &["-p", "--output-format", "json"],
        read: report::of_claude,
    },
    Client { name: "codex", arguments: &["exec", "--json"], read: report::of_codex },
    Client { name: "gemini", arguments: &["-o", "json"], read: report::of_gemini },
];

pub struct Coder {
    name: String,
    command: Vec<String>,
    client: Option<&'static Client>,
    price: Option<Price>,
}

impl Coder {
    /// `None` if `model` is not written `agent/NAME`.
    pub fn find(model: &str, config: &Config) -> Option<Result<Coder, String>> {
        let name =
            model.strip_prefix(PREFIX).filter(|_| !config.providers.contains_key("agent"))?;
        let client = CLIENTS.iter().find(|client| client.name == name);
        let settings = config.agents.get(name).cloned().unwrap_or_default();
        let mut command = settings.command.0;
        match client {
            None if command.is_empty() => {
                return Some(Err(format!(
                    "there is no coding agent `{name}`; use claude, codex or gemini, or give `[agents.{name}]` a `command` in aios.toml"
                )));
            }
            Some(_) if command.is_empty() => command.push(name.into()),
            _ => {}
        }
        command.extend(client.iter().flat_map(|it| it.arguments).map(|it| (*it).to_owned()));
        command.extend(settings.args);
        Some(Ok(Coder {
            name: name.into(),
            command,
            client,
            price: price::of(config, "agent", name),
        }))
    }

    pub fn check_installed(&self, root: &Path) -> Result<(), String> {
        let Coder { name, command, .. } = self;
        which::which_in(&command[0], std::env::var_os("PATH"), root).map(drop).map_err(|_| {
            format!("`{}` is not installed; install it, or set `command` under [agents.{name}] in aios.toml", command[0])
        })
    }

    /// Claude Code reports dollars itself.
    pub fn check_price(&self) -> Result<(), String> {
        if self.price.is_some() || self.name == "claude" {
            Ok(())
        } else {
            Err(price::missing(&format!("{PREFIX}{}", self.name)))
        }
    }

    pub fn fingerprint(&self) -> String {
        format!("{:?}", self.command)
    }

    pub async fn run(
        &self,
        request: &Request,
        prompt: &Prompt,
        supervisor: &dyn Supervisor,
    ) -> Result<Value, Failure> {
        let name = &self.name;
        self.check_installed(&request.root).map_err(Failure::permanent)?;
        let text = supervisor.mask(&whole_prompt(prompt, &request.root).await?, usize::MAX);
        supervisor.may_spend()?;
        let ended = self.attend(request, prompt, &text, supervisor).await;
        let (status, stdout) =
            ended.map_err(|why| Failure::permanent(format!("cannot run {name}: {why}")))?;

        let report = match self.client {
            Some(client) => (client.read)(&stdout),
            None => Some(Report { answer: stdout.clone(), ..Report::default() }),
        };
        let has_ended_well = status.is_some_and(|it| it.success());
        let usage = report.as_ref().map_or(Usage::default(), |it| it.usage);
        supervisor.charge(price::charge(self.price, usage, has_ended_well));
        let status = status.ok_or_else(|| Failure::transient("it was stopped"))?;
        if let Some(denied) = report.as_ref().map(|it| &it.denied).filter(|it| !it.is_empty()) {
            let mend = format!(
                "unless a hook did that, allow it in its settings, or with `args` under [agents.{name}] in aios.toml"
            );
            supervisor.log(
                format!(
                    "{name} was refused {}; {mend}\n",
                    Vec::from_iter(denied.clone()).join(", ")
                )
                .as_bytes(),
            );
        }
        match report {
            Some(Report { error: Some(why), .. }) => {
                Err(Failure::transient(format!("{name} failed: {why}")))
            }
            Some(Report { answer, .. }) if has_ended_well => {
                answer::read(answer, prompt.schema.as_ref(), true, supervisor)
            }
            _ => {
                supervisor.log(stdout.as_bytes());
                let how = if has_ended_well {
                    "printed no report".into()
                } else {
                    format!("ended with {status}")
                };
                Err(Failure::transient(
                    format!("{name} {how}\n{}", supervisor.last_lines()).trim_end(),
                ))
            }
        }
    }

    /// Gives its status, unless it was stopped, and its stdout. The streams are files, and not pipes,
    /// which a server that it started could keep open.
    async fn attend(
        &self,
        request: &Request,
        prompt: &Prompt,
        text: &str,
        supervisor: &dyn Supervisor,
    ) -> io::Result<(Option<ExitStatus>, String)> {
        let (mut stdin, stdout, stderr) =
            (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        stdin.write_all(text.as_bytes())?;
        stdin.rewind()?;
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).current_dir(&request.root).env("PWD", &request.root);
        // With no contract, it is still no party to a task that somebody else has open.
        command.env("AIOS_TASK", prompt.contract.as_ref().unwrap_or(&request.idempotency_key));
        let streams = [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()];
        let mut tree = Tree::spawn(&mut command, &streams, &request.idempotency_key)?;
        let status = tokio::select! {
            status = tree.wait() => Some(status?),
            () = supervisor.stopped() => None,
        };
        // Nothing that it left behind may change the files once they are checked.
        tree.end().await?;
        supervisor.log(tail(stderr)?.as_bytes());
        Ok((status, tail(stdout)?))
    }
}

/// An agent opens images itself, so they are only named.
async fn whole_prompt(prompt: &Prompt, root: &Path) -> Result<String, Failure> {
    let attachments =
        Attachments::read(root, &prompt.attachments).await.map_err(Failure::permanent)?;
    let feedback = prompt
        .corrections
        .last()
        .map(|Correction { objection, .. }| format!("Your last try was refused:\n{objection}"));
    let form = prompt.schema.as_ref().map(|schema| {
        format!(
            "End with one JSON object, and nothing else. It must match this JSON Schema:\n{schema}"
        )
    });
    let parts = prompt
        .system
        .iter()
        .chain([&prompt.text])
        .cloned()
        .chain(attachments.texts)
        .chain(feedback)
        .chain(form);
    Ok(parts.collect::<Vec<_>>().join("\n\n"))
}

fn tail(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.seek(io::SeekFrom::Start(file.metadata()?.len().saturating_sub(MOST_BYTES_KEPT)))?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
