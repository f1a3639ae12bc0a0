//! `aios task verify` and `complete`

use aios_contract::{Holding, Status, Verdict};
use anyhow::Context;
use serde_json::json;

use super::Desk;
use crate::exit::Exit;
use crate::runtime::unless_interrupted;

impl Desk {
    pub(super) fn verify(&self, id: Option<&str>, base: Option<&str>) -> anyhow::Result<Exit> {
        let verdicts = match base {
            Some(revision) => {
                unless_interrupted(self.board.verify_since(revision, id))?.transpose()?
            }
            None => {
                let id =
                    id.context("name a task, or add `--base REVISION` to check all since then")?;
                unless_interrupted(self.board.verify(id))?.transpose()?.map(|verdict| vec![verdict])
            }
        };
        let Some(verdicts) = verdicts else { return Ok(Exit::Interrupted) };
        let passed = verdicts.iter().all(|it| it.passed);
        let json = if id.is_some() {
            json!(verdicts[0])
        } else {
            json!({ "passed": passed, "tasks": verdicts })
        };
        let ending = |it: &Verdict| {
            if it.passed { "has kept its contract" } else { "has not kept its contract" }
        };
        let reports: Vec<_> = verdicts
            .iter()
            .map(|it| format!("{}{} {}.\n", clauses(it), it.task_id, ending(it)))
            .collect();
        self.say(&json, &reports.join("\n")).map(|_| Exit::of(passed))
    }

    pub(super) fn complete(&self, id: &str) -> anyhow::Result<Exit> {
        if self.board.was_verified(id)? {
            return self.say(&json!({ "task_id": id, "passed": true, "status": Status::Completed, "clauses": [], "companions": [] }), &format!("{id} was completed already.\n"));
        }
        let Some(completion) = unless_interrupted(self.board.complete(id))?.transpose()? else {
            return Ok(Exit::Interrupted);
        };
        let ending = match (completion.verdict.passed, completion.companions.join(", ")) {
            (false, _) => {
                "is not completed. Mend what is marked ✗, and complete it again".to_owned()
            }
            (true, none) if none.is_empty() => "is completed".to_owned(),
            (true, companions) => format!("is completed. It is followed by {companions}"),
        };
        self.say(&completion, &format!("{}{id} {ending}.\n", clauses(&completion.verdict)))?;
        Ok(Exit::of(completion.verdict.passed))
    }
}

fn clauses(verdict: &Verdict) -> String {
    let lines = verdict.clauses.iter().map(|clause| {
        let mark = match clause.result {
            Holding::Passed => '✓',
            Holding::Failed | Holding::CouldNotCheck => '✗',
            Holding::Unchecked => '?',
        };
        format!("{mark} {}\n", clause.to_string().replace('\n', "\n    "))
    });
    lines.collect()
}
