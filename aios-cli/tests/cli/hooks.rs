//! `aios hook`, with events in each client's form.

use serde_json::{Value, json};

use crate::board::{listing, task};
use crate::project::{Project, Ran};

const RULES: &str = "one\ntwo\nthree\n";

fn guarded() -> Project {
    listing(&[task("T1", &["modify src/a.ts"], json!({ "required_reads": ["RULES.md"] }))])
        .with("RULES.md", RULES)
        .with("src/a.ts", "old")
}

impl Project {
    fn hear(&self, name: &str, mut event: Value) -> Ran {
        let fields = event.as_object_mut().unwrap();
        fields.insert("hook_event_name".into(), name.into());
        fields.entry("session_id").or_insert("one".into());
        fields.entry("cwd").or_insert(json!(self.path("")));
        let ran = self.fed(&["hook", "claude"], &event.to_string());
        assert_eq!(
            (ran.stdout.as_str(), ran.stderr.is_empty()),
            ("", ran.code == 0),
            "{}",
            ran.stderr
        );
        ran
    }

    fn is_to_write(&self, path: &str) -> Ran {
        self.hear(
            "PreToolUse",
            json!({ "tool_name": "Edit", "tool_input": { "file_path": self.path(path) } }),
        )
    }

    fn has_read(&self, first: usize, count: usize) {
        let response = json!({ "file": { "startLine": first, "numLines": count } });
        self.hear("PostToolUse", json!({ "tool_name": "Read", "tool_input": { "file_path": self.path("RULES.md") }, "tool_response": response })).exits(0);
    }

    fn has_run(&self, agent: &str, command: &str, printed: &str) {
        self.hear("PostToolUse", json!({ "session_id": agent, "tool_name": "Bash", "tool_input": { "command": command }, "tool_response": printed })).exits(0);
    }

    fn stops(&self) -> Ran {
        self.hear("Stop", json!({}))
    }
}

#[test]
fn with_no_task_in_progress_everything_is_allowed_and_no_trouble_blocks() {
    let project = guarded();
    project.is_to_write("anything").exits(0);
    project.stops().exits(0);
    project.fed(&["hook", "codex", "--new-flag"], "not JSON").exits(1).says("one hook event");
    assert!(!project.path(".aios").exists());
}

#[test]
fn a_write_waits_for_the_whole_read_and_stays_inside_the_contract() {
    let project = guarded().with(".gitignore", "build/").started("T1");
    project.has_read(1, 2);
    project.is_to_write("src/a.ts").exits(2).says("T1 must first read all of RULES.md");
    project.has_read(3, 1);
    std::os::unix::fs::symlink("src", project.path("link")).unwrap();
    for allowed in ["src/a.ts", "link/a.ts", "new/../src/a.ts", "build/deep/out.js", "../outside"] {
        project.is_to_write(allowed).exits(0);
    }
    project
        .is_to_write("link/b.ts")
        .exits(2)
        .says("src/b.ts is outside the contract. T1 may only modify src/a.ts");
    project.is_to_write("task-list.json").exits(2).says("only through `aios task`");
    project.is_to_write(".aios/tasks/open/x").exits(2);
}

#[test]
fn codex_and_gemini_are_understood() {
    let patch = |files: &str| json!({ "tool_name": "apply_patch", "tool_input": { "command": format!("*** Begin Patch\n{files}\n*** End Patch") } });
    let project = guarded().started("T1");
    project.has_run("one", "head -1 RULES.md", "one\n");
    project.hear("PreToolUse", patch("*** Update File: src/a.ts")).exits(2).says("required_reads");
    project.has_run("one", "cat -n RULES.md", "1\tone\n2\ttwo\n3\tthree\n");
    project.hear("PreToolUse", patch("*** Update File: src/a.ts\n+*** Add File: text")).exits(0);
    project
        .hear("PreToolUse", patch("*** Update File: src/a.ts\n*** Move to: b.ts"))
        .exits(2)
        .says("b.ts is outside");

    let project = guarded().started("T1");
    let write = json!({ "cwd": project.path("src"), "tool_name": "replace", "tool_input": { "file_path": "a.ts" } });
    for (response, code) in [
        (json!({ "error": {} }), 2),
        (json!({ "llmContent": "IMPORTANT: cut\nShowing lines 1-2 of 3" }), 2),
        (json!({ "llmContent": RULES }), 0),
    ] {
        project.hear("AfterTool", json!({ "tool_name": "read_file", "tool_input": { "file_path": "RULES.md" }, "tool_response": response })).exits(0);
        project.hear("BeforeTool", write.clone()).exits(code);
    }
    project.hear("AfterAgent", json!({})).exits(2).says("modify src/a.ts");
}

#[test]
fn an_edit_through_the_shell_before_the_read_must_be_reverted_and_redone() {
    let project = guarded().started("T1").with("src/a.ts", "new");
    project.has_run("one", "sed", "");
    project.has_read(1, 3);
    project.stops().exits(2).says("src/a.ts changed before it was read; revert that");
    for content in ["old", "new"] {
        project.write("src/a.ts", content);
        project.has_run("one", "sed", "");
    }
    project.stops().exits(0);
    assert_eq!(project.status("T1"), "in_progress");
    project.task(&["complete", "T1"]).exits(0).prints("✓ required_reads RULES.md\n");
}

#[test]
fn the_fifth_blocked_stop_fails_the_task() {
    let project = guarded().started("T1");
    project.hear("Stop", json!({ "background_tasks": [{ "type": "subagent" }] })).exits(0);
    project.hear("SubagentStop", json!({ "agent_id": "helper" })).exits(0);
    for count in 1..5 {
        project.stops().exits(2).says(&format!("stop {count} of 5")).says("aios task fail T1");
    }
    project.stops().exits(2).says("The task has now failed");
    project.stops().exits(0);
    assert_eq!(project.status("T1"), "failed");
}

#[test]
fn an_event_belongs_to_the_task_that_its_agent_started_or_was_given() {
    let project =
        listing(&[task("T1", &["create a"], json!({})), task("T2", &["create b"], json!({}))])
            .started("T1");
    project.has_run("one", "aios task start T1", "");
    project.has_run("two", "aios task next", &project.task(&["next"]).stdout);
    project.is_to_write("a").exits(0);
    project.is_to_write("b").exits(2);
    project.write("a", "");
    project.stops().exits(0);
    project.hear("Stop", json!({ "session_id": "two" })).exits(2).says("T2 is not done");
    project.env("AIOS_TASK", "T2").stops().exits(2).says("T2 is not done");
}

#[test]
fn installing_and_uninstalling_touch_only_our_own_entries() {
    let own = format!(
        "{:#}\n",
        json!({ "theme": "dark", "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": "say done" }] }] } })
    );
    for (client, file) in [
        ("claude", ".claude/settings.json"),
        ("codex", ".codex/hooks.json"),
        ("gemini", ".gemini/settings.json"),
    ] {
        let project = guarded().with(file, &own);
        project.aios(&["-C", "src", "hook", "install", client]).exits(0);
        let installed = project.read(file);
        assert!(
            installed.contains(&format!("aios hook {client}")) && installed.contains("say done")
        );
        project.aios(&["hook", "install", client]).exits(0);
        assert_eq!(project.read(file), installed);
        project.aios(&["hook", "uninstall", client]).exits(0);
        assert_eq!(project.read(file), own);

        project.write(file, "{ broken");
        project.aios(&["hook", "install", client]).exits(2).says("not valid JSON");
        assert_eq!(project.read(file), "{ broken");
    }
}
