//! One warm Node or Python process, and the line protocol that `hosts/` speaks.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use aios_plugin_api::{Arguments, Failure, Request, Supervisor};
use aios_process::{Command, Tree};
use heck::ToSnakeCase;
use rustix::buffer::spare_capacity;
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::UnixStream;

use crate::launch::{Module, Runtime};
use crate::streams::{self, Json, LogPipe, MAX_OUTPUT_BYTES};

const NODE_HOST: &str = include_str!("../hosts/host.cjs");
const PYTHON_HOST: &str = include_str!("../hosts/host.py");
const PYTHON_LOADER: &str = include_str!("../hosts/aios_bytecode.py");

/// How long a script's exit handlers may take once the run is over.
const FAREWELL: Duration = Duration::from_secs(1);

const SPIN: Duration = Duration::from_micros(100);
const QUICK_REPLY_BYTES: usize = 1024;

#[derive(Serialize)]
struct Call {
    path: PathBuf,
    /// The names that the function may have, in order of preference.
    names: Vec<String>,
    arguments: Arguments,
    environment: BTreeMap<&'static str, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Value(Value),
    Failure(Failure),
}

pub struct Interpreter {
    tree: Tree,
    channel: BufReader<UnixStream>,
    log: LogPipe,
}

impl Interpreter {
    pub fn start(module: &Module, root: &Path, mark: &str) -> io::Result<Interpreter> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let (log, log_writer) = LogPipe::open()?;
        let host: &[&str] = match module.runtime {
            Runtime::Node => &["-e", NODE_HOST],
            Runtime::Python => &["-c", PYTHON_LOADER, PYTHON_HOST],
        };
        // The channel is descriptor 3, out of reach of what the script reads and prints.
        let nothing = File::open("/dev/null")?;
        let streams = [nothing.as_fd(), log_writer.as_fd(), log_writer.as_fd(), theirs.as_fd()];
        let spawn = |shell: Option<&str>| {
            let mut words = shell.map(OsString::from).into_iter().chain(module.interpreter.clone());
            let mut command = Command::new(words.next().unwrap_or_default());
            command.args(words).args(host).current_dir(root).env("PWD", root);
            Tree::spawn(&mut command, &streams, mark)
        };
        tracing::debug!(command = ?module.interpreter, "starting an interpreter");
        let tree = spawn(None).or_else(|error| match Errno::from_io_error(&error) {
            // It is a wrapper with no `#!` line.
            Some(Errno::NOEXEC) => spawn(Some("/bin/sh")),
            _ => Err(error),
        })?;
        let channel = BufReader::new(UnixStream::from_std(ours)?);
        Ok(Interpreter { tree, channel, log })
    }

    pub fn is_alive(&mut self) -> bool {
        self.tree.is_running()
    }

    pub async fn call(
        &mut self,
        module: &Module,
        request: &Request,
        supervisor: &dyn Supervisor,
        is_only_call: bool,
    ) -> Result<Value, Failure> {
        let line = encode(module, request);
        let Interpreter { tree, channel, log } = self;
        let mut reply = Vec::with_capacity(QUICK_REPLY_BYTES);
        let exchange = async {
            line.send(channel).await?;
            if is_only_call {
                spin_for_reply(channel.get_ref(), &mut reply);
            }
            if !reply.ends_with(b"\n") {
                channel
                    .take(MAX_OUTPUT_BYTES - reply.len() as u64)
                    .read_until(b'\n', &mut reply)
                    .await?;
            }
            io::Result::Ok(())
        };
        let keep_logging = async {
            log.forward(supervisor).await;
            std::future::pending::<()>().await;
        };
        // However it ends, a whole line in `reply` is what says that the call was answered.
        tokio::select! {
            biased;
            _ = exchange => {}
            () = supervisor.stopped() => {}
            () = keep_logging => {}
            _ = tree.wait() => {}
        }

        if !reply.ends_with(b"\n") {
            return Err(self.give_up(reply.len(), supervisor).await);
        }
        self.log.drain(supervisor);
        match serde_json::from_slice(&reply) {
            Ok(Reply::Value(value)) => Ok(value),
            Ok(Reply::Failure(failure)) => Err(failure),
            Err(error) => Err(Failure::transient(format!("its result is not JSON: {error}"))),
        }
    }

    async fn give_up(&mut self, received: usize, supervisor: &dyn Supervisor) -> Failure {
        let is_too_large = received as u64 >= MAX_OUTPUT_BYTES;
        let mut status = None;
        if !is_too_large && !supervisor.is_stopped() {
            status = tokio::time::timeout(FAREWELL, self.tree.wait()).await.ok();
        }
        if let Err(error) = self.tree.end().await {
            return Failure::permanent(error.to_string());
        }
        self.log.drain(supervisor);
        match status {
            Some(Ok(status)) => streams::ended("the interpreter", status, supervisor),
            _ if is_too_large => streams::too_large(),
            _ => streams::stopped(),
        }
    }

    /// Lets the interpreter exit by itself, so that files which a script left open are flushed.
    pub async fn close(mut self) -> Tree {
        drop(self.channel);
        let _ = tokio::time::timeout(FAREWELL, self.tree.wait()).await;
        self.tree
    }

    /// Closes it, and ends all that it started.
    pub async fn retire(self) {
        if let Err(error) = self.close().await.end().await {
            tracing::warn!(%error, "cannot end an interpreter");
        }
    }
}

/// A quick function answers in less time than this thread takes to sleep and be woken.
fn spin_for_reply(channel: &UnixStream, reply: &mut Vec<u8>) {
    let started = Instant::now();
    while rustix::io::read(channel, spare_capacity(reply)).is_err() && started.elapsed() < SPIN {
        std::thread::yield_now();
    }
}

fn encode(module: &Module, request: &Request) -> Json {
    let mut names = vec![request.task.clone()];
    if module.runtime == Runtime::Python {
        names.push(request.task.to_snake_case());
        names.dedup();
    }
    let environment = crate::environment(request).into();
    let (path, arguments) = (module.path.clone(), request.arguments.clone());
    Json::of(Call { path, names, arguments, environment }, b"\n")
}
