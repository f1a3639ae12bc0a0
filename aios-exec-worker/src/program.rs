//! A script as a program: JSON on stdin, JSON on stdout, logs on stderr.

use std::io::{self, PipeReader, Write};
use std::os::fd::AsFd;
use std::pin::pin;
use std::time::Duration;

use aios_plugin_api::{Cause, Failure, Request, Supervisor};
use aios_process::{Command, Tree, pipe_from_child, pipe_to_child};
use futures_util::FutureExt;
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::{Receiver, Sender};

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
    let (mut tree, stdout, log) = spawn(program, request, stdin).map_err(cannot_run)?;
    let mut output = Vec::new();

    let status = {
        let feed = async move {
            if let Some((mut stdin, input)) = input {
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
fn prefill(input: Json) -> io::Result<(PipeReader, Option<(Sender, Json)>)> {
    let Json::Small(bytes) = input else {
        return pipe_to_child().map(|(ours, theirs)| (theirs, Some((ours, input))));
    };
    let (reader, mut writer) = io::pipe()?;
    writer.write_all(&bytes)?;
    Ok((reader, None))
}

/// With no result wanted, stdout goes to the log too.
fn spawn(
    program: &Program,
    request: &Request,
    stdin: PipeReader,
) -> io::Result<(Tree, Option<Receiver>, LogPipe)> {
    let (log, stderr) = LogPipe::open()?;
    let (result, stdout) = request.wants_result.then(pipe_from_child).transpose()?.unzip();
    let streams = [stdin.as_fd(), stdout.as_ref().unwrap_or(&stderr).as_fd(), stderr.as_fd()];
    let mut command = Command::new(&program.command[0]);
    command.args(&program.command[1..]).current_dir(&request.root);
    command.envs(crate::environment(request));
    tracing::debug!(step = request.step_id, command = ?program.command, "starting a program");
    Ok((Tree::spawn(&mut command, &streams, &request.idempotency_key)?, result, log))
}
