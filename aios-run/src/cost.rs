//! Adding up costs, and holding a run to its budget.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aios_plugin_api::Charge;
use aios_spec::StepId;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// A sum, of which a part may be unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub known_usd: f64,
    has_unknown_part: bool,
}

impl Cost {
    pub fn usd(self) -> Option<f64> {
        (!self.has_unknown_part).then_some(self.known_usd)
    }

    /// What a new sitting starts from.
    pub(crate) fn known_part(self) -> Cost {
        Some(self.known_usd).into()
    }

    /// Takes in another tally of the same calls, each of which may have missed some.
    pub(crate) fn reconcile(&mut self, other: Cost) {
        self.known_usd = self.known_usd.max(other.known_usd);
        self.has_unknown_part |= other.has_unknown_part;
    }

    /// For a budget, which a call that was cut short does not make unknowable.
    pub(crate) fn count(&mut self, charge: &Charge) {
        if charge.cost_usd.is_some() || charge.was_answered {
            *self += charge.cost_usd.into();
        }
    }
}

impl From<Option<f64>> for Cost {
    fn from(usd: Option<f64>) -> Cost {
        Cost { known_usd: usd.unwrap_or(0.0), has_unknown_part: usd.is_none() }
    }
}

impl std::ops::AddAssign for Cost {
    /// It rounds, so that ten cents and twenty make thirty.
    fn add_assign(&mut self, more: Cost) {
        self.known_usd = ((self.known_usd + more.known_usd) * 1e12).round() / 1e12;
        self.has_unknown_part |= more.has_unknown_part;
    }
}

pub(crate) type Charges = UnboundedReceiver<(StepId, Charge)>;

/// Counts each call as it ends, and hands its charge on to be recorded.
pub(crate) struct Meter {
    budget_usd: Option<f64>,
    /// Its unknown part is only that of replies in this sitting that gave no usage.
    spent: Arc<Mutex<Cost>>,
    to_record: UnboundedSender<(StepId, Charge)>,
}

impl Meter {
    pub fn new(budget_usd: Option<f64>, spent: Arc<Mutex<Cost>>) -> (Meter, Charges) {
        let (to_record, charges) = unbounded_channel();

        (Meter { budget_usd, spent, to_record }, charges)
    }

    fn spent(&self) -> MutexGuard<'_, Cost> {
        self.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn charge(&self, step: StepId, charge: Charge) {
        self.spent().count(&charge);
        // It fails only once the run is over.
        let _ = self.to_record.send((step, charge));
    }

    /// Why no more calls may be made, if that is so.
    pub fn objection(&self) -> Option<String> {
        let budget = self.budget_usd?;
        match self.spent().usd() {
            Some(spent) if spent < budget => None,
            Some(spent) => Some(format!(
                "the budget of ${budget} is reached, with ${spent} spent; resume with a higher `--budget`"
            )),
            None => Some(format!(
                "a model's reply did not say what it used, so the budget of ${budget} cannot be kept; \
                 resume with `--budget none`, or with another model"
            )),
        }
    }
}
