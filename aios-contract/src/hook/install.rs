//! Puts our hooks in a client's settings and takes them out, and touches nothing else there.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::error::{At, Error};
use crate::list::Document;

/// A hook that times out allows, so Stop gets time for the contract's commands.
const STOP_SECONDS: u64 = 1800;
const TOOL_SECONDS: u64 = 30;

pub struct Client {
    pub name: &'static str,
    settings: &'static str,
    /// Which tools the hook hears of.
    tools: &'static str,
    tool_events: &'static [&'static str],
    stop_events: &'static [&'static str],
    units_a_second: u64,
    /// What the user must still do or know.
    pub advice: &'static str,
}

impl Client {
    pub const ALL: [Client; 3] = [
        Client {
            name: "claude",
            settings: ".claude/settings.json",
            tools: "Read|Write|Edit|MultiEdit|NotebookEdit|Bash",
            tool_events: &["PreToolUse", "PostToolUse", "PostToolUseFailure"],
            stop_events: &["Stop", "SubagentStop"],
            units_a_second: 1,
            advice: "Start Claude Code in this folder: in a subfolder, or with --bare, it loads no hooks.",
        },
        Client {
            name: "codex",
            settings: ".codex/hooks.json",
            tools: "apply_patch|Bash",
            tool_events: &["PreToolUse", "PostToolUse"],
            stop_events: &["Stop", "SubagentStop"],
            units_a_second: 1,
            advice: "Codex runs a hook only once you have trusted it there.",
        },
        Client {
            name: "gemini",
            settings: ".gemini/settings.json",
            tools: "read_file|write_file|replace|run_shell_command",
            tool_events: &["BeforeTool", "AfterTool"],
            stop_events: &["AfterAgent"],
            units_a_second: 1000,
            advice: "Start Gemini in this folder, and trust it: otherwise it loads no hooks.",
        },
    ];

    fn is_ours(&self, hook: &Value) -> bool {
        let words = hook["command"].as_str().and_then(shlex::split).unwrap_or_default();
        matches!(words.as_slice(), [program, verb, client] if Path::new(program).ends_with("aios") && verb == "hook" && client == self.name)
    }
}

/// `program` is how the client is to call aios. Gives the settings' path.
pub fn install(client: &Client, root: &Path, program: &str) -> Result<PathBuf, Error> {
    let mut settings = without_ours(client, root)?;
    let command = format!("{} hook {}", shlex::try_quote(program).at(root)?, client.name);
    let hooks = |seconds| json!([{ "type": "command", "command": command, "timeout": seconds * client.units_a_second }]);
    let on_tools = client
        .tool_events
        .iter()
        .map(|event| (event, json!({ "matcher": client.tools, "hooks": hooks(TOOL_SECONDS) })));
    for (event, group) in on_tools.chain(
        client.stop_events.iter().map(|event| (event, json!({ "hooks": hooks(STOP_SECONDS) }))),
    ) {
        let groups = &mut settings.value["hooks"][event];
        match groups {
            Value::Array(groups) => groups.push(group),
            Value::Null => *groups = json!([group]),
            _ => {
                return Err(format!("`hooks.{event}` should be a list; nothing was changed"))
                    .at(&settings.path);
            }
        }
    }
    settings.save().map(|()| settings.path)
}

pub fn uninstall(client: &Client, root: &Path) -> Result<PathBuf, Error> {
    let settings = without_ours(client, root)?;
    if settings.path.exists()
        && Document::open(&settings.path, Some(json!({})))?.value != settings.value
    {
        settings.save()?;
    }
    Ok(settings.path)
}

/// Whatever held nothing but our hooks goes with them.
fn without_ours(client: &Client, root: &Path) -> Result<Document, Error> {
    let mut settings = Document::open(&root.join(client.settings), Some(json!({})))?;
    let is_in_shape = settings.value.is_object()
        && (settings.value["hooks"].is_null() || settings.value["hooks"].is_object());
    if !is_in_shape {
        return Err("it should be an object, and so should its `hooks`; nothing was changed")
            .at(&settings.path);
    }
    let is_emptied = |list: Option<&mut Value>, is_ours: &dyn Fn(&mut Value) -> bool| {
        let Some(items) = list.and_then(Value::as_array_mut).filter(|items| !items.is_empty())
        else {
            return false;
        };
        items.retain_mut(|item| !is_ours(item));
        items.is_empty()
    };
    if let Some(events) =
        settings.value.get_mut("hooks").and_then(Value::as_object_mut).filter(|it| !it.is_empty())
    {
        events.retain(|_, groups| {
            !is_emptied(Some(groups), &|group| {
                is_emptied(group.get_mut("hooks"), &|hook| client.is_ours(hook))
            })
        });
        if events.is_empty() {
            settings
                .value
                .as_object_mut()
                .into_iter()
                .for_each(|it| drop(it.shift_remove("hooks")));
        }
    }
    Ok(settings)
}
