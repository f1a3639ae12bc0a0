//! Runs share a worker's folder, and may mean different files by one path. So they take turns with
//! it, while the steps of one run go side by side, as they do on one machine.

use std::rc::{Rc, Weak};
use std::sync::Arc;

use aios_run::remote::Manifest;
use tokio::sync::{Mutex, OwnedMutexGuard};

#[derive(Default)]
pub struct Turns {
    /// Whoever waits for the folder holds this, so that nobody overtakes.
    latest: Mutex<Weak<Turn>>,
    folder: Arc<Mutex<()>>,
}

pub struct Turn {
    run_id: String,
    /// What the folder has been given, and a step may be changing. It is not fetched again.
    pub placed: Mutex<Manifest>,
    _folder: OwnedMutexGuard<()>,
}

impl Turns {
    pub async fn take(&self, run_id: &str) -> Rc<Turn> {
        let mut latest = self.latest.lock().await;
        if let Some(shared) = latest.upgrade().filter(|turn| turn.run_id == run_id) {
            return shared;
        }
        let turn = Rc::new(Turn {
            run_id: run_id.into(),
            placed: Mutex::default(),
            _folder: self.folder.clone().lock_owned().await,
        });
        *latest = Rc::downgrade(&turn);
        turn
    }
}
