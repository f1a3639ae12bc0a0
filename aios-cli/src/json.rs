//! The JSON of `run`, `resume` and `show`. Fields may be added, and none may change.

use std::path::PathBuf;

use aios_run::{CheckResult, Report, RunFolder, RunStatus, StepReport, StepStatus};
use aios_spec::model::ExecutorKind;
use aios_spec::plan::Estimate;
use indexmap::IndexMap;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
pub struct RunJson<'r> {
    run_id: &'r str,
    status: RunStatus,
    workflow: &'r PathBuf,
    started_at: Option<Timestamp>,
    duration_ms: u64,
    cost_usd: Option<f64>,
    estimate: &'r Estimate,
    error: &'r Option<String>,
    outputs: IndexMap<String, &'r Value>,
    /// Results that were not persisted, of a run that has succeeded.
    not_kept: Vec<String>,
    state_file: Option<PathBuf>,
    output_folder: Option<PathBuf>,
    steps: Vec<StepJson<'r>>,
}

#[derive(Serialize)]
struct StepJson<'r> {
    id: &'r str,
    task: &'r str,
    executor: ExecutorKind,
    status: StepStatus,
    attempts: u32,
    duration_ms: u64,
    cost_usd: Option<f64>,
    error: &'r Option<String>,
    reason: &'r Option<String>,
    cache_miss: &'r Option<String>,
    checks: &'r [CheckResult],
}

impl<'r> RunJson<'r> {
    pub fn of(report: &'r Report, folder: &RunFolder) -> RunJson<'r> {
        let (mut outputs, mut not_kept) = (IndexMap::new(), Vec::new());
        for (name, result) in report.results() {
            match &result.value {
                Some(value) => drop(outputs.insert(name, &**value)),
                None => not_kept.push(name),
            }
        }
        RunJson {
            run_id: &report.opening.run_id,
            status: report.status,
            workflow: &report.opening.workflow,
            started_at: report.started_at,
            duration_ms: report.duration_ms,
            cost_usd: report.cost_usd(),
            estimate: &report.opening.estimate,
            error: &report.error,
            outputs,
            not_kept,
            state_file: folder.written_state(report),
            output_folder: folder.written_outputs(report),
            steps: report.steps.iter().map(StepJson::of).collect(),
        }
    }
}

impl<'r> StepJson<'r> {
    fn of(step: &'r StepReport) -> StepJson<'r> {
        StepJson {
            id: &step.info.id,
            task: &step.info.task,
            executor: step.info.executor,
            status: step.status,
            attempts: step.attempts,
            duration_ms: step.duration_ms,
            cost_usd: step.cost_usd,
            error: &step.error,
            reason: &step.reason,
            cache_miss: &step.cache_miss,
            checks: &step.checks,
        }
    }
}
