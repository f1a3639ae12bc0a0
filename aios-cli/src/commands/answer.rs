//! `aios answer`

use aios_run::{Form, Store};
use anyhow::bail;

use crate::args::Answer;
use crate::exit::Exit;
use crate::{load, remote, summary, terminal};

pub fn answer(Answer { run, step, values, by, question, server }: Answer) -> anyhow::Result<Exit> {
    let store = Store::nearest(&std::env::current_dir()?);
    let folder = remote::find(&store, Some(&run), server.temporal.as_deref())?;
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
    let address = server
        .temporal
        .as_ref()
        .or(report.opening.options.temporal.as_ref())
        .filter(|_| report.is_under_way());
    let ours = folder.answerer(&form.question);
    address.map(|it| remote::send_answer(&folder, &workflow, it, &form.question.id)).transpose()?;
    let next = match form.is_taken_up()? {
        true if address.is_some()
            && !folder
                .report()?
                .steps
                .iter()
                .flat_map(|it| &it.answers)
                .any(|it| Some(it) == ours.as_ref()) =>
        {
            bail!(
                "{label} was closed before this answer reached it; `aios show {}` shows how",
                folder.id
            )
        }
        false if address.is_some() => {
            "Temporal has it. A worker will take it up, unless another answer came first."
                .to_owned()
        }
        true => "The run has taken it up.".to_owned(),
        false => format!("Next: aios resume {}{}", folder.id, summary::project_flag(store.root())),
    };
    terminal::tell(&terminal::plain(&format!("Recorded the answer for {label}.\n{next}\n")));
    Ok(Exit::Succeeded)
}
