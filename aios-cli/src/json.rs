//! The JSON of `run`, `resume` and `show`. Fields may be added, and none may change.

use std::path::PathBuf;

use aios_plugin_api::{Tokens, Values};
use aios_run::{
    Blank, CheckResult, Outline, Report, RunFolder, RunStatus, Signature, StepReport, StepStatus,
};
use aios_spec::model::{ExecutorKind, Phase};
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
    /// The part of the cost that is known, which is what a budget counts.
    known_cost_usd: f64,
    tokens: Option<Tokens>,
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
    model: &'r Option<String>,
    tokens: Option<Tokens>,
    answers: &'r [Signature],
    question: Option<QuestionJson<'r>>,
    /// Its items, its rounds, or the steps of its workflow.
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Vec<StepJson<'r>>>,
}

#[derive(Serialize)]
struct QuestionJson<'r> {
    id: &'r str,
    phase: Option<Phase>,
    criteria: &'r [String],
    fields: &'r [Blank],
    inputs: &'r Values,
    outputs: &'r Values,
    note: &'r Option<String>,
    asked_at: Timestamp,
    deadline: Option<Timestamp>,
    command: String,
    /// An answer that the run has yet to take up.
    answered: Option<Signature>,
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
        let outline = report.outline();
        RunJson {
            run_id: &report.opening.run_id,
            status: report.status,
            workflow: &report.opening.workflow,
            started_at: report.started_at,
            duration_ms: report.duration_ms,
            cost_usd: report.cost().usd(),
            known_cost_usd: report.cost().known_usd,
            tokens: report.tokens(),
            estimate: &report.opening.estimate,
            error: &report.error,
            outputs,
            not_kept,
            state_file: folder.written_state(report),
            output_folder: folder.written_outputs(report),
            steps: report.own().iter().map(|step| StepJson::of(step, &outline, folder)).collect(),
        }
    }
}

impl<'r> StepJson<'r> {
    fn of(step: &'r StepReport, outline: &Outline<'r>, folder: &RunFolder) -> StepJson<'r> {
        StepJson {
            id: &step.info.id,
            task: &step.info.task,
            executor: step.info.executor,
            status: step.status,
            attempts: step.attempts,
            duration_ms: step.duration_ms,
            cost_usd: outline.cost(step).usd(),
            error: &step.error,
            reason: &step.reason,
            cache_miss: &step.cache_miss,
            checks: &step.checks,
            model: &step.model,
            tokens: step.tokens,
            answers: &step.answers,
            steps: step.info.contains.as_ref().map(|_| {
                outline.inside(step).iter().map(|it| StepJson::of(it, outline, folder)).collect()
            }),
            question: step.open_question().map(|question| QuestionJson {
                id: &question.id,
                phase: question.phase,
                criteria: &question.criteria,
                fields: &question.blanks,
                inputs: &question.inputs,
                outputs: &question.outputs,
                note: &question.note,
                asked_at: question.asked_at,
                deadline: question.deadline,
                command: question.command(&folder.id, &step.info.id),
                answered: folder.answerer(question),
            }),
        }
    }
}
