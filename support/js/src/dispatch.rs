//! Chooses the thread for a job. Handing one to another thread costs more than most jobs take.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::Value;

use crate::engine::{Error, Host, Job, Limits, evaluate, mentions};

/// A job that cannot finish within these holds up the caller's other work.
const BRIEF: Limits = Limits { time: Some(Duration::from_millis(1)), memory: 16 << 20 };
const MOST_BRIEF_BYTES: usize = 32 * 1024;

/// Like [`evaluate`], for async callers: it never keeps their thread for long.
///
/// A small job is first tried on the spot, with no way to affect anything. If it runs long or
/// wants to log, that try is thrown away, and the job runs from the start on a thread of its own.
pub async fn run(job: Job) -> Result<Value, Error> {
    if let Some(value) = try_on_the_spot(&job) {
        return Ok(value);
    }
    match tokio::task::spawn_blocking(|| evaluate(job)).await {
        Ok(result) => result,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}

/// A failure is not trusted either, as the tight limits may have caused it.
fn try_on_the_spot(job: &Job) -> Option<Value> {
    job.scope.iter().try_fold(MOST_BRIEF_BYTES, |room, (_, binding)| binding.fit_in(room))?;
    // Code that catches errors could hide that a limit was met.
    if mentions(&job.body, "require") || job.body.contains("catch") {
        return None;
    }
    let host = Arc::new(Mute { root: job.host.root().into(), has_spoken: AtomicBool::new(false) });
    let value = evaluate(Job {
        body: job.body.clone(),
        scope: job.scope.clone(),
        limits: BRIEF,
        host: host.clone(),
    });
    value.ok().filter(|_| !host.is_stopped())
}

struct Mute {
    root: PathBuf,
    has_spoken: AtomicBool,
}

impl Host for Mute {
    fn root(&self) -> &Path {
        &self.root
    }

    fn log(&self, _: &str) {
        self.has_spoken.store(true, Ordering::Relaxed);
    }

    fn is_stopped(&self) -> bool {
        self.has_spoken.load(Ordering::Relaxed)
    }
}
