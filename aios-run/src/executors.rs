//! The executors that a run is given.

use std::collections::HashMap;
use std::sync::Arc;

use aios_plugin_api::{Executor, Work};
use aios_spec::Step;
use aios_spec::model::ExecutorKind;
use futures_util::future::join_all;

#[derive(Clone, Default)]
pub struct Executors(HashMap<Post, Arc<dyn Executor>>);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Post {
    Kind(ExecutorKind),
    /// For the plugins in files.
    PluginHost,
    Plugin(String),
}

impl Executors {
    pub fn with(self, kind: ExecutorKind, executor: Arc<dyn Executor>) -> Executors {
        self.appoint(Post::Kind(kind), executor)
    }

    pub fn with_plugin_host(self, host: Arc<dyn Executor>) -> Executors {
        self.appoint(Post::PluginHost, host)
    }

    /// It does the steps that say `plugin: NAME`. Their `Analysis` must be told of it too.
    pub fn with_plugin(self, name: &str, executor: Arc<dyn Executor>) -> Executors {
        self.appoint(Post::Plugin(name.into()), executor)
    }

    fn appoint(mut self, post: Post, executor: Arc<dyn Executor>) -> Executors {
        self.0.insert(post, executor);
        self
    }

    pub(crate) fn serves(&self, kind: ExecutorKind, step: &Step) -> bool {
        match kind {
            // The runner itself waits for people.
            ExecutorKind::Humano => true,
            ExecutorKind::Worker => step.work.as_ref().is_none_or(|work| self.of(work).is_some()),
            kind => self.0.contains_key(&Post::Kind(kind)),
        }
    }

    pub(crate) fn of(&self, work: &Work) -> Option<&dyn Executor> {
        let post = match work {
            Work::Prompt(_) | Work::Mcp(_) => Post::Kind(ExecutorKind::Agente),
            Work::Clone { .. } => Post::Kind(ExecutorKind::Clone),
            Work::Logic { .. } | Work::Script(_) | Work::Test(_) | Work::Suite(_) => {
                Post::Kind(ExecutorKind::Worker)
            }
            Work::Plugin(plugin) => {
                let own =
                    plugin.name.clone().map(Post::Plugin).filter(|it| self.0.contains_key(it));
                own.unwrap_or(Post::PluginHost)
            }
        };
        self.0.get(&post).map(|executor| &**executor)
    }

    pub(crate) async fn finish(&self) {
        join_all(self.0.values().map(|executor| executor.finish())).await;
    }
}
