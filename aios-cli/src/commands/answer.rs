//! `aios answer`

use aios_run::{Form, Store};
use anyhow::bail;

use crate::args::Answer;
use crate::exit::Exit;
use crate::{load, summary, terminal};

pub fn answer(Answer { run, step, values, by, question }: Answer) -> anyhow::Result<Exit> {
    let store = Store::nearest(&std::env::current_dir()?);
    let folder = store.find(Some(&run))?;
    let report = folder.report()?;
    let path = store.root().join(&report.opening.workflow);
    let workflow = load::runnable(&path, &report.opening.options)?;
    let form = Form::open(&workflow, folder.clone(), &report, &step)?;
    let label = &form.label;
    if question.is_some_and(|meant| meant != form.question.id) {
        bail!(
            "that question is closed, and {label} now asks another; `aios show {}` shows it",
            folder.id
        );
    }
    form.submit(load::given(&values)?, by.unwrap_or_else(crate::form::who))?;
    let next = match form.is_taken_up()? {
        true => "The run has taken it up.".to_owned(),
        false => format!("Next: aios resume {}{}", folder.id, summary::project_flag(store.root())),
    };
    terminal::tell(&terminal::plain(&format!("Recorded the answer for {label}.\n{next}\n")));
    Ok(Exit::Succeeded)
}
