//! Wasm components. Each call gets a fresh instance, with limits on its time and memory.

mod cache;
mod sandbox;

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use aios_plugin::Call;
use aios_plugin_api::{Cause, Failure};
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Engine, Store, UpdateDeadline};

use crate::grants::Grants;
use bindings::exports::aios::plugin::guest;
use sandbox::Sandbox;

mod bindings {
    wasmtime::component::bindgen!("plugin");
}

/// How often running code looks up to see whether it should stop.
const TICK: Duration = Duration::from_millis(10);

static ENGINE: LazyLock<Result<Engine, String>> = LazyLock::new(|| {
    let mut config = wasmtime::Config::new();
    config.epoch_interruption(true).wasm_backtrace_max_frames(None);
    let engine = Engine::new(&config).map_err(|error| error.to_string())?;
    let ticking = engine.clone();
    let tick = move || loop {
        std::thread::sleep(TICK);
        ticking.increment_epoch();
    };
    std::thread::Builder::new()
        .name("wasm clock".into())
        .spawn(tick)
        .map_err(|error| error.to_string())?;
    Ok(engine)
});

pub struct Component(bindings::PluginPre<Sandbox>);

impl Component {
    pub fn load(path: &Path) -> Result<Component, String> {
        let engine = ENGINE.as_ref()?;
        let wasm = std::fs::read(path).map_err(|error| error.to_string())?;
        let component = cache::compile(engine, &wasm)
            .map_err(|error| format!("{error:#}; build it with `aios plugin build`"))?;
        let mut linker = Linker::new(engine);
        let linked =
            bindings::Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |sandbox| sandbox)
                .and_then(|()| bindings::PluginPre::new(linker.instantiate_pre(&component)?));
        linked
            .map(Component)
            .map_err(|error| format!("{error:#}; it may use only aios:plugin, and no WASI"))
    }

    pub fn call(
        &self,
        Call { task, attempt, idempotency_key }: Call,
        input: String,
        grants: Grants,
    ) -> Result<String, Failure> {
        let mut store = Store::new(self.0.engine(), Sandbox::new(grants));
        store.limiter(|sandbox| sandbox);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            Ok(if store.data().must_stop() {
                UpdateDeadline::Interrupt
            } else {
                UpdateDeadline::Continue(1)
            })
        });
        let request = guest::Request { task, attempt, idempotency_key, input };
        let called = self
            .0
            .instantiate(&mut store)
            .and_then(|it| it.aios_plugin_guest().call_call(&mut store, &request));
        called.map_err(|error| store.data().explain(&error))?.map_err(
            |guest::Failure { message, permanent }| {
                Failure::new(if permanent { Cause::Permanent } else { Cause::Transient }, message)
            },
        )
    }
}
