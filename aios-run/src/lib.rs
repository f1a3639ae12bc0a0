//! Runs a checked workflow, and survives crashes.
//!
//! The [`machine`] decides everything and touches nothing. The driver does the jobs that it asks
//! for, and writes its [`Record`]s to the journal. A [`Report`] is those records added up, and is
//! all that progress, `show` and `resume` ever see.

mod driver;
mod error;
mod inputs;
mod jobs;
pub mod machine;
mod observer;
mod preflight;
mod record;
mod report;
mod resume;
mod runner;
mod secrets;
mod stamp;
mod store;
mod values;

pub use error::Error;
pub use inputs::Given;
pub use observer::Observer;
pub use record::{
    CheckOutcome, CheckResult, Judge, Opening, Options, Produced, Record, RunStatus, Settlement,
    StepInfo, StepStatus,
};
pub use report::{Report, StepReport};
pub use resume::{Resumption, resumption};
pub use runner::{Executors, Run};
pub use stamp::Stamp;
pub use store::{Claim, RunFolder, Store, Summary};
