//! MCP servers. Each is started, or connected to, by the first step that needs it.

mod session;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use aios_plugin_api::{Arguments, Failure, McpTool, Request};
use aios_spec::config::McpServer;
use aios_spec::parse_version;
use rmcp::model::{CallToolRequestParams, Tool};
use semver::VersionReq;
use serde_json::{Map, Value};
use tokio::sync::Mutex;

use session::{Address, Session};

pub struct Servers(BTreeMap<String, Server>);

struct Server {
    config: McpServer,
    session: Mutex<Option<Arc<Session>>>,
}

impl Servers {
    pub fn new(configs: &BTreeMap<String, McpServer>) -> Servers {
        let server =
            |config: &McpServer| Server { config: config.clone(), session: Mutex::default() };
        Servers(configs.iter().map(|(name, config)| (name.clone(), server(config))).collect())
    }

    fn server(&self, name: &str) -> Result<&Server, String> {
        self.0.get(name).ok_or_else(|| format!("there is no `[mcp.{name}]` in aios.toml"))
    }

    pub fn prepare(&self, name: &str, root: &Path) -> Result<(), String> {
        Address::of(name, &self.server(name)?.config, root).map(drop)
    }

    /// A server that has died is started again.
    async fn session(&self, wanted: &McpTool, request: &Request) -> Result<Arc<Session>, Failure> {
        let name = &wanted.server;
        let server = self.server(name).map_err(Failure::permanent)?;
        let mut held = server.session.lock().await;
        let session = match held.take().filter(|session| !session.client.is_transport_closed()) {
            Some(session) => session,
            None => Arc::new(Session::open(name, &server.config, request).await?),
        };
        *held = Some(session.clone());
        check_version(wanted, &session).map_err(Failure::permanent)?;
        Ok(session)
    }

    pub async fn describe(
        &self,
        wanted: &McpTool,
        request: &Request,
    ) -> Result<Vec<Tool>, Failure> {
        let all = &self.session(wanted, request).await?.tools;
        let Some(name) = &wanted.tool else { return Ok(all.clone()) };
        all.iter().find(|tool| tool.name == *name).map(|tool| vec![tool.clone()]).ok_or_else(|| {
            let names = all.iter().map(|tool| &*tool.name).collect::<Vec<_>>().join(", ");
            Failure::permanent(format!(
                "the MCP server `{}` has no tool `{name}`; it has {names}",
                wanted.server
            ))
        })
    }

    /// Gives the tool's structured result if it has one, and else its text.
    pub async fn call(&self, wanted: &McpTool, request: &Request) -> Result<Value, Failure> {
        let arguments = match &request.arguments {
            Arguments::Inputs(values) => {
                values.iter().map(|(name, it)| (name.clone(), Value::clone(it))).collect()
            }
            Arguments::Call(arguments) => match arguments.as_slice() {
                [] => Map::new(),
                [Value::Object(arguments)] => arguments.clone(),
                _ => return Err(Failure::permanent("an MCP tool takes one object of arguments")),
            },
        };
        let session = self.session(wanted, request).await?;
        let call = CallToolRequestParams::new(wanted.tool.clone().unwrap_or_default())
            .with_arguments(arguments);
        let result = match session.client.call_tool(call).await {
            Ok(result) => result,
            Err(error) => return Err(Failure::transient(session.explain(error.to_string()).await)),
        };
        let texts = result.content.iter().map(|block| {
            let block = serde_json::to_value(block).unwrap_or_default();
            let text = block["text"].as_str().or(block["resource"]["text"].as_str());
            text.map_or_else(
                || format!("(content of type {} left out)", block["type"]),
                String::from,
            )
        });
        let text = texts.collect::<Vec<_>>().join("\n");
        match result.is_error {
            Some(true) => Err(Failure::transient(text)),
            _ => Ok(result.structured_content.unwrap_or(text.into())),
        }
    }

    pub async fn close(&self) {
        for server in self.0.values() {
            if let Some(session) = server.session.lock().await.take().and_then(Arc::into_inner) {
                session.close().await;
            }
        }
    }
}

fn check_version(
    McpTool { server, version, .. }: &McpTool,
    session: &Session,
) -> Result<(), String> {
    let Some(wanted) = version.as_deref().and_then(|it| VersionReq::parse(it).ok()) else {
        return Ok(());
    };
    let declared = session
        .client
        .peer_info()
        .and_then(|info| Some(info.server_info.as_ref()?.version.clone()));
    match declared.filter(|it| !it.is_empty()) {
        Some(declared) if parse_version(&declared).is_some_and(|it| wanted.matches(&it)) => Ok(()),
        Some(declared) => Err(format!(
            "the MCP server `{server}` is at version {declared}, but this step asks for {wanted}"
        )),
        None => Err(format!(
            "the MCP server `{server}` declares no version, but this step asks for {wanted}"
        )),
    }
}
