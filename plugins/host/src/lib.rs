//! Runs plugins: wasm components in a sandbox, and native libraries in none.

mod grants;
mod native;
mod wasm;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use aios_plugin::Call;
use aios_plugin_api::{
    Arguments, BoxFuture, Executor, Failure, Outcome, Plugin, Request, Supervisor, Work,
};
use aios_spec::Config;
use aios_spec::config::PluginConfig;
use serde_json::Value;
use tokio::runtime::Handle;

use crate::grants::Grants;
use crate::native::Library;
use crate::wasm::Component;

/// Nothing is loaded, and no engine is started, until a plugin is called.
#[derive(Clone)]
pub struct Host {
    config: Arc<Config>,
    slots: Arc<Mutex<HashMap<Plugin, Arc<Slot>>>>,
}

struct Slot {
    /// How messages name it.
    label: String,
    path: PathBuf,
    settings: PluginConfig,
    code: OnceLock<Result<Code, String>>,
}

enum Code {
    Wasm(Component),
    Native(Library),
}

impl Host {
    pub fn new(config: Arc<Config>) -> Host {
        Host { config, slots: Arc::default() }
    }

    fn slot(&self, plugin: &Plugin, root: &Path) -> Arc<Slot> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let new = || {
            let settings = plugin.name.as_ref().and_then(|name| self.config.plugins.get(name));
            Arc::new(Slot {
                label: format!(
                    "the plugin `{}`",
                    plugin.name.clone().unwrap_or(plugin.path.display().to_string())
                ),
                path: root.join(&plugin.path),
                settings: settings.cloned().unwrap_or_default(),
                code: OnceLock::new(),
            })
        };
        slots.entry(plugin.clone()).or_insert_with(new).clone()
    }

    async fn run(
        &self,
        request: Request,
        supervisor: Arc<dyn Supervisor>,
    ) -> Result<Value, Failure> {
        let Work::Plugin(plugin) = &request.work else {
            return Err(Failure::permanent("this is no plugin"));
        };
        let (slot, runtime) = (self.slot(plugin, &request.root), Handle::current());
        let watched = supervisor.clone();
        let call = tokio::task::spawn_blocking(move || slot.call(request, supervisor, runtime));
        // Wasm stops by itself within a tick. A compiler or a native library cannot be stopped, and
        // is left to its thread, where aios grants it nothing more.
        tokio::select! {
            biased;
            ended = call => ended.unwrap_or_else(|error| Err(Failure::permanent(error.to_string()))),
            () = watched.stopped() => Err(Failure::transient("it was stopped")),
        }
    }
}

impl Slot {
    fn call(
        self: Arc<Slot>,
        request: Request,
        supervisor: Arc<dyn Supervisor>,
        runtime: Handle,
    ) -> Result<Value, Failure> {
        // Compiling takes seconds for a large plugin, and only the first time.
        let stopped_clock = supervisor.stop_clock();
        let code = self.code.get_or_init(|| match self.settings.native {
            true => Library::load(&self.path).map(Code::Native),
            false => Component::load(&self.path).map(Code::Wasm),
        });
        drop(stopped_clock);
        let code = code
            .as_ref()
            .map_err(|why| Failure::permanent(format!("cannot load {}: {why}", self.label)))?;
        let Request { task, attempt, idempotency_key, root, arguments, .. } = request;
        let input = match &arguments {
            Arguments::Call(arguments) if let [only @ Value::Object(_)] = arguments.as_slice() => {
                serde_json::to_string(only)
            }
            all => serde_json::to_string(all),
        };
        let input = input.map_err(|error| Failure::permanent(error.to_string()))?;
        let (call, grants) = (
            Call { task, attempt, idempotency_key },
            Grants::new(self.clone(), root, supervisor, runtime),
        );
        let output = match code {
            Code::Wasm(component) => component.call(call, input, grants),
            Code::Native(library) => library.call(&call, &input, grants),
        };
        serde_json::from_str(&output?).map_err(|why| {
            Failure::transient(format!("what {} gave is not JSON: {why}", self.label))
        })
    }
}

impl Executor for Host {
    fn execute(&self, request: Request, supervisor: Arc<dyn Supervisor>) -> BoxFuture<'_, Outcome> {
        Box::pin(async move { Outcome::free(self.run(request, supervisor).await) })
    }
}
