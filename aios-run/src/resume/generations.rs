//! How often each step has been asked for anew, which makes it a new deed with a new idempotency key.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::machine::Site;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Generations {
    /// One for each of the workflow's own steps. Empty in a new run.
    pub(super) own: Vec<u32>,
    /// What that is more for a step inside another, by its id.
    pub(super) inside: HashMap<String, u32>,
}

impl Generations {
    pub fn of(&self, site: &Site) -> u32 {
        let more = if self.inside.is_empty() { None } else { self.inside.get(&site.name()) };
        self.own.get(site.outermost.index()).unwrap_or(&0) + more.unwrap_or(&0)
    }

    /// It knows of one step alone.
    pub(crate) fn only(site: &Site, generation: u32) -> Generations {
        Generations { own: Vec::new(), inside: [(site.name(), generation)].into() }
    }
}
