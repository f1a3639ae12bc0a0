//! All that is known of one step.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use aios_run::{Lack, StepReport, StepStatus};
use serde_json::{Value, json};

use super::Viewer;
use crate::Project;

const LOG_BYTES: u64 = 64 << 10;

impl Viewer<'_> {
    /// Its question has a form only where there is a `project` to take the answer.
    pub fn step(&self, id: &str, project: Option<&dyn Project>) -> Result<Value, String> {
        let step = self.find(id)?;
        let outputs = step
            .outputs
            .iter()
            .map(|it| self.value(step, &it.name, it.value.as_deref().ok_or("not kept")));
        Ok(json!({
            "row": self.row(step),
            "model": step.model,
            "tokens": step.tokens,
            "error": step.error,
            "reason": step.reason,
            "cache_miss": step.cache_miss,
            "answers": step.answers,
            "checks": step.checks,
            "inputs": self.inputs(step),
            "outputs": match step.open_question().filter(|it| !it.outputs.is_empty()) {
                Some(question) => self.values(step, &question.outputs),
                None => outputs.collect(),
            },
            "log": end_of(&self.folder.log_path(id)),
            "question": step.open_question().map(|question| self.question(step, question, project)),
        }))
    }

    fn inputs(&self, step: &StepReport) -> Value {
        if let Some(question) = step.open_question() {
            return self.values(step, &question.inputs);
        }
        let has_begun = step.attempts > 0 || step.status <= StepStatus::Failed;
        let input = |name: &String| {
            let value = self.outline.input(step, name);
            let value = value.as_deref().map_err(|lack| match lack {
                Lack::NotGiven => "not given, so any default or setting applies",
                Lack::NotKept if has_begun => "not kept",
                Lack::NotKept => "no value yet",
            });
            self.value(step, name, value)
        };
        step.info.wires.iter().map(|(name, _)| input(name)).collect()
    }
}

fn end_of(log: &Path) -> Option<Value> {
    let (mut file, mut bytes) = (File::open(log).ok()?, Vec::new());
    let start = file.metadata().ok()?.len().saturating_sub(LOG_BYTES);
    file.seek(SeekFrom::Start(start))
        .and_then(|_| file.take(LOG_BYTES).read_to_end(&mut bytes))
        .ok()?;
    Some(
        json!({ "text": console::strip_ansi_codes(&String::from_utf8_lossy(&bytes)), "is_cut": start > 0 }),
    )
}
