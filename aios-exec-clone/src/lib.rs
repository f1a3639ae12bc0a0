//! The Clone executor: rules first, and a model only for what they leave open.

mod hearing;
mod ruling;
mod written;

use std::sync::{Arc, LazyLock};

use aios_plugin_api::{
    Arguments, BoxFuture, Executor, Failure, Outcome, Request, Supervisor, Work,
};
use tokio::sync::Semaphore;

use crate::hearing::Hearing;

pub struct Emulator {
    model: Arc<dyn Executor>,
    plugins: Arc<dyn Executor>,
    /// A Clone takes none of the run's slots, as it may wait for a model, but its rules need a processor.
    processors: LazyLock<Semaphore>,
}

impl Emulator {
    pub fn new(model: Arc<dyn Executor>, plugins: Arc<dyn Executor>) -> Emulator {
        let count = || Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from));
        Emulator { model, plugins, processors: LazyLock::new(count) }
    }
}

impl Executor for Emulator {
    fn execute(&self, request: Request, supervisor: Arc<dyn Supervisor>) -> BoxFuture<'_, Outcome> {
        Box::pin(async move {
            Outcome::free(match (&request.work, &request.arguments) {
                (Work::Clone { rulebook, prompt }, Arguments::Inputs(inputs)) => {
                    Hearing {
                        emulator: self,
                        request: &request,
                        supervisor,
                        rulebook,
                        prompt,
                        inputs,
                    }
                    .hold()
                    .await
                }
                _ => Err(Failure::permanent("a Clone takes rules and a step's inputs")),
            })
        })
    }
}
