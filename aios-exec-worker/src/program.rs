//! A script as a program: JSON on stdin, JSON on stdout, logs on stderr.

use std::io::{self, Write};
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use aios_plugin_api::{Cause, Failure, Request, Supervisor};
use aios_process::Tree;
use futures_util::FutureExt;
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::launch::Program;
use crate::streams::{self, Json, LogPipe, MAX_OUTPUT_BYTES};

/// How long a child that outlives the program may keep its pipes, as `tee` does while it finishes.
const LINGER: Duration = Duration::from_millis(250);

pub async fn run(
    program: &Program,
    request: &Request,
    supervisor: &dyn Supervisor,
) -> Result<Value, Failure> {
    let name = &program.name;
    let cannot_run = |error: io::Error| {
        let cause = match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied => Cause::Permanent,
            _ => Cause::Transient,
        };
        Failure::new(cause, format!("cannot run {name}: {error}"))
    };
    let (stdin, input) = prefill(Json::of(request.arguments.clone(), b"")).map_err(cannot_run)?;
    let (mut tree, log) = spawn(program, request, stdin).map_err(cannot_run)?;
    let (stdin, stdout) = (tree.child.stdin.take(), tree.child.stdout.take());
    let mut output = Vec::new();

    let status = {
        let feed = async move {
            if let Some((mut stdin, input)) = stdin.zip(input) {
                // A program is free not to read its inputs.
                let _ = input.send(&mut stdin).await;
            }
        };
        let collect = async {
            // Closing the pipe at the limit ends a program that goes on writing.
            if let Some(stdout) = stdout {
                let _ = stdout.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut output).await;
            }
        };
        let mut feed = pin!(feed.fuse());
        let mut read = pin!(async { tokio::join!(collect, log.forward(supervisor)) }.fuse());
        let mut finish = pin!(async {
            tokio::select! {
                biased;
                status = tree.wait() => status.map(Some),
                () = supervisor.stopped() => tree.end().await.map(|()| None),
            }
        });
        let mut all_read = false;
        let status = loop {
            tokio::select! {
                biased;
                () = &mut feed => {}
                _ = &mut read => all_read = true,
                status = &mut finish => break status,
            }
        };
        if !all_read {
            let _ = tokio::time::timeout(LINGER, read).await;
        }
        status
    };

    let status = status.map_err(cannot_run)?.ok_or_else(streams::stopped)?;
    if output.len() as u64 > MAX_OUTPUT_BYTES {
        return Err(streams::too_large());
    }
    if !status.success() {
        let failure = streams::ended(name, status, supervisor);
        supervisor.log(&output);
        return Err(failure);
    }
    if !request.wants_result {
        return Ok(Value::Null);
    }
    serde_json::from_slice(&output).map_err(|error| {
        supervisor.log(&output);
        let found = match output.trim_ascii() {
            [] => "nothing on stdout".to_owned(),
            _ => format!("something that is not JSON on stdout ({error})"),
        };
        Failure::transient(format!(
            "{name} printed {found}; print one JSON value there, and logs on stderr"
        ))
    })
}

/// Small inputs go in the pipe at once. Larger ones are given back, to be fed as they are read.
fn prefill(input: Json) -> io::Result<(Stdio, Option<Json>)> {
    let Json::Small(bytes) = input else { return Ok((Stdio::piped(), Some(input))) };
    let (reader, mut writer) = io::pipe()?;
    writer.write_all(&bytes)?;
    Ok((reader.into(), None))
}

fn spawn(program: &Program, request: &Request, stdin: Stdio) -> io::Result<(Tree, LogPipe)> {
    let (log, log_writer) = LogPipe::open()?;
    let stdout = if request.wants_result { Stdio::piped() } else { log_writer.try_clone()?.into() };
    let mut command = Command::new(&program.command[0]);
    command.args(&program.command[1..]).current_dir(&request.root);
    command.envs(crate::environment(request));
    command.stdin(stdin).stdout(stdout).stderr(log_writer);
    tracing::debug!(step = request.step_id, command = ?program.command, "starting a program");
    Ok((Tree::spawn(&mut command, &request.idempotency_key)?, log))
}
