//! The executors that a run is given.

use std::collections::HashMap;
use std::sync::Arc;

use aios_plugin_api::{Executor, Work};
use aios_spec::model::ExecutorKind;
use futures_util::future::join_all;

#[derive(Default)]
pub struct Executors(HashMap<ExecutorKind, Arc<dyn Executor>>);

impl Executors {
    pub fn with(mut self, kind: ExecutorKind, executor: impl Executor + 'static) -> Executors {
        self.0.insert(kind, Arc::new(executor));
        self
    }

    /// People need no executor: the runner itself waits for them.
    pub(crate) fn serves(&self, kind: ExecutorKind) -> bool {
        kind == ExecutorKind::Humano || self.0.contains_key(&kind)
    }

    pub(crate) fn of(&self, work: &Work) -> Option<&dyn Executor> {
        let kind = match work {
            Work::Prompt(_) | Work::Mcp(_) => ExecutorKind::Agente,
            Work::Logic { .. } | Work::Script(_) | Work::Test(_) | Work::Suite(_) => {
                ExecutorKind::Worker
            }
        };
        self.0.get(&kind).map(|executor| &**executor)
    }

    pub(crate) async fn finish(&self) {
        join_all(self.0.values().map(|executor| executor.finish())).await;
    }
}
