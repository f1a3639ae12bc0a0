//! A run whose parts are on different machines, apart from whatever carries messages between them.
//!
//! The submitter hands a [`Score`] over. A [`Conductor`] plays it: it is the machine, with its jobs
//! turned into [`Order`]s. A [`Bench`] fills each and gives a [`Receipt`]. The records come back in
//! [`Batch`]es, from which a [`Mirror`] keeps a journal like that of any other run.

mod bench;
mod conductor;
mod handover;
mod manifest;
mod messages;
mod mirror;
mod obstacles;

pub use bench::Bench;
pub use conductor::{Conductor, Score};
pub use handover::Handover;
pub use manifest::Manifest;
pub(crate) use manifest::unroot;
pub use messages::{Batch, Delivery, Order, Receipt};
pub use mirror::Mirror;
pub(crate) use obstacles::obstacles;

pub use crate::jobs::stays_inside;
use crate::record::Options;

const USUAL_WINDOW: usize = 200;

/// Temporal advises no more pending activities than this for one workflow.
const WIDEST_WINDOW: usize = 500;

/// Calls that are out when the budget is reached are still paid for.
const WINDOW_WITH_A_BUDGET: usize = 8;

/// How many of a run's orders may be out at once.
pub(crate) fn window(options: &Options) -> usize {
    let usual = if options.budget_usd.is_some() { WINDOW_WITH_A_BUDGET } else { USUAL_WINDOW };
    options.jobs.unwrap_or(usual).clamp(usual, WIDEST_WINDOW)
}
