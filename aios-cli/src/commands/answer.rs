//! `aios answer`

use std::time::{Duration, Instant};

use aios_run::{Form, RunFolder, RunStatus, Store};
use anyhow::bail;

use crate::args::Answer;
use crate::exit::Exit;
use crate::{load, summary, terminal};

/// How long a live run is given to take the answer up.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn answer(Answer { run, step, values, by, question }: Answer) -> anyhow::Result<Exit> {
    let store = Store::nearest(&std::env::current_dir()?);
    let folder = store.find(Some(&run))?;
    let report = folder.report()?;
    let path = store.root().join(&report.opening.workflow);
    let workflow = load::runnable(&path, &report.opening.options)?;
    let form = Form::open(&workflow, folder.clone(), &report, &step)?;
    let label = workflow.plan[form.step].task.label();
    if question.is_some_and(|meant| meant != form.question.id) {
        bail!(
            "that question is closed, and {label} now asks another; `aios show {}` shows it",
            folder.id
        );
    }
    form.submit(load::given(&values)?, by.unwrap_or_else(crate::form::who))?;
    let next = match is_taken_up(&folder, &form.question.id)? {
        true => "The run has taken it up.".to_owned(),
        false => format!("Next: aios resume {}{}", folder.id, summary::project_flag(store.root())),
    };
    terminal::tell(&terminal::plain(&format!("Recorded the answer for {label}.\n{next}\n")));
    Ok(Exit::Succeeded)
}

/// A run that is live now may be about to end, so only its journal can say.
fn is_taken_up(folder: &RunFolder, question_id: &str) -> anyhow::Result<bool> {
    let started = Instant::now();
    loop {
        let report = folder.report()?;
        let is_open = report.open_questions().any(|(_, question)| question.id == question_id);
        if !is_open || report.status != RunStatus::Running || started.elapsed() > PATIENCE {
            return Ok(!is_open);
        }
        std::thread::sleep(Duration::from_millis(25));
    }
}
