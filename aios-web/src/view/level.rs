//! The workflow's own steps, or those inside one of them.

use std::collections::BTreeMap;

use aios_run::{Contains, StepReport, StepStatus};
use serde_json::{Value, json};

use super::Viewer;

/// Of more, those that need attention are shown first.
const MOST_STEPS: usize = 2000;

impl<'r> Viewer<'r> {
    pub fn level(&self, container: Option<&str>) -> Result<Value, String> {
        let container = container.map(|id| self.find(id)).transpose()?;
        let mut steps = match container {
            Some(container) => self.outline.inside(container).to_vec(),
            None => self.report.own().iter().collect(),
        };
        let mut counts = BTreeMap::<_, usize>::new();
        steps.iter().for_each(|step| *counts.entry(step.status).or_default() += 1);
        let left_out = steps.len().saturating_sub(MOST_STEPS);
        if left_out > 0 {
            let is_quiet = |status: StepStatus| {
                status.is_finished()
                    || matches!(
                        status,
                        StepStatus::Pending | StepStatus::Blocked | StepStatus::Cancelled
                    )
            };
            steps.sort_by_key(|step| is_quiet(step.status));
            steps.truncate(MOST_STEPS);
        }
        let mut trail: Vec<_> = std::iter::successors(container, |it| self.outline.container(it))
            .map(|it| self.row(it))
            .collect();
        trail.reverse();
        let (report, opening) = (self.report, &self.report.opening);
        Ok(json!({
            "run": {
                "run_id": opening.run_id,
                "workflow": opening.workflow.to_string_lossy(),
                "status": report.status,
                "started_at": report.started_at,
                "clock_ms": report.clock_ms(),
                "cost_usd": report.cost().usd(),
                "error": report.error,
            },
            "trail": trail,
            "counts": Vec::from_iter(counts),
            "steps": Vec::from_iter(steps.iter().map(|step| self.row(step))),
            "left_out": left_out,
            "graph": (left_out == 0).then(|| self.layouts.of(&steps)),
        }))
    }

    pub(super) fn row(&self, step: &'r StepReport) -> Value {
        let contains = step.info.contains.as_ref().map(|contains| {
            let inside = self.outline.inside(step);
            let noun = match contains {
                Contains::Items(_) => "item",
                Contains::Rounds => "round",
                Contains::Workflow => "step",
            };
            json!({ "noun": noun, "total": inside.len() })
        });
        json!({
            "id": step.info.id,
            "task": step.info.task,
            "executor": step.info.executor,
            "status": step.status,
            "attempts": step.attempts,
            "span_ms": step.span_ms,
            "duration_ms": step.duration_ms,
            "cost_usd": self.outline.cost(step).usd(),
            "questions": self.outline.walk(step).filter(|it| it.open_question().is_some()).count(),
            "question": step.open_question().map(|it| (&it.id, self.folder.is_closed(it))),
            "contains": contains,
        })
    }
}
