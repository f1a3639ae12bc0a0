//! `aios worker`

use std::sync::Arc;

use aios_notify::Channels;
use aios_run::{Executors, Notifier, Store};
use aios_spec::Workflow;
use aios_temporal::{Equipment, Worker};

use crate::exit::Exit;
use crate::{args, executors, load, runtime, signals, terminal};

/// Steps on Temporal mostly wait: for a model, for the store or for the server.
const SLOTS_A_PROCESSOR: usize = 4;

pub fn worker(args::Worker { temporal, queues, jobs }: args::Worker) -> anyhow::Result<Exit> {
    let store = Store::nearest(&std::env::current_dir()?);
    let (root, config) = (store.root(), load::config(store.root())?);
    let usual_slots =
        || std::thread::available_parallelism().map_or(1, usize::from) * SLOTS_A_PROCESSOR;
    let worker = Worker {
        address: &temporal,
        root,
        config: &config,
        name: format!("{}:{}", whoami::hostname().unwrap_or_default(), root.display()),
        queues,
        slots: jobs.map_or_else(usual_slots, usize::from),
        equipment: Arc::new(ThisProgram),
    };
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(async { anyhow::Ok(worker.serve(signals::listen()?).await?) });
    runtime.shutdown_background();
    served.map(|()| Exit::Succeeded)
}

struct ThisProgram;

impl Equipment for ThisProgram {
    fn executors(&self, workflow: &Workflow) -> Executors {
        executors::built_in(&workflow.config, None)
    }

    fn notifier(&self, workflow: &Workflow) -> Arc<dyn Notifier> {
        Arc::new(Channels(workflow.config.notify.clone()))
    }

    fn runtime(&self) -> std::io::Result<tokio::runtime::Runtime> {
        runtime::new()
    }

    fn tell(&self, news: &str) {
        terminal::tell(&format!("{}\n", terminal::plain(news)));
    }

    fn warn(&self, message: &str) {
        terminal::tell(&terminal::warning(message));
    }
}
