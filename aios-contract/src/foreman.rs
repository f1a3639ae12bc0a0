//! `aios run LIST`: the list as a workflow, in which each step is a task with its companions.
//!
//! So the runner's own journal, tries, slots and budget serve a list too. A companion's rejection is
//! a failed try.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aios_plugin_api::{
    BoxFuture, Cause, Executor, Failure, Outcome, Prompt, Request, Supervisor, Work,
};
use aios_spec::model::Contract;
use heck::ToLowerCamelCase;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::board::{Board, TEST_CREATOR};
use crate::error::{Error, refuse_any};
use crate::row::{Row, Status};

pub struct Foreman {
    board: Board,
    agent: Arc<dyn Executor>,
    /// `agent/NAME`
    model: String,
    /// The task of each step.
    tasks: HashMap<String, String>,
    /// As they were when the run began. An agent can edit the list, and restart a task.
    contracts: HashMap<String, Contract>,
    began: Timestamp,
    /// What each task's last try got wrong.
    feedback: Mutex<HashMap<String, String>>,
}

impl Board {
    /// Whether the task, or a companion of it, is still to be done.
    fn is_open(rows: &[Row], id: &str) -> bool {
        rows.iter().any(|row| {
            (row.id == id || row.parent() == Some(id)) && row.status() != Status::Completed
        })
    }

    /// The text of a workflow that does what is left, if anything is. Tasks that share a file take turns.
    /// The `earlier` steps of a run that is resumed stay in it.
    pub fn as_workflow(&self, earlier: &[String]) -> Result<Option<String>, Error> {
        let rows = self.rows()?;
        let is_left = |id: &str| Board::is_open(&rows, id) || earlier.contains(&step_id(id));
        refuse_any(
            self.problems()?
                .iter()
                .filter(|(id, _)| is_left(id))
                .map(|(id, problem)| format!("{id}: {problem}"))
                .collect(),
        )?;
        let mut left: Vec<_> =
            rows.iter().filter(|row| row.parent().is_none() && is_left(&row.id)).collect();
        let step_of = |id: &str| {
            rows.iter().find(|row| row.id == id).and_then(Row::parent).unwrap_or(id).to_owned()
        };
        let (mut text, mut names, mut owners) = (String::new(), HashMap::new(), HashMap::new());
        // In an order that respects their dependencies, so that taking turns makes no cycle.
        while let Some(at) = left.iter().position(|row| {
            row.dependencies().iter().all(|it| !left.iter().any(|other| other.id == step_of(it)))
        }) {
            let row = left.remove(at);
            let terms = self.terms(row)?;
            let test =
                terms.test_file().filter(|_| terms.companions.iter().any(|it| it == TEST_CREATOR));
            let sharers = terms
                .paths()
                .map(String::from)
                .chain(test)
                .filter_map(|path| owners.insert(path, row.id.clone()));
            let needs: Vec<_> = sharers
                .chain(row.dependencies().iter().map(|it| step_of(it)))
                .filter_map(|id| Some(format!("{}()", names.get(&id)?)))
                .collect();
            let words = row
                .text("subject")
                .split(|c: char| !c.is_ascii_alphanumeric())
                .filter(|it| !it.is_empty())
                .take(4);
            let mut name =
                format!("do {}", words.collect::<Vec<_>>().join(" ")).to_lower_camel_case();
            while names.values().any(|taken| *taken == name) {
                name += "Too";
            }
            text += &format!(
                "## Step {}: Task\n\ntask: {name}()\nresponsável: agent\nresponsavel_type: Worker\natomic_layer: Content\nplugin: {}\n\n\
                 **Entrada:** N/A\n**Saída:** N/A\n\n**Error Handling:**\n- retry: {}\n- abort_workflow: false\n\n\
                 **Metadata:**\n- dependencies: [{}]\n\n",
                step_id(&row.id),
                Foreman::NAME,
                terms.settings.max_attempts,
                needs.join(", ")
            );
            names.insert(row.id.clone(), name);
        }
        refuse_any(
            left.iter()
                .map(|row| {
                    format!("{}: it waits for a companion of a task that waits for it", row.id)
                })
                .collect(),
        )?;
        Ok(Some(text).filter(|text| !text.is_empty()))
    }
}

/// A step's heading takes fewer characters than a task's id may have.
fn step_id(task_id: &str) -> String {
    let plain = task_id.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
    if plain.ends_with('-') { plain + "_" } else { plain }
}

impl Foreman {
    /// The `plugin:` of a list's steps.
    pub const NAME: &str = "task-list";

    pub fn new(board: Board, agent: Arc<dyn Executor>, model: String) -> Result<Foreman, Error> {
        let rows = board.rows()?;
        let tasks = rows.iter().map(|row| (step_id(&row.id), row.id.clone())).collect();
        let mut contracts = HashMap::new();
        for row in
            rows.iter().filter(|row| row.parent().is_none() && row.status() != Status::Completed)
        {
            let frozen = board.session(&row.id, true)?.map(|session| session.terms().clone());
            contracts.insert(row.id.clone(), frozen.map_or_else(|| board.terms(row), Ok)?.contract);
        }
        Ok(Foreman {
            board,
            agent,
            model,
            tasks,
            contracts,
            began: Timestamp::now(),
            feedback: Mutex::default(),
        })
    }

    fn feedback(&self) -> MutexGuard<'_, HashMap<String, String>> {
        self.feedback.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Refuses a task that is held to another contract than it had, or was ended without being verified.
    fn check_untouched(&self, id: &str) -> Result<(), Failure> {
        let Some(original) = self.contracts.get(id) else { return Ok(()) };
        let open = self.board.session(id, true).map_err(lasting)?;
        match open
            .map_or_else(|| self.board.session(id, false), |it| Ok(Some(it)))
            .map_err(lasting)?
        {
            Some(session)
                if session.terms().contract == *original
                    && !session.was_reset_since(self.began) =>
            {
                Ok(())
            }
            _ => Err(Failure::permanent(format!(
                "the contract, the baseline or the status of {id} was changed during the run; look at the list"
            ))),
        }
    }

    fn work(&self) -> Work {
        Work::Prompt(Box::new(Prompt { model: self.model.clone(), ..Prompt::default() }))
    }

    async fn see_through(
        &self,
        request: &Request,
        supervisor: &Arc<dyn Supervisor>,
    ) -> Result<Value, Failure> {
        let id = self
            .tasks
            .get(&request.step_id)
            .ok_or_else(|| Failure::permanent("its task has left the list"))?;
        loop {
            let rows = self.board.rows().map_err(lasting)?;
            let is_due = |row: &&Row| {
                (row.id == *id || row.parent() == Some(id)) && row.status() != Status::Completed
            };
            let Some(row) = rows.iter().filter(is_due).min_by_key(|row| row.parent().is_some())
            else {
                return self.check_untouched(id).map(|()| Value::Null);
            };
            let Err(failure) = self.attempt(row, request, supervisor).await else { continue };
            let is_last = failure.cause == Cause::Permanent
                || request.attempt >= self.board.config.contracts.max_attempts.get();
            let was_cut_short = failure.cause == Cause::Withheld || supervisor.is_stopped();
            if is_last
                && !was_cut_short
                && self.board.session(&row.id, true).map_err(lasting)?.is_some()
            {
                self.board
                    .fail(&row.id, &supervisor.mask(&failure.message, usize::MAX), false)
                    .map_err(lasting)?;
            }
            return Err(failure);
        }
    }

    /// Has the agent do one task, and believes only the disk.
    async fn attempt(
        &self,
        row: &Row,
        request: &Request,
        supervisor: &Arc<dyn Supervisor>,
    ) -> Result<(), Failure> {
        supervisor.may_spend()?;
        let (id, board) = (&row.id, self.board.clone());
        let starting = id.clone();
        let started = tokio::task::spawn_blocking(move || board.start(&starting, false)).await;
        let (row, mut session) =
            started.map_err(|error| Failure::permanent(error.to_string()))?.map_err(lasting)?;
        self.check_untouched(id)?;
        supervisor.log(format!("{id}: {}\n", row.text("subject")).as_bytes());

        let feedback =
            self.feedback().remove(id).map(|it| format!("Your last try was refused:\n{it}"));
        let notes = Some(row.notes())
            .filter(|it| !it.is_empty())
            .map(|it| format!("Notes on this task:\n{}", it.join("\n")));
        let heading = format!(
            "# {id}: {}\n\nThis task has been started for you, and is verified and completed for you when you stop.",
            row.text("subject")
        );
        let parts = [Some(heading), Some(row.text("description").to_owned()), notes, feedback];
        let mut prompt = Prompt {
            model: self.model.clone(),
            text: parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"),
            ..Prompt::default()
        };
        session.brief(&mut prompt).map_err(lasting)?;
        prompt.schema = row.parent().map(|_| {
            let properties = json!({ "reason": { "type": "string" }, "approved": { "type": "boolean" } });
            json!({ "type": "object", "properties": properties, "required": ["reason", "approved"] })
        });
        let outcome = self
            .agent
            .execute(
                Request { work: Work::Prompt(Box::new(prompt)), ..request.clone() },
                supervisor.clone(),
            )
            .await;

        // The agent may have ended the task itself, with the same commands as anyone.
        if self.board.session(id, true).map_err(lasting)?.is_none() {
            let row = self.board.row(id).map_err(lasting)?;
            let why =
                || Failure::transient(format!("{id}: {}", row.notes().pop().unwrap_or_default()));
            return (row.status() == Status::Completed).then_some(()).ok_or_else(why);
        }
        self.check_untouched(id)?;
        let concluded = self.conclude(&row, outcome.result?, supervisor).await;
        concluded.inspect_err(|failure| {
            drop(self.feedback().insert(id.clone(), failure.message.clone()))
        })
    }

    async fn conclude(
        &self,
        row: &Row,
        answer: Value,
        supervisor: &Arc<dyn Supervisor>,
    ) -> Result<(), Failure> {
        let id = &row.id;
        match (
            row.parent(),
            answer["approved"].as_bool(),
            answer["reason"].as_str().unwrap_or("it gave no reason"),
        ) {
            (Some(_), None, _) => {
                return Err(Failure::transient(format!(
                    "{id} gave no verdict; `approved` must be true or false"
                )));
            }
            (Some(parent), Some(false), reason) => {
                self.board.fail(id, &supervisor.mask(reason, usize::MAX), true).map_err(lasting)?;
                return Err(Failure::transient(format!("{id} sent {parent} back: {reason}")));
            }
            _ => {}
        }
        let completion = tokio::select! {
            completion = self.board.complete(id) => completion.map_err(lasting)?,
            () = supervisor.stopped() => return Err(Failure::transient("it was stopped")),
        };
        let verdict = completion.verdict;
        verdict.passed.then_some(()).ok_or_else(|| {
            Failure::transient(format!("{id} has not kept its contract:\n{}", verdict.objections()))
        })
    }
}

fn lasting(error: Error) -> Failure {
    Failure::permanent(error.to_string())
}

impl Executor for Foreman {
    fn prepare(&self, _: &Work, root: &Path) -> Result<(), String> {
        if !self.model.starts_with("agent/") {
            return Err("a task list needs a coding agent; add `--model agent/NAME`, where NAME is claude, codex, gemini or one under [agents] in aios.toml".into());
        }
        self.agent.prepare(&self.work(), root)
    }

    fn prepare_to_charge(&self, _: &Work) -> Result<(), String> {
        self.agent.prepare_to_charge(&self.work())
    }

    fn execute(&self, request: Request, supervisor: Arc<dyn Supervisor>) -> BoxFuture<'_, Outcome> {
        Box::pin(async move { Outcome::free(self.see_through(&request, &supervisor).await) })
    }
}
