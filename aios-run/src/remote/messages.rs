//! What passes between the machines.

use std::sync::Arc;

use aios_plugin_api::{Charge, Values};
use aios_spec::StepId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Manifest;
use crate::cost::Cost;
use crate::machine::{Answer, Job, Scene};
use crate::people::Reply;
use crate::record::{Options, Record, RunStatus};
use crate::report::Report;

/// A job, with all that it takes to do it elsewhere.
#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub run_id: String,
    pub job: Job,
    /// The files that must be in place first.
    pub files: Manifest,
    pub(super) sitting: u32,
    pub(super) id: StepId,
    pub(super) route: Vec<StepId>,
    pub(super) scene: Arc<Scene>,
    pub(super) inputs: Arc<Values>,
    pub(super) generation: u32,
    pub(super) reply: Option<Reply>,
    pub(super) budget_usd: Option<f64>,
    pub(super) spent: Cost,
}

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub answer: Answer,
    /// Outputs are verified where they were made, as checks may look at that disk.
    pub(super) verified: Option<Answer>,
    /// The `file` values that are new or changed.
    pub files: Manifest,
    /// Within the output folder.
    pub published: Manifest,
    pub warnings: Vec<String>,
    pub(super) log: String,
    pub(super) charges: Vec<Charge>,
}

/// A person's reply, and the files that it names.
#[derive(Serialize, Deserialize)]
pub struct Delivery {
    pub question: String,
    pub reply: Reply,
    pub files: Manifest,
}

/// The next records of a run, and what goes with them. It is stored, and changes only as they may.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Batch {
    /// How many records came before.
    pub after: u32,
    pub records: Vec<Record>,
    /// Each with its step's id.
    pub(super) logs: Vec<(String, String)>,
    pub warnings: Vec<String>,
    /// When the last of it happened.
    pub at: Timestamp,
    /// The `file` values that the sitting starts with.
    pub given: Manifest,
    /// Those that are new or changed, and what they were before.
    pub files: Manifest,
    pub replaced: Manifest,
    /// Within the output folder.
    pub published: Manifest,
}

impl Order {
    pub fn may_cost(&self) -> bool {
        matches!(self.job, Job::Execute { model: Some(_), .. } | Job::Judge { .. })
    }
}

impl Receipt {
    pub fn of(answer: Answer) -> Receipt {
        let (verified, files, published, warnings, log, charges) = Default::default();
        Receipt { answer, verified, files, published, warnings, log, charges }
    }

    /// What the job made cannot be passed on. Its cost and its log still are.
    pub fn undone(self, why: String) -> Receipt {
        let Receipt { warnings, log, charges, .. } = self;
        Receipt { warnings, log, charges, ..Receipt::of(Answer::Undone(why)) }
    }

    /// Some worker began the job and was lost, perhaps after a call that was paid for.
    pub fn after_a_loss(mut self, may_cost: bool) -> Receipt {
        self.charges.extend(may_cost.then(Charge::default));
        self
    }
}

impl Batch {
    /// For a sitting that nobody is left to end.
    pub fn cancelling(report: &Report) -> Batch {
        let end = Record::Ended { status: RunStatus::Cancelled, duration_ms: 0, error: None };
        Batch { after: report.records, records: vec![end], ..Batch::default() }
    }

    /// Without the paths that were chosen on this machine, so that no other writes there.
    pub fn for_others(&self) -> Batch {
        let mut batch = self.clone();
        if let Some(Record::Opened(opening)) = batch.records.first_mut() {
            opening.options = Options { out: None, record: None, ..opening.options.clone() };
        }
        batch
    }
}
