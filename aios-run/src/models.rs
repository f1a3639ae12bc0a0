//! Which models a step is given to.

use aios_spec::{Step, Workflow};
use serde::{Deserialize, Serialize};

use crate::record::Options;

/// Each list has the first choice, then those to fall back on.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Models {
    forced: Vec<String>,
    usual: Vec<String>,
}

impl Models {
    pub fn choose(workflow: &Workflow, options: &Options) -> Models {
        let list = |text: &str| -> Vec<_> {
            text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect()
        };
        let from_environment = std::env::var("AIOS_MODEL").ok().filter(|it| !it.trim().is_empty());
        Models {
            forced: list(options.model.as_deref().unwrap_or_default()),
            usual: list(&from_environment.unwrap_or_else(|| workflow.config.model.0.join(","))),
        }
    }

    /// For work that names no model of its own.
    pub fn first(&self) -> Option<&String> {
        self.forced.first().or(self.usual.first())
    }

    pub(crate) fn of<'m>(&'m self, step: &'m Step) -> &'m [String] {
        let mut lists = [&self.forced, &step.task.models, &self.usual].into_iter();
        let chosen = lists.find(|list| step.wording.is_some() && !list.is_empty());
        chosen.map_or(&[], Vec::as_slice)
    }
}
