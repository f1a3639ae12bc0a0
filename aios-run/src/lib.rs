//! Runs a checked workflow, and survives crashes.
//!
//! The [`machine`] decides everything and touches nothing. The driver does the jobs that it asks
//! for, and writes its [`Record`]s to the journal. A [`Report`] is those records added up, and is
//! all that progress, `show` and `resume` ever see.

mod check_result;
mod cost;
mod driver;
mod error;
mod executors;
mod inputs;
mod jobs;
pub mod machine;
mod models;
mod naming;
mod notices;
mod observer;
mod people;
mod preflight;
mod record;
mod recording;
pub mod remote;
mod report;
mod resume;
mod runner;
mod scribe;
mod secrets;
mod stamp;
mod step_info;
mod store;
mod values;

pub use cost::Cost;
pub use error::Error;
pub use executors::Executors;
pub use inputs::Given;
pub use models::Models;
pub use notices::{Notice, Notifier, Post};
pub use observer::Observer;
pub use people::{Blank, Form, Question, Reply, Signature};
pub use record::{
    CheckOutcome, CheckResult, Contains, HeldUp, Judge, Opening, Options, Produced, Record,
    RunStatus, Settlement, StepInfo, StepStatus,
};
pub use recording::Recording;
pub use report::{Lack, Outline, Report, StepReport};
pub use resume::{Resumption, resumption};
pub use runner::Run;
pub use secrets::Secrets;
pub use stamp::{Contents, Stamp, hash_content};
pub use store::{CacheEntry, Claim, Cleaned, Cleaning, Follower, RunFolder, Store, Summary};
