//! The machine as data, so that another process can go on exactly where it stood.

use std::sync::LazyLock;

use aios_spec::Plan;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::Machine;

/// It holds all but the plan. Only the same version of aios can read it.
#[derive(Serialize, Deserialize)]
pub struct Frozen(Box<RawValue>);

pub(super) fn no_plan<'p>() -> &'p Plan {
    static NONE: LazyLock<Plan> = LazyLock::new(Plan::default);
    &NONE
}

impl<'p> Machine<'p> {
    pub fn freeze(&self) -> serde_json::Result<Frozen> {
        to_raw_value(self).map(Frozen)
    }

    /// `plan` must be the one that it had.
    pub fn thaw(frozen: &Frozen, plan: &'p Plan) -> serde_json::Result<Machine<'p>> {
        let mut machine: Machine = serde_json::from_str(frozen.0.get())?;
        for at in 0..machine.frames.len() {
            let nest = machine.frames[at]
                .within
                .and_then(|(container, _)| machine.planned(container).nest.as_ref());
            machine.frames[at].plan = nest.map_or(plan, |nest| &nest.body);
        }
        Ok(machine)
    }
}
