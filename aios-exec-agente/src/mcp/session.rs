//! The connection to one server, over a child's pipes or over HTTP.

use std::error::Error;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use aios_plugin_api::{Failure, Request};
use aios_process::{Command, Tree, pipe_from_child, pipe_to_child};
use aios_spec::config::McpServer;
use reqwest::Url;
use rmcp::model::{ClientConfig, Implementation, Tool};
use rmcp::service::RunningService;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceExt};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::watch;

use crate::provider::variable;

/// A server is someone else's program, so it sees no other variable unless `env` names it.
const INHERITED: [&str; 8] = ["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"];

const LINES_IN_ERRORS: usize = 5;
const FAREWELL: Duration = Duration::from_secs(1);

pub enum Address {
    Program(PathBuf),
    Http { url: Url, token: Option<String> },
}

pub struct Session {
    pub client: RunningService<RoleClient, ClientConfig>,
    pub tools: Vec<Tool>,
    process: Option<Tree>,
    last_lines: watch::Receiver<Vec<String>>,
}

impl Address {
    pub fn of(name: &str, config: &McpServer, root: &Path) -> Result<Address, String> {
        let server = format!("the MCP server `{name}`");
        if let Some(program) = config.command.0.first() {
            let hint =
                if program.contains(' ') { "; give `command` as a list of words" } else { "" };
            let found = which::which_in(program, std::env::var_os("PATH"), root);
            return found
                .map(Address::Program)
                .map_err(|_| format!("`{program}` is not installed, and {server} needs it{hint}"));
        }
        let url = config.url.as_deref().and_then(aios_http::parse_url);
        let token = config
            .token_env
            .as_ref()
            .map(|it| variable(it).ok_or_else(|| format!("{server} needs a token; set {it}")));
        Ok(Address::Http {
            url: url.ok_or_else(|| {
                format!("the `url` of {server} should start with http:// or https://")
            })?,
            token: token.transpose()?,
        })
    }
}

impl Session {
    pub async fn open(
        name: &str,
        config: &McpServer,
        request: &Request,
    ) -> Result<Session, Failure> {
        match Address::of(name, config, &request.root).map_err(Failure::permanent)? {
            Address::Program(program) => {
                Session::start(name, &program, config, request).await.map_err(|why| {
                    Failure::permanent(format!("cannot start the MCP server `{name}`: {why}"))
                })
            }
            Address::Http { url, token } => {
                let mut settings = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                settings.auth_header = token;
                let client = aios_http::client(&url).map_err(Failure::permanent)?;
                let transport = StreamableHttpClientTransport::with_client(client, settings);
                Session::greet(transport, config.timeout).await.map_err(|why| {
                    let origin = url.origin().ascii_serialization();
                    let why = why.replace(url.as_str(), &origin);
                    Failure::transient(format!(
                        "cannot reach the MCP server `{name}` at {origin}: {why}"
                    ))
                })
            }
        }
    }

    async fn start(
        name: &str,
        program: &Path,
        config: &McpServer,
        request: &Request,
    ) -> Result<Session, String> {
        let setting = |entry: &str| match entry.split_once('=') {
            Some((name, value)) => Some((name.to_owned(), value.into())),
            None => Some((entry.to_owned(), std::env::var_os(entry)?)),
        };
        let environment = INHERITED.into_iter().chain(config.env.iter().map(String::as_str));
        let mut command = Command::new(program);
        command.args(&config.command.0[1..]).current_dir(&request.root);
        command.inherit_no_variables().envs(environment.filter_map(setting));
        let mark = format!("{}-mcp-{}", request.run_id, crate::wire::safe_name(name));
        let (mut tree, transport, stderr) =
            spawn(&mut command, &mark).map_err(|error| error.to_string())?;

        let (lines, last_lines) = watch::channel(Vec::new());
        tokio::spawn(keep_last_lines(stderr, lines));
        match Session::greet(transport, config.timeout).await {
            Ok(session) => Ok(Session { process: Some(tree), last_lines, ..session }),
            Err(why) => {
                let _ = tree.end().await;
                Err(with_last_words(why, last_lines).await)
            }
        }
    }

    async fn greet<E: Error + Send + Sync + 'static, A>(
        transport: impl IntoTransport<RoleClient, E, A>,
        timeout: Duration,
    ) -> Result<Session, String> {
        let greeting = async {
            let us = Implementation::new("aios", env!("CARGO_PKG_VERSION"));
            let client = ClientConfig::new(Default::default(), us).serve(transport).await;
            let client = client.map_err(|error| error.to_string())?;
            let tools = client.list_all_tools().await.map_err(|error| error.to_string())?;
            Ok(Session { client, tools, process: None, last_lines: watch::channel(Vec::new()).1 })
        };
        let in_time = tokio::time::timeout(timeout, greeting).await;
        in_time.unwrap_or_else(|_| Err(format!("it did not answer within {timeout:?}")))
    }

    pub async fn explain(&self, why: String) -> String {
        if self.client.is_transport_closed() {
            with_last_words(why, self.last_lines.clone()).await
        } else {
            why
        }
    }

    /// The run is over, so there is nobody to tell if this goes badly.
    pub async fn close(mut self) {
        let _ = self.client.close_with_timeout(FAREWELL).await;
        if let Some(mut tree) = self.process {
            let _ = tree.end().await;
        }
    }
}

/// The server, our ends of its stdout and stdin, and that of its stderr.
fn spawn(command: &mut Command, mark: &str) -> io::Result<(Tree, (Receiver, Sender), Receiver)> {
    let (requests, stdin) = pipe_to_child()?;
    let ((replies, stdout), (log, stderr)) = (pipe_from_child()?, pipe_from_child()?);
    let tree = Tree::spawn(command, &[stdin.as_fd(), stdout.as_fd(), stderr.as_fd()], mark)?;
    Ok((tree, (replies, requests), log))
}

/// Reads to the end, so that the server never waits on a full pipe.
async fn keep_last_lines(stderr: Receiver, last: watch::Sender<Vec<String>>) {
    let mut lines = BufReader::new(stderr).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        last.send_modify(|last| {
            last.push(String::from_utf8_lossy(&line).into_owned());
            last.drain(..last.len().saturating_sub(LINES_IN_ERRORS));
        });
    }
}

async fn with_last_words(why: String, mut lines: watch::Receiver<Vec<String>>) -> String {
    let _ = tokio::time::timeout(FAREWELL, async { while lines.changed().await.is_ok() {} }).await;
    [why].into_iter().chain(lines.borrow().clone()).collect::<Vec<_>>().join("\n")
}
