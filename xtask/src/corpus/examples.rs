//! The specification's example for each executor, as it is read.

use std::path::Path;
use std::time::Duration;

use super::Corpus;
use crate::checks::same;
use crate::product::write;
use aios_spec::model::{
    Backoff, Destination, ExecutorKind, Layer, Origin, Phase, Retry, Strategy, Task, TemplateKind,
};
use aios_spec::{Analysis, Code, Disk};
use anyhow::{Context, Result, ensure};

/// These would mean that a line of an example was not read.
const MISREAD: [Code; 8] = [
    Code::MisspeltKey,
    Code::MisplacedKey,
    Code::UnknownKey,
    Code::NotUnderstood,
    Code::BadValue,
    Code::BadType,
    Code::BrokenCode,
    Code::OmittedField,
];

/// The text of the first fence under the executor's heading.
pub fn example(folder: &Path, executor: &str) -> Result<String> {
    let specification = std::fs::read_to_string(folder.join("spec/task-format-v1.md"))?;
    let section = specification.split(&format!("\n### {executor} (")).nth(1);
    let fenced =
        section.and_then(|section| section.split("```yaml\n").nth(1)?.split("\n```").next());
    Ok(fenced.with_context(|| format!("there is no {executor} example"))?.to_owned())
}

fn task(folder: &Path, executor: &str) -> Result<Task> {
    let project = tempfile::tempdir()?;
    write(project.path(), "task.md", &example(folder, executor)?)?;
    let mut analysis = Analysis::new(&Disk, project.path().into());
    analysis.add(&project.path().join("task.md"))?;
    let misread = analysis.diagnostics.iter().find(|diagnostic| MISREAD.contains(&diagnostic.code));
    ensure!(misread.is_none(), "{executor}: {misread:?}");
    Ok(*analysis.workflows.remove(0).plan.steps.remove(0).task)
}

fn texts<T: ToString>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

pub fn fill_the_model(Corpus { folder, .. }: &Corpus) -> Result<()> {
    agente(&task(folder, "Agente")?)?;
    worker(&task(folder, "Worker")?)?;
    humano(&task(folder, "Humano")?)?;
    clone(&task(folder, "Clone")?)
}

fn agente(task: &Task) -> Result<()> {
    same!((task.id.as_str(), task.name.as_str()), ("3", "analyzeBrief"));
    same!(texts(&task.responsible), ["Ad Strategist"]);
    same!(
        (task.executor.as_deref(), task.layer),
        (Some(&ExecutorKind::Agente), Some(Layer::Strategy))
    );
    same!(task.inputs.iter().map(|input| input.required).collect::<Vec<_>>(), [true, true, false]);
    same!(task.inputs[0].origin.as_deref(), Some(&Origin::UserInput));
    same!(texts(&task.inputs[0].validation), ["length >= 50"]);
    same!(
        (task.inputs[2].ty.members().len(), texts(&task.inputs[2].default)),
        (2, texts(["null"]))
    );
    same!(*task.outputs[0].destinations[0], Destination::State(Some("ad-spec.json".into())));
    same!(task.outputs[0].persisted, true);

    same!(
        task.checklist.iter().map(|it| it.phase).collect::<Vec<_>>(),
        [Phase::Pre, Phase::Post, Phase::Acceptance]
    );
    same!(task.checklist[1].validation.as_ref().map(|code| code.lines().count()), Some(2));
    same!(
        (task.checklist[2].story.as_deref(), task.checklist[2].test.is_some()),
        (Some("STORY-003"), true)
    );
    same!(
        (task.templates[0].kind, task.templates[0].variables.len()),
        (Some(TemplateKind::Prompt), 4)
    );
    same!(texts(&task.templates[0].version), ["^2.1.0"]);
    same!(
        (task.tools[0].name.as_str(), task.tools[0].shared_with.len(), task.scripts.len()),
        ("callAgent", 7, 0)
    );

    let performance = &task.performance;
    same!(
        (performance.duration_expected, performance.cost_estimated),
        (Some(Duration::from_secs(4)), Some(0.0025))
    );
    same!(
        (performance.runs_alone(), texts(&performance.skippable_when)),
        (true, texts(["ready_copy=true"]))
    );
    let handling = &task.error_handling;
    same!(
        (handling.strategy, handling.lets_others_continue, handling.fallback.is_some()),
        (Strategy::Fallback, true, true)
    );
    same!(
        handling.retry,
        Retry {
            max_attempts: 3,
            backoff: Backoff::Exponential,
            delay: Duration::from_secs(1),
            ..Retry::default()
        }
    );

    let metadata = &task.metadata;
    let facts = [
        &metadata.story,
        &metadata.version,
        &metadata.author,
        &metadata.created_at,
        &metadata.updated_at,
    ];
    same!(
        texts(facts.into_iter().flatten()),
        ["STORY-003", "2.0.0", "Creative Team", "2025-10-01", "2025-11-10"]
    );
    same!((texts(&metadata.dependencies), metadata.breaking_changes.len()), (texts(["Step 2"]), 0));
    Ok(())
}

fn worker(task: &Task) -> Result<()> {
    same!(
        (task.executor.as_deref(), task.layer),
        (Some(&ExecutorKind::Worker), Some(Layer::Config))
    );
    same!((task.inputs.len(), task.outputs[0].destinations.len(), task.checklist.len()), (2, 6, 3));
    same!(texts(&task.templates[0].schema), ["schemas/FormatConfig.json"]);
    let script = &task.scripts[0];
    same!(
        (script.path.as_str(), script.language.as_deref()),
        ("scripts/utils/format-loader.js", Some("javascript"))
    );
    same!((texts(&script.version), script.description.is_some()), (texts(["^1.0.0"]), true));
    same!((task.performance.cacheable, task.performance.cache_key.is_some()), (true, true));
    same!(texts(&task.performance.parallel_with), ["Step 2"]);
    same!(task.error_handling.notification, ["log", "email"]);
    Ok(())
}

fn humano(task: &Task) -> Result<()> {
    same!((task.executor.as_deref(), task.layer), (Some(&ExecutorKind::Humano), Some(Layer::Page)));
    same!(texts(task.inputs.iter().map(|input| &input.ty)), ["string", "object", "array<string>"]);
    same!(task.inputs[1].origin.as_deref(), Some(&Origin::State(Some("ad-spec.json".into()))));
    same!(task.inputs[2].origin.as_deref(), Some(&Origin::Config));
    same!(task.checklist.iter().map(|check| check.manual).collect::<Vec<_>>(), [false, true, true]);
    same!(task.templates[0].kind, Some(TemplateKind::Ui));
    same!(
        (task.performance.duration_expected, task.performance.cost_estimated),
        (Some(Duration::from_secs(180)), Some(5.0))
    );
    same!(
        (task.performance.skippable_when.len(), task.error_handling.retry.delay),
        (2, Duration::from_secs(600))
    );
    Ok(())
}

fn clone(task: &Task) -> Result<()> {
    same!(
        (task.id.as_str(), task.executor.as_deref(), task.layer),
        ("7c", Some(&ExecutorKind::Clone), Some(Layer::Atom))
    );
    let rules = task.clone.as_ref().context("there is no Clone Configuration")?;
    same!(
        texts(rules.heuristics.iter().chain(&rules.axioms)),
        ["heuristics", "axioms"].map(|it| format!("clones/brad_frost/{it}.yaml"))
    );
    same!(
        (rules.ai_fallback, task.tools.len(), task.scripts.len(), task.checklist.len()),
        (true, 3, 1, 4)
    );
    same!(
        (task.error_handling.strategy, task.error_handling.fallback.is_none()),
        (Strategy::Abort, true)
    );
    same!(texts(&task.metadata.dependencies), ["Step 7a", "Step 7b"]);
    Ok(())
}
