//! `task-list.json`. It is written back in the shape, and with all the keys, that it was found with.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use aios_spec::closest;
use serde_json::{Map, Value};

use crate::error::{At, Error, refuse};
use crate::project::{PLANS_FOLDER, in_checkout};
use crate::row::Row;

mod document;

pub(crate) use document::Document;

pub const LIST_FILE: &str = "task-list.json";

pub(crate) struct List {
    document: Document,
    is_keyed: bool,
    /// The rows stand under `tasks`, among other keys.
    is_wrapped: bool,
    /// What else a keyed object holds, such as a version, each with its place.
    others: Vec<(usize, String, Value)>,
    pub rows: Vec<Row>,
}

/// The nearest `task-list.json`, or the only one under the nearest `planner-workflows/`.
pub fn find(folder: &Path) -> Result<Option<PathBuf>, Error> {
    for folder in in_checkout(folder) {
        if folder.join(LIST_FILE).exists() {
            return Ok(Some(folder.join(LIST_FILE)));
        }
        let plans = folder.join(PLANS_FOLDER);
        let inside = plans.read_dir().into_iter().flatten().flatten().map(|plan| plan.path());
        let mut lists: Vec<_> =
            inside.chain([plans]).map(|it| it.join(LIST_FILE)).filter(|it| it.exists()).collect();
        lists.sort();
        if lists.len() > 1 {
            let names: Vec<_> = lists
                .iter()
                .map(|it| it.strip_prefix(folder).unwrap_or(it).display().to_string())
                .collect();
            return refuse(format!(
                "there are several task lists; name one with `--list`: {}",
                names.join(", ")
            ));
        }
        if !lists.is_empty() {
            return Ok(lists.pop());
        }
    }
    Ok(None)
}

impl List {
    pub fn of(mut document: Document) -> Result<List, Error> {
        let holds_rows =
            |it: &Value| it.is_array() || it.as_object().is_some_and(|it| !Row::is_one(it));
        let is_wrapped = document.value.get("tasks").is_some_and(holds_rows);
        let held = if is_wrapped { document.value["tasks"].take() } else { document.value.take() };
        let (is_keyed, mut rows, mut others) = (held.is_object(), Vec::new(), Vec::new());
        match held {
            Value::Array(items) => {
                for (at, item) in items.into_iter().enumerate() {
                    let Value::Object(fields) = item else {
                        return Err(format!("item {} is no task", at + 1)).at(&document.path);
                    };
                    rows.push(Row::new(None, fields));
                }
            }
            Value::Object(members) if !Row::is_one(&members) => {
                for (at, member) in members.into_iter().enumerate() {
                    match member {
                        (key, Value::Object(fields)) if Row::is_one(&fields) => {
                            rows.push(Row::new(Some(key), fields))
                        }
                        (key, other) => others.push((at, key, other)),
                    }
                }
            }
            _ => return Err(
                "it should be an array of tasks, `{\"tasks\": [...]}`, or an object of tasks by id",
            )
            .at(&document.path),
        }
        if rows.is_empty() && others.iter().any(|(.., other)| other.is_array() || other.is_object())
        {
            return Err(
                "it has no tasks; they belong in an array, under `tasks`, or in an object by id",
            )
            .at(&document.path);
        }
        Ok(List { document, is_keyed, is_wrapped, others, rows })
    }

    pub fn save(&mut self) -> Result<(), Error> {
        let fields = |row: &Row| Value::Object(row.fields.clone());
        let held = if self.is_keyed {
            let mut members = Map::from_iter(
                self.rows
                    .iter()
                    .map(|row| (row.key.clone().unwrap_or(row.id.clone()), fields(row))),
            );
            for (at, key, other) in self.others.clone() {
                members.shift_insert(at.min(members.len()), key, other);
            }
            members.into()
        } else {
            self.rows.iter().map(fields).collect()
        };
        *if self.is_wrapped {
            &mut self.document.value["tasks"]
        } else {
            &mut self.document.value
        } = held;
        self.document.save()
    }

    pub fn position(&self, id: &str) -> Result<usize, Error> {
        let mut matching = self.rows.iter().enumerate().filter(|(_, row)| row.id == id);
        match (matching.next(), matching.next()) {
            (Some((at, _)), None) => Ok(at),
            (Some(_), _) => refuse(format!("two tasks are called {id}; give one another id")),
            _ => match closest(id, self.rows.iter().map(|row| &row.id)) {
                Some(meant) => refuse(format!("there is no task {id}; did you mean {meant}?")),
                None => refuse(format!("there is no task {id}; `aios task list` shows them")),
            },
        }
    }

    /// What is wrong between the rows, each with the id that it concerns.
    pub fn tangles(&self) -> Vec<(String, String)> {
        let (mut ids, mut problems) = (HashSet::new(), Vec::new());
        let repeats = self.rows.iter().filter(|row| !ids.insert(row.id.as_str()));
        problems.extend(repeats.map(|row| (row.id.clone(), "another task has this id".to_owned())));
        let mut waiting: Vec<_> = self.rows.iter().map(|row| (row, row.dependencies())).collect();
        for (row, needs) in &waiting {
            let unknown = needs.iter().filter(|need| !ids.contains(need.as_str()));
            problems.extend(unknown.map(|need| {
                (row.id.clone(), format!("it depends on {need}, which is not in the list"))
            }));
        }
        loop {
            let before = waiting.len();
            waiting.retain(|(row, needs)| {
                needs.iter().any(|need| ids.contains(need.as_str())) || !ids.remove(row.id.as_str())
            });
            if waiting.len() == before {
                break;
            }
        }
        let stuck = waiting.iter().filter(|(row, _)| ids.contains(row.id.as_str()));
        problems.extend(stuck.map(|(row, _)| {
            (row.id.clone(), "its dependencies lead into a cycle, so it can never start".to_owned())
        }));
        problems
    }
}
