//! A project's runs, each read again only when it has changed.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use aios_run::{Follower, RunFolder, RunStatus, Store, Summary};
use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::view::{Layouts, Viewer};

const RUNS_LISTED: usize = 100;
const QUESTIONS_LISTED: usize = 500;
const RUNS_FOLLOWED: usize = 16;

pub struct Shelf {
    store: Store,
    listed: Mutex<HashMap<String, Listed>>,
    /// The one that was last looked at is last.
    followed: Mutex<IndexMap<String, Follower>>,
    layouts: Layouts,
}

struct Listed {
    /// When it was last written, unless it is live.
    at_rest: Option<SystemTime>,
    summary: Option<Summary>,
    questions: Vec<Value>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shelf {
    pub fn new(store: Store) -> Shelf {
        Shelf {
            store,
            listed: Mutex::default(),
            followed: Mutex::default(),
            layouts: Layouts::default(),
        }
    }

    pub fn folder(&self, run: &str) -> Result<RunFolder, String> {
        let is_an_id = run.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let folder = Some(self.store.run(run.into())).filter(|it| is_an_id && it.path.is_dir());
        folder.ok_or_else(|| format!("There is no run {run}."))
    }

    pub fn view<T>(
        &self,
        run: &str,
        look: impl FnOnce(&Viewer) -> Result<T, String>,
    ) -> Result<T, String> {
        let (folder, mut followed) = (self.folder(run)?, lock(&self.followed));
        let follower = followed.shift_remove(run).unwrap_or_else(|| Follower::of(folder));
        if followed.len() >= RUNS_FOLLOWED {
            followed.shift_remove_index(0);
        }
        let report = followed.entry(run.into()).or_insert(follower).latest();
        look(&Viewer::new(
            report.map_err(|error| error.to_string())?,
            self.store.root(),
            &self.layouts,
        ))
    }

    /// The latest runs, and the open questions of all.
    pub fn overview(&self) -> Value {
        let (runs, mut listed) = (Vec::from_iter(self.store.runs()), lock(&self.listed));
        let mut known = std::mem::take(&mut *listed);
        for run in &runs {
            let at_rest = run.last_written().filter(|_| !run.is_alive());
            let unchanged =
                known.remove(&run.id).filter(|it| at_rest.is_some() && it.at_rest == at_rest);
            listed.insert(run.id.clone(), unchanged.unwrap_or_else(|| self.list(run, at_rest)));
        }
        let in_order = || runs.iter().map(|run| &listed[&run.id]);
        let questions = || in_order().flat_map(|it| &it.questions);
        json!({
            "project": self.store.root().file_name().map(|it| it.to_string_lossy()),
            "runs": Vec::from_iter(in_order().filter_map(|it| it.summary.as_ref()).take(RUNS_LISTED)),
            "inbox": Vec::from_iter(questions().take(QUESTIONS_LISTED)),
            "waiting": questions().count(),
        })
    }

    fn list(&self, run: &RunFolder, at_rest: Option<SystemTime>) -> Listed {
        let summary = run.summary().ok().flatten();
        let questions = match &summary {
            Some(it) if it.status != RunStatus::Succeeded => {
                self.view(&run.id, |viewer| Ok(viewer.inbox()))
            }
            _ => Ok(Vec::new()),
        };
        Listed { at_rest, summary, questions: questions.unwrap_or_default() }
    }
}
