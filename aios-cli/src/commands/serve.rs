//! `aios serve`

use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use aios_run::{Report, Store};
use aios_spec::Workflow;
use aios_web::{Project, Server};
use anyhow::Context;

use crate::exit::Exit;
use crate::{form, load, runtime, terminal};

pub fn serve(port: u16) -> anyhow::Result<Exit> {
    let root = Store::nearest(&std::env::current_dir()?).root().to_owned();
    let server = Server::bind(port, &root, ThisProgram { root: root.clone() })
        .with_context(|| format!("cannot listen on port {port}"))?;
    terminal::tell(&format!(
        "Serving the runs of {} until Ctrl-C. Whoever has this link can read them and answer reviews.\n",
        root.display()
    ));
    terminal::print_text(&format!("{}\n", server.link()))?;
    runtime::new()?.block_on(server.serve())?;
    Ok(Exit::Succeeded)
}

struct ThisProgram {
    root: PathBuf,
}

impl Project for ThisProgram {
    fn workflow(&self, run: &Report) -> Result<Workflow, String> {
        load::runnable(&self.root.join(&run.opening.workflow), &run.opening.options)
            .map_err(|error| format!("{error:#}; `aios validate` shows more"))
    }

    fn user(&self) -> String {
        form::who()
    }

    /// In a process of its own, so that it is a resume like any other.
    fn resume(&self, run_id: &str) -> Result<(), String> {
        let refusal = || {
            let (mut words, mut text) = (tempfile::tempfile()?, String::new());
            let mut aios = Command::new(std::env::current_exe()?);
            aios.args(["resume", run_id]).current_dir(&self.root).env("NO_COLOR", "1");
            let status = aios
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(words.try_clone()?)
                .status()?;
            if status.code() != Some(Exit::NothingRan as i32) {
                return Ok(None);
            }
            words.rewind()?;
            words.read_to_string(&mut text).map(|_| Some(text))
        };
        refusal()
            .unwrap_or_else(|error| Some(format!("cannot start aios: {error}")))
            .map_or(Ok(()), Err)
    }
}
