//! What Claude Code, Codex and Gemini tell a hook, in one form. Unknown fields are passed over.

use std::path::PathBuf;

use serde_json::Value;

use crate::error::{Error, refuse};

const PATCH_MARKS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

pub struct Event(Value);

#[derive(PartialEq)]
pub enum Moment {
    BeforeTool,
    AfterTool,
    Stop,
    Other,
}

impl Event {
    pub fn parse(bytes: &[u8]) -> Result<Event, Error> {
        serde_json::from_slice(bytes)
            .map(Event)
            .or_else(|why| refuse(format!("stdin should hold one hook event, as JSON: {why}")))
    }
    fn text(&self, key: &str) -> &str {
        self.0[key].as_str().unwrap_or_default()
    }

    pub fn moment(&self) -> Moment {
        match self.text("hook_event_name") {
            "PreToolUse" | "BeforeTool" => Moment::BeforeTool,
            "PostToolUse" | "PostToolUseFailure" | "AfterTool" => Moment::AfterTool,
            "Stop" | "SubagentStop" | "AfterAgent" => Moment::Stop,
            _ => Moment::Other,
        }
    }

    pub fn folder(&self) -> PathBuf {
        std::env::current_dir().unwrap_or_default().join(self.text("cwd"))
    }

    pub fn session(&self) -> &str {
        self.text("session_id")
    }

    /// Subagents share their parent's session.
    pub fn agent(&self) -> String {
        if self.is_subagent() {
            format!("{}/{}", self.session(), self.text("agent_id"))
        } else {
            self.session().to_owned()
        }
    }

    pub fn is_subagent(&self) -> bool {
        !self.text("agent_id").is_empty() || self.text("hook_event_name") == "SubagentStop"
    }

    /// Claude stops while its subagents work, and is woken when they end.
    pub fn awaits_subagents(&self) -> bool {
        let mut tasks = self.0["background_tasks"].as_array().into_iter().flatten();
        !self.is_subagent()
            && tasks.any(|task| task["type"].as_str().is_none_or(|kind| kind == "subagent"))
    }

    fn path(&self) -> Option<&str> {
        ["file_path", "notebook_path", "absolute_path"]
            .into_iter()
            .find_map(|key| self.0["tool_input"][key].as_str())
    }

    /// The files that the tool is about to write. What a shell writes is found on the disk instead.
    pub fn writes(&self) -> Vec<&str> {
        match self.text("tool_name") {
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" | "write_file" | "replace" => {
                self.path().into_iter().collect()
            }
            "apply_patch" => {
                let lines = self.0["tool_input"]["command"].as_str().unwrap_or_default().lines();
                lines
                    .filter_map(|line| {
                        PATCH_MARKS.iter().find_map(|mark| line.trim_start().strip_prefix(mark))
                    })
                    .map(str::trim)
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// The file that the tool has read, and its first and last line if that was not all of it.
    pub fn read(&self) -> Option<(&str, Option<(usize, usize)>)> {
        let (input, response) = (&self.0["tool_input"], &self.0["tool_response"]);
        let has_failed =
            self.text("hook_event_name") == "PostToolUseFailure" || !response["error"].is_null();
        if has_failed || !["Read", "read_file"].contains(&self.text("tool_name")) {
            return None;
        }
        let number = |value: &Value| value.as_u64().map(|number| number as usize);
        let by_claude = || {
            let (first, count) =
                (number(&response["file"]["startLine"])?, number(&response["file"]["numLines"])?);
            Some((first, (first + count).saturating_sub(1)))
        };
        let by_gemini = || {
            let notice =
                response["llmContent"].as_str()?.trim_start().strip_prefix("IMPORTANT:")?;
            let (first, rest) = notice.split_once("Showing lines ")?.1.split_once('-')?;
            Some((first.parse().ok()?, rest.split(' ').next()?.parse().ok()?))
        };
        let lines = by_claude().or_else(by_gemini);
        let asked_for_a_part = ["offset", "limit", "start_line", "end_line", "pages"]
            .iter()
            .any(|key| !input[key].is_null());
        let is_seen_whole = response["llmContent"].is_string();
        (lines.is_some() || !asked_for_a_part || is_seen_whole).then_some((self.path()?, lines))
    }

    /// A shell command that has ended, and what it printed.
    pub fn shell(&self) -> Option<(&str, &str)> {
        let response = &self.0["tool_response"];
        let printed = [response, &response["stdout"], &response["llmContent"]]
            .into_iter()
            .find_map(Value::as_str);
        let is_shell = ["Bash", "run_shell_command"].contains(&self.text("tool_name"));
        Some((
            self.0["tool_input"]["command"].as_str().filter(|_| is_shell)?,
            printed.unwrap_or_default(),
        ))
    }
}
