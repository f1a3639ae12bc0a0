//! With `TEST_ON_TEMPORAL` set to a server's address, as `cargo xtask e2e` does, a project's runs are
//! submitted there, to a worker in its own folder.

use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

#[derive(Default)]
pub struct Worker(OnceLock<Child>);

impl Worker {
    /// `aios` gives a command that is set up as `run` is.
    pub fn take_over(&self, run: &mut Command, aios: impl FnOnce() -> Command) {
        let Ok(address) = std::env::var("TEST_ON_TEMPORAL") else { return };
        run.args(["--temporal", &address]);
        self.0.get_or_init(|| {
            aios()
                .args(["worker", "--temporal", &address])
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap()
        });
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some(worker) = self.0.get_mut() {
            let _ = worker.kill().and_then(|()| worker.wait());
        }
    }
}
