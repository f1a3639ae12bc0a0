//! Who does the steps.

use std::sync::Arc;

use aios_contract::Foreman;
use aios_exec_agente::Agente;
use aios_exec_clone::Emulator;
use aios_exec_worker::Worker;
use aios_plugin_host::Host;
use aios_run::{Executors, Models, Options};
use aios_spec::model::ExecutorKind;
use aios_spec::{Config, Workflow};

use crate::load;

pub fn of(workflow: &Workflow, options: &Options) -> anyhow::Result<Executors> {
    if !load::is_task_list(&workflow.path) {
        return Ok(built_in(&workflow.config, options.jobs));
    }
    let agente = Arc::new(Agente::new(workflow.config.clone(), options.jobs));
    let model = Models::choose(workflow, options).first().cloned().unwrap_or_default();
    let foreman = Foreman::new(load::board(&workflow.path)?, agente, model)?;
    Ok(Executors::default().with_plugin(Foreman::NAME, Arc::new(foreman)))
}

/// `jobs` limits coding agents.
pub fn built_in(config: &Arc<Config>, jobs: Option<usize>) -> Executors {
    let (agente, plugins) =
        (Arc::new(Agente::new(config.clone(), jobs)), Arc::new(Host::new(config.clone())));
    Executors::default()
        .with(ExecutorKind::Worker, Arc::new(Worker::new(config.interpreters())))
        .with(ExecutorKind::Clone, Arc::new(Emulator::new(agente.clone(), plugins.clone())))
        .with(ExecutorKind::Agente, agente)
        .with_plugin_host(plugins)
}
