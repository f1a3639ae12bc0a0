//! What a coding agent waits for.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Bench, median};
use crate::product::{task_list, write};

pub const NAME: &str = "Hooks";
const FILES: usize = 20_000;

impl Bench {
    /// In a tree of 20,000 files, with a task in progress.
    pub(super) fn hooks(&self, rounds: usize) -> Result<Vec<(&'static str, Duration)>> {
        let project = tempfile::tempdir()?;
        let folder = project.path();
        for file in 0..FILES {
            write(
                folder,
                &format!("src/{}/{}/{file}.ts", file / 400, file / 20),
                &"export {};\n".repeat(200),
            )?;
        }
        let contract = json!({ "required_reads": ["src/0/0/0.ts"], "files_expected": [{ "path": "src/0/0/1.ts", "op": "modify" }] });
        write(folder, "task-list.json", &task_list(contract, "true"))?;
        write(folder, ".gitignore", "*.log\n")?;
        // A file that was made a moment before the start is hashed again at every check.
        std::thread::sleep(Duration::from_millis(50));
        let (start, _) = self.time(&self.aios.0, &["task", "start", "T1"], folder)?;
        self.time(&self.aios.0, &["task", "read", "src/0/0/0.ts"], folder)?;
        write(folder, "src/0/0/1.ts", "changed")?;

        let typical = |program: &Path, event: Value| {
            write(folder, super::STDIN, &event.to_string())?;
            let times =
                (0..=rounds * 10).map(|_| Ok(self.time(program, &["hook", "claude"], folder)?.0));
            anyhow::Ok(median(times.collect::<Result<_>>()?).unwrap_or_default())
        };
        let tool = |name, path| json!({ "hook_event_name": name, "tool_name": "Edit", "tool_input": { "file_path": path } });
        let stop = json!({ "hook_event_name": "Stop" });
        let rows = vec![
            ("An empty process", typical("true".as_ref(), json!({}))?),
            ("The hook before an edit", typical(&self.aios.0, tool("PreToolUse", "src/0/0/1.ts"))?),
            ("The hook after an edit", typical(&self.aios.0, tool("PostToolUse", "src/0/0/1.ts"))?),
            (
                "The Stop hook in a tree of 20,000 files, with one empty command",
                typical(&self.aios.0, stop.clone())?,
            ),
            ("`aios task start` in that tree, once", start),
        ];
        write(folder, "src/49/999/19999.ts", "a stray")?;
        for event in [stop, tool("PreToolUse", "src/0/0/2.ts")] {
            ensure!(
                typical(&self.aios.0, event)
                    .is_err_and(|it| it.to_string().contains("outside the contract")),
                "the hook does not block"
            );
        }
        Ok(rows)
    }
}
