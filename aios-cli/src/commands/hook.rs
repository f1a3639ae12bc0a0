//! `aios hook`

use std::ffi::OsString;
use std::io::Read;
use std::path::PathBuf;

use aios_contract::hook::{self, Client, Decision};
use aios_contract::{Board, Project};
use anyhow::Context;

use crate::args::Hook;
use crate::exit::Exit;
use crate::{runtime, terminal, words};

/// It is told without clap, whose exit code for a slip, 2, would block the agent.
pub fn is_a_hook_event(arguments: &[OsString]) -> bool {
    let [_, verb, name, rest @ ..] = arguments else { return false };
    let wants_help = rest.iter().any(|it| it == "-h" || it == "--help");
    verb == "hook" && Client::ALL.iter().any(|client| name == client.name) && !wants_help
}

/// Every client takes 2 for a block, and 1 for a hook's own trouble.
pub fn answer_event() -> Exit {
    match std::panic::catch_unwind(objection) {
        Ok(Ok(None)) => Exit::Succeeded,
        Ok(Ok(Some(reason))) => {
            terminal::tell(&format!("{}\n", terminal::plain(&reason)));
            Exit::BLOCKED
        }
        Ok(Err(error)) => {
            terminal::report_error(&error);
            Exit::Failed
        }
        Err(_) => Exit::Failed,
    }
}

fn objection() -> anyhow::Result<Option<String>> {
    let mut event = Vec::new();
    std::io::stdin().read_to_end(&mut event)?;
    Ok(match hook::decide(&event)? {
        Decision::Allow => None,
        Decision::Block(reason) => Some(reason),
        Decision::Verify(stop) => {
            runtime::unless_interrupted(stop.objection())?.context("it was interrupted")??
        }
    })
}

pub fn hook(command: Hook) -> anyhow::Result<Exit> {
    let client = |name: &str| {
        Client::ALL.iter().find(|it| it.name == name).context("there is no such client")
    };
    match command {
        Hook::Claude | Hook::Codex | Hook::Gemini => return Ok(answer_event()),
        Hook::Install { client: name } => {
            let client = client(&name)?;
            let settings = hook::install(client, &root()?, &own_name()?)?;
            terminal::tell(&format!(
                "The hooks are in {}.\n{}\n",
                words::path(&settings),
                client.advice
            ));
        }
        Hook::Uninstall { client: name } => {
            let settings = hook::uninstall(client(&name)?, &root()?)?;
            terminal::tell(&format!("{} has no hooks of aios now.\n", words::path(&settings)));
        }
    }
    Ok(Exit::Succeeded)
}

fn root() -> anyhow::Result<PathBuf> {
    let here = std::env::current_dir()?;
    Ok(Board::locate(&here).map_or(here, |list| Project::of_list(&list).root))
}

/// The bare name works for everyone who shares the settings, but only if it leads to this program.
fn own_name() -> anyhow::Result<String> {
    let own = std::env::current_exe()?.canonicalize()?;
    let is_on_the_path =
        which::which("aios").is_ok_and(|it| it.canonicalize().is_ok_and(|it| it == own));
    Ok(if is_on_the_path { "aios".into() } else { own.display().to_string() })
}
