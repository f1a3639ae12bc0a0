//! Keeps interpreters warm between steps.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use aios_plugin_api::{Failure, Request, Supervisor};
use futures_util::future::join_all;
use serde_json::Value;

use crate::interpreter::Interpreter;
use crate::launch::{Module, Runtime};

const MAX_IDLE: usize = 32;

/// Scripts share an interpreter only with their own folder: Python knows a module by its bare
/// name, so two folders' `helpers.py` would be taken for one another.
type Kind = (Runtime, Option<PathBuf>);

fn kind(module: &Module) -> Kind {
    (module.runtime, module.path.parent().map(PathBuf::from))
}

#[derive(Default)]
pub struct Pool {
    /// The most recently used is last.
    idle: Mutex<Vec<(Kind, Interpreter)>>,
    started: AtomicU32,
    calls: AtomicU32,
}

impl Pool {
    pub async fn call(
        &self,
        module: &Module,
        request: &Request,
        supervisor: &dyn Supervisor,
    ) -> Result<Value, Failure> {
        let kind = kind(module);
        let mut interpreter = match self.take(&kind) {
            Some(warm) => warm,
            None => self.start(module, &request.run_id, &request.root).map_err(|error| {
                let program = module.interpreter[0].display();
                Failure::transient(format!("cannot start the interpreter {program}: {error}"))
            })?,
        };
        let is_only_call = self.calls.fetch_add(1, Ordering::Relaxed) == 0;
        let result = interpreter.call(module, request, supervisor, is_only_call).await;
        self.calls.fetch_sub(1, Ordering::Relaxed);
        if result.is_err() {
            // What a failed try started must not run on beside the next.
            interpreter.retire().await;
        } else if let Some(surplus) = self.put_back(kind, interpreter) {
            surplus.close().await;
        }
        result
    }

    /// If it cannot start, the call tries again and says why.
    pub fn warm_up(&self, module: &Module, run_id: &str, root: &Path) {
        if let Ok(interpreter) = self.start(module, run_id, root) {
            self.idle().push((kind(module), interpreter));
        }
    }

    fn start(&self, module: &Module, run_id: &str, root: &Path) -> io::Result<Interpreter> {
        let number = self.started.fetch_add(1, Ordering::Relaxed);
        Interpreter::start(module, root, &format!("{run_id}-interpreter-{number}"))
    }

    pub async fn close(&self) {
        let idle = std::mem::take(&mut *self.idle());
        join_all(idle.into_iter().map(|(_, interpreter)| interpreter.close())).await;
    }

    fn take(&self, kind: &Kind) -> Option<Interpreter> {
        let mut idle = self.idle();
        idle.retain_mut(|(other, interpreter)| other != kind || interpreter.is_alive());
        let position = idle.iter().rposition(|(other, _)| other == kind)?;
        Some(idle.remove(position).1)
    }

    fn put_back(&self, kind: Kind, interpreter: Interpreter) -> Option<Interpreter> {
        let mut idle = self.idle();
        idle.push((kind, interpreter));
        (idle.len() > MAX_IDLE).then(|| idle.remove(0).1)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(Kind, Interpreter)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
