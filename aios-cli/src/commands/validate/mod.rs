//! `aios validate`

mod grouped;

use std::mem::ManuallyDrop;

use aios_spec::{Analysis, Severity};
use serde_json::{Value, json};

use crate::args::{Task, TaskCommand, Validate, ValidateFormat};
use crate::exit::Exit;
use crate::{ci, load, terminal, words};

pub fn validate(
    &Validate { ref paths, strict, format, all, fix, locked }: &Validate,
) -> anyhow::Result<Exit> {
    if let [list] = paths.as_slice()
        && load::is_task_list(list)
    {
        let json = matches!(format, ValidateFormat::Json);
        return super::task(Task {
            command: TaskCommand::Validate,
            list: Some(list.clone()),
            json,
        });
    }
    if paths.iter().any(|it| it.is_dir()) {
        // This thread reads files too, where it would wait for a pool. If that fails, so be it.
        let _ = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
    }
    if fix {
        super::rewrite::fix(paths)?;
    }
    // Freeing it piece by piece would only delay the exit.
    let mut analysis = ManuallyDrop::new(load::analyse(paths)?);
    if locked {
        analysis.check_locks();
    }
    match format {
        ValidateFormat::Human => print_for_people(&analysis, strict, all)?,
        ValidateFormat::Sarif => terminal::print_json(&ci::sarif::log(&analysis, strict))?,
        ValidateFormat::Github => terminal::print_text(
            &(ci::github::annotations(&analysis, strict) + &tally(&analysis, strict)),
        )?,
        ValidateFormat::Json => terminal::print_json(&as_json(&analysis, strict))?,
    }
    Ok(Exit::of(analysis.count(Severity::Error, strict) == 0))
}

fn print_for_people(analysis: &Analysis, strict: bool, shows_all: bool) -> anyhow::Result<()> {
    terminal::print(|stdout| {
        grouped::write(stdout, analysis, strict, shows_all)?;
        stdout.write_all(tally(analysis, strict).as_bytes())
    })
}

fn tally(analysis: &Analysis, strict: bool) -> String {
    let steps = analysis.workflows.iter().map(|workflow| workflow.plan.steps.len()).sum();
    let errors = words::count(analysis.count(Severity::Error, strict), "error");
    let warnings = words::count(analysis.count(Severity::Warning, strict), "warning");
    let mends = match analysis.diagnostics.iter().filter(|it| it.fix.is_some()).count() {
        0 => String::new(),
        count => format!("; `--fix` makes {}", words::count(count, "mend")),
    };
    format!("Checked {}: {errors}, {warnings}{mends}\n", words::count(steps, "step"))
}

fn as_json(analysis: &Analysis, strict: bool) -> Value {
    let steps = analysis.workflows.iter().flat_map(|workflow| &workflow.plan.steps);
    let tasks = steps.map(|step| &step.task).map(|task| {
        let place = analysis.sources.location(task.name.span);
        json!({
            "file": place.file,
            "line": place.line,
            "id": *task.id,
            "task": *task.name,
            "executor": task.executor.as_deref(),
            "inputs": task.inputs.iter().map(|input| &*input.name).collect::<Vec<_>>(),
            "outputs": task.outputs.iter().map(|output| &*output.name).collect::<Vec<_>>(),
        })
    });
    let diagnostics = analysis.diagnostics.iter().map(|diagnostic| {
        let place = analysis.sources.location(diagnostic.span);
        let related = diagnostic.related.iter().map(|(span, label)| {
            let place = analysis.sources.location(*span);
            json!({ "file": place.file, "line": place.line, "column": place.column, "message": label })
        });
        json!({
            "file": place.file,
            "line": place.line,
            "column": place.column,
            "severity": diagnostic.severity(strict),
            "code": diagnostic.code.name(),
            "message": diagnostic.message,
            "help": diagnostic.help,
            "fixable": diagnostic.fix.is_some(),
            "related": Value::from_iter(related),
        })
    });
    Value::from_iter([
        ("tasks", Value::from_iter(tasks)),
        ("diagnostics", Value::from_iter(diagnostics)),
    ])
}
