//! Takes an answer from the page, and sees that its run goes on.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aios_run::{Follower, Form, Given, RunFolder, Store};
use serde::Deserialize;

use crate::Project;
use crate::shelf::{Shelf, lock};

const INTERVAL: Duration = Duration::from_millis(100);

pub struct Desk {
    pub shelf: Shelf,
    pub project: Box<dyn Project>,
    /// For each run that could not be carried on: the question that was answered, and why not.
    refusals: Mutex<HashMap<String, (String, String)>>,
}

#[derive(Deserialize)]
pub struct Answer {
    question: String,
    /// Each field's name, and what was typed in it.
    texts: Vec<(String, String)>,
}

impl Desk {
    pub fn new(store: Store, project: Box<dyn Project>) -> Desk {
        Desk { shelf: Shelf::new(store), project, refusals: Mutex::default() }
    }

    pub fn take(self: Arc<Desk>, run: &str, step: &str, answer: Answer) -> Result<(), String> {
        let folder = self.shelf.folder(run)?;
        let report = folder.report().map_err(|error| error.to_string())?;
        let workflow = self.project.workflow(&report)?;
        let form = Form::open(&workflow, folder.clone(), &report, step)
            .map_err(|error| error.to_string())?;
        if form.question.id != answer.question {
            return Err("That question is closed, and the step now asks another.".into());
        }
        // On a command line, a leading `@` would read a file.
        let as_typed = |text: String| if text.starts_with('@') { format!("@{text}") } else { text };
        let texts = answer.texts.into_iter().map(|(name, text)| (name, as_typed(text))).collect();
        let given = Given { values: Vec::new(), texts, folder: workflow.root.clone() };
        let submitted = form.submit(given, self.project.user());
        // An answer that came too late has closed the question all the same.
        if form.is_closed() {
            std::thread::spawn(move || self.see_through(folder, answer.question));
        }
        submitted.map_err(|error| error.to_string())
    }

    /// For a question that was closed elsewhere, or by its deadline.
    pub fn carry_on(self: Arc<Desk>, run: &str, question: &str) -> Result<(), String> {
        let (folder, question) = (self.shelf.folder(run)?, question.to_owned());
        std::thread::spawn(move || self.see_through(folder, question));
        Ok(())
    }

    /// A live run takes the answer up itself, unless it is just ending.
    fn see_through(&self, folder: RunFolder, question: String) {
        let mut run = Follower::of(folder.clone());
        while run.latest().is_ok_and(|report| {
            report.open_questions().any(|(_, it)| it.id == question && folder.is_closed(it))
        }) {
            if !folder.is_alive() {
                match self.project.resume(&folder.id) {
                    // Another answer's resume came first.
                    Err(_) if folder.is_alive() => {}
                    Err(why) => {
                        return drop(lock(&self.refusals).insert(folder.id, (question, why)));
                    }
                    Ok(()) => return,
                }
            }
            std::thread::sleep(INTERVAL);
        }
    }

    /// Why the run has not gone on, for as long as it has not.
    pub fn refusal(&self, run: &str) -> Option<String> {
        let (question, why) = lock(&self.refusals).get(run).cloned()?;
        let is_open = self.shelf.view(run, |viewer| {
            Ok(viewer.report.open_questions().any(|(_, it)| it.id == question))
        });
        is_open.ok()?.then_some(why)
    }
}
