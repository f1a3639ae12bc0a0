//! The names of the task queues. Only workers with the same store and version of aios can read what
//! is in them, so both are in every name.

use serde::{Deserialize, Serialize};

/// For the steps that name none.
pub const DEFAULT: &str = "default";

#[derive(Clone, Serialize, Deserialize)]
pub struct Queues {
    pub for_runs: String,
}

impl Queues {
    pub fn of(store_id: &str) -> Queues {
        Queues { for_runs: format!("aios-{store_id}-{}", env!("CARGO_PKG_VERSION")) }
    }

    pub fn for_steps(&self, name: &str) -> String {
        format!("{}/{name}", self.for_runs)
    }
}
