//! `add` and `update`.

use aios_spec::fold;
use serde_json::{Value, json};

use super::{Board, about};
use crate::error::{At, Error, refuse, refuse_any};
use crate::list::{Document, List};
use crate::row::{Row, Status};

const NEW: &str = "the new tasks";

/// Only aios sets these.
const RESERVED: [&str; 5] = ["status", "task_id", "id", "companion_of", "completed_at"];

impl Board {
    /// `text` is JSON or YAML for one task, or a list of them in any shape. Either all are added or none.
    pub fn add(&self, text: &str) -> Result<Vec<Row>, Error> {
        let text = text.trim_start_matches('\u{feff}');
        let tasks = match Document::parse(NEW.as_ref(), text) {
            Ok(document) => document.value,
            Err(error) if text.trim_start().starts_with(['{', '[']) => return Err(error),
            Err(_) => aios_spec::data::yaml(text).at(NEW.as_ref())?,
        };
        let tasks = if tasks
            .as_object()
            .is_some_and(|it| Row::is_one(it) || it.contains_key("description"))
        {
            json!([tasks])
        } else {
            tasks
        };
        let mut rows = List::of(Document::parse(NEW.as_ref(), &tasks.to_string())?)?.rows;
        let mut problems =
            Vec::from_iter(rows.is_empty().then(|| "there is no task to add".to_owned()));
        for row in &mut rows {
            if let Err(Error::Refused(own)) = self.terms(row) {
                problems.extend(own);
            }
            if row.status() != Status::Pending || row.parent().is_some() {
                problems.push(about(&row.id, "a new task is pending, and is no companion; leave out `status` and `companion_of`"));
            }
            row.set_status(Status::Pending);
            if let Some(key) =
                row.key.take().filter(|_| Row::new(None, row.fields.clone()).id.is_empty())
            {
                row.set("task_id", key);
            }
        }
        refuse_any(problems)?;

        let _lock = self.project.lock()?;
        let mut list =
            self.with_true_statuses(List::of(Document::open(&self.path, Some(json!([])))?)?)?;
        list.rows.extend(rows.clone());
        refuse_tangles(&list, |id| rows.iter().any(|row| row.id == id))?;
        list.save().map(|()| rows)
    }

    pub fn update(
        &self,
        id: &str,
        notes: &[String],
        fields: Vec<(String, Value)>,
    ) -> Result<Row, Error> {
        self.change(|list| {
            let at = list.position(id)?;
            let (row, changes_fields) = (&mut list.rows[at], !fields.is_empty());
            for (key, value) in fields {
                if RESERVED.iter().any(|it| fold(it) == fold(&key)) {
                    return refuse(format!("`{key}` cannot be set; a task's status changes only by `aios task start`, `complete` and `fail`"));
                }
                if !matches!(row.status(), Status::Pending | Status::Failed) {
                    return refuse(format!("{id} is {}, so its contract is frozen; only `--note` can be added", row.status()));
                }
                row.set(&key, value);
            }
            notes.iter().for_each(|note| row.add_note(note));
            let row = row.clone();
            if changes_fields {
                self.terms(&row)?;
                refuse_tangles(list, |it| it == id)?;
            }
            Ok(row)
        })
    }
}

fn refuse_tangles(list: &List, is_ours: impl Fn(&str) -> bool) -> Result<(), Error> {
    refuse_any(
        list.tangles()
            .iter()
            .filter(|(id, _)| is_ours(id))
            .map(|(id, problem)| about(id, problem))
            .collect(),
    )
}
