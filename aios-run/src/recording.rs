//! `--record` and `--replay`: steps' outputs, in a file that people can edit.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use aios_spec::model::{ExecutorKind, Task};
use aios_spec::{Disk, Files, Plan, StepId, data};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{At, Error};
use crate::naming;
use crate::record::StepStatus;
use crate::report::{Report, StepReport};
use crate::resume::find_step;
use crate::secrets::Secrets;
use crate::store::write_atomically;

const VERSION: u32 = 1;

/// The outputs of the workflow's own steps, and of those inside them.
type Recorded = (HashMap<StepId, Value>, HashMap<String, Value>);

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a recording, with `version` and `steps`")]
pub struct Recording {
    #[serde(default)]
    version: u32,
    /// By the step's id, or its task's name.
    steps: IndexMap<String, Entry>,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a step's `task` and `outputs`")]
struct Entry {
    /// Guards against steps that have been numbered anew.
    task: Option<String>,
    #[serde(default)]
    outputs: Map<String, Value>,
}

impl Recording {
    pub fn read(path: &Path) -> Result<Recording, Error> {
        let value = data::parse(path, &Disk.read(path).at(path)?).at(path)?;
        if let Some(newer) = value["version"].as_u64().filter(|it| *it > VERSION.into()) {
            return Err(format!(
                "it is in format {newer}, and this aios reads up to {VERSION}; upgrade aios"
            ))
            .at(path);
        }
        let recording =
            serde_json::from_value(value).map_err(|why| format!("it is no recording: {why}"));
        Ok(Recording { path: path.into(), ..recording.at(path)? })
    }

    /// A recording that is there already keeps the steps that this run does not record.
    pub(crate) fn to_add_to(path: &Path) -> Result<Recording, Error> {
        data::write(path, &Value::Null).at(path)?;
        match path.metadata().is_ok_and(|file| file.len() > 0) {
            true => Recording::read(path),
            false => Ok(Recording { path: path.into(), ..Recording::default() }),
        }
    }

    pub fn has(&self, task: &Task) -> bool {
        let is_inside = |id: &String| naming::is_within(id, &task.id);
        self.steps.contains_key(&*task.id)
            || self.steps.contains_key(&*task.name)
            || (task.nesting.is_some() && self.steps.keys().any(is_inside))
    }

    /// An entry that fits no step is refused: its step would otherwise call a model unnoticed.
    pub(crate) fn outputs(self, plan: &Plan) -> Result<Recorded, Error> {
        let by_id: HashMap<_, _> = plan.ids().map(|id| (plan[id].task.id.as_str(), id)).collect();
        let (mut own, mut inside) = (HashMap::new(), HashMap::new());
        for (name, entry) in self.steps {
            let known = by_id
                .get(name.as_str())
                .map(|id| (plan, *id))
                .or_else(|| naming::locate(plan, &name));
            let (home, id) = known
                .map_or_else(|| find_step(plan, &name).map(|id| (plan, id)), Ok)
                .at(&self.path)?;
            let task = &home[id].task;
            if let Some(other) =
                entry.task.filter(|recorded| recorded.trim_end_matches("()") != *task.name)
            {
                return Err(format!(
                    "{} is `{}`, not `{other}`; record again",
                    task.label(),
                    task.name
                ))
                .at(&self.path);
            }
            match std::ptr::eq(home, plan) {
                true => own.insert(id, Value::Object(entry.outputs)),
                false => inside.insert(name, Value::Object(entry.outputs)),
            };
        }
        Ok((own, inside))
    }

    /// Scripts are left out, as a replay is there to test them. A fallback displaces no real answer.
    pub(crate) fn note(&mut self, step: &StepReport, secrets: &Secrets) {
        let has_run = match step.status {
            StepStatus::Fallback => !self.steps.contains_key(&step.info.id),
            status => status.is_finished() && status != StepStatus::Skipped,
        };
        let outputs = step.outputs.iter().map(|output| {
            Some((output.name.clone(), secrets.mask_value(output.value.as_deref()?)))
        });
        if has_run
            && step.info.executor != ExecutorKind::Worker
            && step.info.contains.is_none()
            && let Some(outputs) = outputs.collect()
        {
            self.steps.insert(
                step.info.id.clone(),
                Entry { task: Some(step.info.task.clone()), outputs },
            );
        }
    }

    pub(crate) fn save(&mut self, report: &Report) -> Result<(), Error> {
        let places: HashMap<_, _> =
            report.steps.iter().enumerate().map(|(at, it)| (&it.info.id, at)).collect();
        self.steps.sort_by_key(|id, _| places.get(id).copied());
        self.version = VERSION;
        let text = data::write(&self.path, self).at(&self.path)?;
        write_atomically(&self.path, |file| file.write_all(text.as_bytes())).at(&self.path)
    }
}
