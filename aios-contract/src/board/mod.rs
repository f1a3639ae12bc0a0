//! A task list, and all that can be done with it. Each change is made under the project's lock.

mod companions;
mod editing;
mod working;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use aios_spec::Config;
use aios_spec::model::outside;

pub(crate) use companions::TEST_CREATOR;
pub use working::Completion;

use crate::error::{Error, refuse};
use crate::list::{self, Document, List};
use crate::project::Project;
use crate::row::{Row, Status};
use crate::session::Session;
use crate::terms::Terms;

#[derive(Clone)]
pub struct Board {
    pub project: Project,
    pub path: PathBuf,
    /// The list's path from the root.
    pub(crate) name: String,
    pub(crate) config: Arc<Config>,
}

impl Board {
    /// The list that `folder` stands in or under. With none, where one would be started.
    pub fn locate(folder: &Path) -> Result<PathBuf, Error> {
        let configured = || {
            crate::project::in_checkout(folder).find(|it| it.join(aios_spec::CONFIG_FILE).exists())
        };
        Ok(list::find(folder)?
            .unwrap_or_else(|| configured().unwrap_or(folder).join(list::LIST_FILE)))
    }

    pub fn new(project: Project, list: &Path, config: Arc<Config>) -> Result<Board, Error> {
        let Some(name) = project.locate(&project.root, list) else {
            return refuse(outside(&list.display().to_string()));
        };
        Ok(Board { path: project.root.join(&name), name, project, config })
    }

    pub(crate) fn read(&self) -> Result<List, Error> {
        if !self.path.exists() {
            return refuse(format!(
                "there is no {}; `aios task add` starts one, and `--list FILE` names another",
                self.path.display()
            ));
        }
        self.with_true_statuses(List::of(Document::open(&self.path, None)?)?)
    }

    /// Editing the list can neither end a task nor turn its failure into a success.
    fn with_true_statuses(&self, mut list: List) -> Result<List, Error> {
        for row in &mut list.rows {
            if self.session(&row.id, true)?.is_some() {
                row.set_status(Status::InProgress);
            } else if row.status() == Status::Completed
                && let Some(ending) = self.session(&row.id, false)?.and_then(|it| it.record.ending)
                && ending.status != Status::Completed
                // It may have been completed in another checkout since.
                && !row.text("completed_at").parse().is_ok_and(|at: jiff::Timestamp| at > ending.at)
            {
                row.set_status(ending.status);
            }
        }
        Ok(list)
    }

    /// Nothing is written if `change` fails.
    fn change<T>(&self, change: impl FnOnce(&mut List) -> Result<T, Error>) -> Result<T, Error> {
        let _lock = self.project.lock()?;
        let mut list = self.read()?;
        let result = change(&mut list)?;
        list.save().map(|()| result)
    }

    pub fn rows(&self) -> Result<Vec<Row>, Error> {
        Ok(self.read()?.rows)
    }

    pub fn row(&self, id: &str) -> Result<Row, Error> {
        let mut list = self.read()?;
        Ok(list.rows.swap_remove(list.position(id)?))
    }

    pub fn session(&self, id: &str, open: bool) -> Result<Option<Session>, Error> {
        Session::find(&self.project, Some(&self.name), id, open)
    }

    pub fn terms(&self, row: &Row) -> Result<Terms, Error> {
        row.terms(&self.project, &self.config).map_err(|problems| {
            Error::Refused(problems.iter().map(|it| about(&row.id, it)).collect())
        })
    }

    /// Every problem of every task, each with the task's id.
    pub fn problems(&self) -> Result<Vec<(String, String)>, Error> {
        let list = self.read()?;
        let own = |row: &Row| {
            let problems = row.terms(&self.project, &self.config).err().unwrap_or_default();
            problems.into_iter().map(|problem| (row.id.clone(), problem)).collect::<Vec<_>>()
        };
        Ok(list.rows.iter().flat_map(own).chain(list.tangles()).collect())
    }
}

fn about(id: &str, problem: &str) -> String {
    format!("{}: {problem}", if id.is_empty() { "a task" } else { id })
}
