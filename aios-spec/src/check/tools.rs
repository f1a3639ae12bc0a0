//! A step's Tools: scripts, plugins and MCP servers from `aios.toml`, and the built-in names.

use std::path::PathBuf;

use aios_plugin_api::{McpTool, Script, Work};

use super::Checker;
use crate::config::{Config, Mode, ToolConfig};
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::{ExecutorKind, Text, Tool};
use crate::plan::{Step, ToolPlan};

/// They name what the runner does for an Agente or a Clone anyway.
const BUILT_IN: [&str; 3] = ["callAgent", "validateHeuristics", "validateAxioms"];
const BUILT_IN_VERSION: &str = "1.0.0";

impl Checker<'_> {
    pub(super) fn attach_tools(&mut self, step: &mut Step) {
        let config = self.setting.config;
        let mut tools = Vec::new();
        for tool in &step.task.tools {
            let entry = config.tools.get(&*tool.name);
            let (work, timeout) = match (entry, config.mcp.get(&*tool.name)) {
                (Some(entry), _) => (self.tool_work(tool, entry, &mut step.files), entry.timeout),
                (None, Some(server)) => (Some(mcp(&tool.name, None, Some(tool))), server.timeout),
                (None, None) => {
                    self.unconfigured_tool(tool, step.executor());
                    continue;
                }
            };
            tools.extend(work.map(|work| ToolPlan {
                name: tool.name.value.clone(),
                work,
                timeout,
                description: entry.and_then(|it| it.description.clone()).or(tool.used_for.clone()),
                parameters: entry.and_then(|it| it.parameters.clone()),
                is_paid: tool.is_paid(),
            }));
        }
        if !tools.is_empty() {
            step.tools = tools.into();
        }
    }

    fn tool_work(
        &mut self,
        tool: &Tool,
        entry: &ToolConfig,
        files: &mut Vec<PathBuf>,
    ) -> Option<Work> {
        let config = self.setting.config;
        let what = format!("the tool `{}`", tool.name);
        let configured = entry.version.as_ref().map(|it| config.spanned(it));
        if let Some(name) = &entry.plugin {
            let plugin = self.named_plugin(&config.spanned(name), tool.version.as_ref())?;
            files.extend(plugin.file());
            return Some(Work::Plugin(plugin));
        }
        if let Some(server) = &entry.mcp {
            let name = entry.name.as_ref().unwrap_or(&tool.name);
            // With no version in aios.toml, the server is asked for its own when it starts.
            let work = mcp(server.get_ref(), Some(name), configured.is_none().then_some(tool));
            if let Some(wanted) = tool.version.as_ref().filter(|_| configured.is_some()) {
                self.check_version(wanted, &what, configured);
            }
            return Some(work);
        }
        let script = config.spanned(entry.script.as_ref()?);
        let in_root = self.setting.root.join(&*script);
        let is_reported = || self.diagnostics.iter().any(|it| it.span == script.span);
        if self.setting.files.kind(&in_root).is_none() && !is_reported() {
            let message = format!("the script `{script}` of {what} does not exist");
            let problem = Diagnostic::new(Code::MissingFile, script.span, message);
            self.report(problem.help("the path starts from aios.toml"));
        }
        let path = self.relative_to_root(&in_root);
        if let Some(wanted) = &tool.version {
            let declared = configured.or_else(|| self.declared_version(&path));
            self.check_version(wanted, &what, declared);
        }
        files.push(path.clone());
        let (language, as_process) = (entry.language.clone(), entry.mode == Mode::Process);
        Some(Work::Script(Script { path, language, as_process }))
    }

    fn unconfigured_tool(&mut self, Tool { name, version, .. }: &Tool, executor: ExecutorKind) {
        let what = format!("the tool `{name}`");
        let (code, consequence) = match version {
            _ if BUILT_IN.contains(&name.as_str()) => {
                return version.iter().for_each(|wanted| {
                    let ours = Text { value: BUILT_IN_VERSION.into(), span: wanted.span };
                    self.check_version(wanted, &what, Some(ours));
                });
            }
            _ if executor == ExecutorKind::Agente => {
                (Code::NotActedOn, "the model cannot use it".into())
            }
            Some(wanted) => (Code::UndeclaredVersion, format!("`{wanted}` cannot be checked")),
            None => return,
        };
        self.report(undefined_tool(
            self.setting.config,
            code,
            name,
            format!("{what} is not in aios.toml, so {consequence}"),
        ));
    }
}

pub fn undefined_tool(config: &Config, code: Code, name: &Text, message: String) -> Diagnostic {
    let others = config.tools.keys().chain(config.mcp.keys()).filter(|it| **it != name.value);
    Diagnostic::new(code, name.span, message)
        .help(format!("add `[tools.{name}]` with a `script` or an `mcp` server to aios.toml"))
        .did_you_mean(closest(name, others))
}

/// `versioned` is the Tool whose requirement the server must meet.
fn mcp(server: &str, tool: Option<&String>, versioned: Option<&Tool>) -> Work {
    let version = versioned.and_then(|tool| tool.version.as_ref()).map(ToString::to_string);
    Work::Mcp(Box::new(McpTool { server: server.into(), tool: tool.cloned(), version }))
}
