//! The Worker executor: inline JavaScript, functions in warm interpreters, and programs.

mod interpreter;
mod launch;
mod logic;
mod pool;
mod program;
mod streams;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use aios_plugin_api::{BoxFuture, Executor, Failure, Outcome, Request, Supervisor, Work};
use serde_json::Value;

use crate::launch::{Launch, Launcher};
use crate::pool::Pool;

pub struct Worker {
    launcher: Launcher,
    pool: Pool,
}

impl Worker {
    /// `interpreters` gives the command for a language, where the usual one will not do.
    pub fn new(interpreters: HashMap<String, Vec<String>>) -> Worker {
        Worker { launcher: Launcher::new(interpreters), pool: Pool::default() }
    }

    async fn run(
        &self,
        request: Request,
        supervisor: Arc<dyn Supervisor>,
    ) -> Result<Value, Failure> {
        match &*self.launcher.launch(&request.work, &request.root).map_err(Failure::permanent)? {
            Launch::Embedded => logic::run(request, supervisor).await,
            Launch::Program(program) => program::run(program, &request, &*supervisor).await,
            Launch::Module(module) => self.pool.call(module, &request, &*supervisor).await,
        }
    }
}

impl Executor for Worker {
    fn prepare(&self, work: &Work, root: &Path) -> Result<(), String> {
        self.launcher.launch(work, root).map(drop)
    }

    fn warm_up(&self, work: &Work, run_id: &str, root: &Path) {
        if let Ok(Launch::Module(module)) = self.launcher.launch(work, root).as_deref() {
            self.pool.warm_up(module, run_id, root);
        }
    }

    fn execute(&self, request: Request, supervisor: Arc<dyn Supervisor>) -> BoxFuture<'_, Outcome> {
        Box::pin(async move { Outcome::free(self.run(request, supervisor).await) })
    }

    fn finish(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.pool.close())
    }
}

/// What a script can learn about its try from the environment.
fn environment(request: &Request) -> [(&'static str, String); 4] {
    [
        ("AIOS_RUN_ID", request.run_id.clone()),
        ("AIOS_STEP", request.step_id.clone()),
        ("AIOS_ATTEMPT", request.attempt.to_string()),
        ("AIOS_IDEMPOTENCY_KEY", request.idempotency_key.clone()),
    ]
}
