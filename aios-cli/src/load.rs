//! Reads the workflows and the values that a command names, and shows what is wrong with them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use aios_contract::{Board, Foreman, Project};
use aios_run::{Given, Options, Recording};
use aios_spec::{
    Analysis, CONFIG_FILE, Config, Diagnostic, Disk, Files, Severity, Workflow, closest,
};
use anyhow::{Context, bail};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::{args, terminal, words};

/// More than this are only counted: `validate` is the place to read them.
const WARNINGS_SHOWN: usize = 3;
const ERRORS_SHOWN: usize = 20;

pub fn analyse(paths: &[PathBuf]) -> anyhow::Result<Analysis<'static>> {
    analyse_for(paths, &[])
}

/// With `targets`, only those steps and what they need.
pub fn analyse_for(paths: &[PathBuf], targets: &[String]) -> anyhow::Result<Analysis<'static>> {
    let mut analysis =
        Analysis::new(&Disk, std::env::current_dir().context("cannot find the current folder")?);
    analysis.aim_at(targets);
    for path in paths {
        analysis.add(&absolute(path)?)?;
    }
    if analysis.workflows.is_empty() && !targets.is_empty() {
        let whole = analyse(paths)?;
        let tasks: Vec<_> = whole
            .workflows
            .iter()
            .flat_map(|it| &it.plan.steps)
            .map(|step| step.task.name.as_str())
            .collect();
        let slips = targets
            .iter()
            .filter(|it| !tasks.contains(&it.as_str()))
            .find_map(|it| closest(it, &tasks));
        let help = slips.map_or("`aios graph` lists the tasks".into(), |meant| {
            format!("did you mean `{meant}`?")
        });
        bail!("no workflow there has `{}`; {help}", targets.join("` and `"));
    }
    Ok(analysis)
}

/// Resolves the folders but not the file: a link to a shared workflow runs where the link is.
fn absolute(path: &Path) -> anyhow::Result<PathBuf> {
    let full =
        std::path::absolute(path).with_context(|| format!("cannot find `{}`", path.display()))?;
    let resolved = match (full.is_dir(), full.parent(), full.file_name()) {
        (false, Some(folder), Some(name)) => folder.canonicalize().map(|folder| folder.join(name)),
        _ => full.canonicalize(),
    };
    Ok(resolved.unwrap_or(full))
}

/// The one workflow at `path`, unless a diagnostic `is_fatal`.
pub fn workflow(
    mut analysis: Analysis,
    path: &Path,
    is_fatal: impl Fn(&Diagnostic) -> bool,
) -> anyhow::Result<Workflow> {
    let shown = words::path(path);
    refuse(&analysis, &shown, is_fatal)?;
    if analysis.workflows.len() > 1 {
        let paths: Vec<_> = analysis.workflows.iter().map(|it| words::path(&it.path)).collect();
        bail!("{shown} holds {} workflows; name one of them: {}", paths.len(), paths.join(", "));
    }
    mention_lesser_problems(&analysis, &shown);
    analysis.workflows.pop().with_context(|| format!("{shown} has no task"))
}

/// The workflow at `path`, if it has no error but in the work of steps that `replay` stands in for.
pub fn runnable(
    path: &Path,
    Options { replay, targets, locked, .. }: &Options,
) -> anyhow::Result<Workflow> {
    let recording = replay.as_deref().map(Recording::read).transpose()?.unwrap_or_default();
    let mut analysis = analyse_for(&[path.to_owned()], targets)?;
    if *locked {
        analysis.check_locks();
    }
    if let [Workflow { plan, .. }] = analysis.workflows.as_slice() {
        analysis
            .diagnostics
            .retain(|it| !it.in_work_of.is_some_and(|id| recording.has(&plan[id].task)));
    }
    workflow(analysis, path, |diagnostic| diagnostic.severity(false) == Severity::Error)
}

pub fn given(args::Values { input, inputs }: &args::Values) -> anyhow::Result<Given> {
    let read = |path: &Path| -> anyhow::Result<Vec<(String, Value)>> {
        match aios_spec::data::parse(path, &Disk.read(path)?).map_err(anyhow::Error::msg)? {
            Value::Object(values) => {
                Ok(values.into_iter().map(|(name, it)| (name.nfc().collect(), it)).collect())
            }
            Value::Null => Ok(Vec::new()),
            _ => bail!("it should map each input's name to its value"),
        }
    };
    let values = inputs
        .as_ref()
        .map(|path| read(path).with_context(|| format!("cannot read {}", path.display())));
    let (texts, folder) = (input.clone(), std::env::current_dir()?);
    Ok(Given { values: values.transpose()?.unwrap_or_default(), texts, folder })
}

fn mention_lesser_problems(analysis: &Analysis, path: &str) {
    let problems: Vec<_> =
        analysis.diagnostics.iter().filter(|it| it.severity(false) != Severity::Note).collect();
    if problems.len() > WARNINGS_SHOWN {
        let total = words::count(problems.len(), "problem");
        return terminal::tell(&terminal::warning(&format!(
            "{path} has {total}; `aios validate` shows them"
        )));
    }
    for problem in problems {
        let place = analysis.sources.location(problem.span);
        terminal::tell(&terminal::warning(&format!(
            "{}:{}: {}",
            place.file, place.line, problem.message
        )));
    }
}

pub fn refuse(
    analysis: &Analysis,
    shown: &str,
    is_fatal: impl Fn(&Diagnostic) -> bool,
) -> anyhow::Result<()> {
    let fatal: Vec<_> = analysis.diagnostics.iter().filter(|it| is_fatal(it)).collect();
    for diagnostic in fatal.iter().take(ERRORS_SHOWN) {
        terminal::tell(
            &(diagnostic.render(&analysis.sources, false, console::colors_enabled_stderr())
                + "\n\n"),
        );
    }
    if !fatal.is_empty() {
        let rest = if fatal.len() > ERRORS_SHOWN { "; `aios validate` shows them all" } else { "" };
        bail!("{shown} has {}{rest}", words::count(fatal.len(), "error"));
    }
    Ok(())
}

pub fn config(root: &Path) -> anyhow::Result<Arc<Config>> {
    let mut analysis = analyse(&[])?;
    let config =
        if root.join(CONFIG_FILE).exists() { analysis.config(root) } else { Arc::default() };
    refuse(&analysis, CONFIG_FILE, |_| true).map(|()| config)
}

pub fn is_task_list(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"))
}

pub fn board(list: &Path) -> anyhow::Result<Board> {
    let list = absolute(list)?;
    let project = Project::of_list(&list);
    let config = config(&project.root)?;
    Ok(Board::new(project, &list, config)?)
}

/// What is left to do of a task list, with the `earlier` steps of a run that is resumed.
pub fn list_as_workflow(
    list: &Path,
    earlier: &[String],
    targets: &[String],
) -> anyhow::Result<Option<Workflow>> {
    let (board, mut analysis) = (board(list)?, analyse(&[])?);
    let Some(text) = board.as_workflow(earlier)? else { return Ok(None) };
    analysis.register_plugin(Foreman::NAME, semver::Version::new(1, 0, 0));
    analysis.aim_at(targets);
    analysis.add_text(&board.path, &board.project.root, text);
    workflow(analysis, list, |it| it.severity(false) == Severity::Error).map(Some)
}
