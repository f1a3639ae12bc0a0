//! One step, as its records add up.

use std::path::Path;
use std::sync::Arc;

use aios_plugin_api::Tokens;
use aios_spec::model::Phase;
use serde_json::Value;

use crate::cost::Cost;
use crate::people::{Question, Signature};
use crate::record::{CheckResult, Produced, Settlement, StepInfo, StepStatus};
use crate::stamp::{Contents, Stamp};

#[derive(Clone, Debug)]
pub struct StepReport {
    pub info: StepInfo,
    /// The id of the step that contains it.
    pub parent: Option<Arc<str>>,
    /// When its latest sitting began and ended, on a clock that runs only while the run does.
    pub span_ms: (Option<u64>, Option<u64>),
    /// A hash of what its container gave it.
    pub(crate) given: String,
    /// The sittings in which it was last entered, and last settled.
    pub(super) entered_in: u32,
    pub(super) settled_in: u32,
    pub status: StepStatus,
    /// Every try that was started, in any sitting.
    pub attempts: u32,
    pub duration_ms: u64,
    pub cost: Cost,
    /// `None` until a model has said what it used.
    pub tokens: Option<Tokens>,
    /// The model that its latest try called.
    pub model: Option<String>,
    /// Each answer that a person gave it.
    pub answers: Vec<Signature>,
    pub error: Option<String>,
    pub reason: Option<String>,
    pub cache_miss: Option<String>,
    pub checks: Vec<CheckResult>,
    pub outputs: Vec<Produced>,
    pub(crate) files: Stamp,
    /// Tries that failed since it was last settled. A crash does not give them back.
    pub(crate) spent_tries: u32,
    /// If its blocking criteria have held, how many settlements had come by then.
    pub(crate) accepted_after: Option<usize>,
    /// `--from` has named it, and it has not finished since, so the cache must not answer for it.
    pub(crate) is_asked_for_anew: bool,
    /// How often `--from` has asked for it anew.
    pub(crate) generation: u32,
    /// For a step inside another, how often it has been asked for anew without that one.
    pub(crate) times_redone: u32,
    /// Kept until its answer has had its full effect, so that a crash loses neither.
    pub(crate) question: Option<Box<Question>>,
    /// A person has said no to its acceptance criteria.
    pub(crate) was_refused: bool,
    pub(super) is_waiting: bool,
    /// The model to which a call may be under way.
    pub(super) calling: Option<String>,
}

impl StepReport {
    pub(super) fn new(info: StepInfo) -> StepReport {
        StepReport {
            info,
            parent: None,
            span_ms: (None, None),
            given: String::new(),
            entered_in: 0,
            settled_in: 0,
            status: StepStatus::Pending,
            attempts: 0,
            duration_ms: 0,
            cost: Cost::default(),
            tokens: None,
            model: None,
            answers: Vec::new(),
            error: None,
            reason: None,
            cache_miss: None,
            checks: Vec::new(),
            outputs: Vec::new(),
            files: Stamp::default(),
            spent_tries: 0,
            accepted_after: None,
            is_asked_for_anew: false,
            generation: 0,
            times_redone: 0,
            question: None,
            was_refused: false,
            is_waiting: false,
            calling: None,
        }
    }

    pub fn output(&self, name: &str) -> Option<Arc<Value>> {
        self.outputs.iter().find(|it| it.name == name)?.value.clone()
    }

    /// Whether `path` is one of its `file` values.
    pub fn has_file(&self, path: &str) -> bool {
        self.stamp_of_files().has_file(path)
    }

    /// Whether that file still holds what the step saw.
    pub fn is_unchanged(&self, path: &str, root: &Path) -> bool {
        let now = Stamp::default().with_files(&[path.into()], &Contents::new(root));
        now.agrees_with(self.stamp_of_files())
    }

    fn stamp_of_files(&self) -> &Stamp {
        self.open_question().map_or(&self.files, |question| &question.content)
    }

    pub fn open_question(&self) -> Option<&Question> {
        self.question.as_deref().filter(|_| self.is_waiting)
    }

    /// A finished step keeps its status while its acceptance criteria wait.
    pub(super) fn wait(&mut self) {
        let Some(checks) = self.question.as_ref().map(|it| it.checks.clone()) else { return };
        (self.is_waiting, self.calling) = (true, None);
        if self.status.is_finished() {
            self.replace_criteria(&checks);
        } else {
            (self.status, self.checks) = (StepStatus::Waiting, checks);
        }
    }

    pub(super) fn stop_waiting(&mut self) {
        (self.is_waiting, self.calling) = (false, None);
        if !self.status.is_finished() {
            self.status = StepStatus::Running;
        }
    }

    pub(super) fn replace_criteria(&mut self, checks: &[CheckResult]) {
        self.checks.retain(|check| check.phase != Phase::Acceptance);
        self.checks.extend_from_slice(checks);
    }

    /// A call that a crash cut short may have been charged for.
    pub(super) fn lose_track(&mut self) {
        if self.calling.take().is_some() {
            self.cost += None.into();
        }
    }

    pub(super) fn settle(&mut self, settlement: &Settlement) {
        self.stop_waiting();
        self.question.take_if(|_| settlement.status <= StepStatus::Failed);
        self.status = settlement.status;
        self.duration_ms += settlement.duration_ms;
        self.cost += settlement.cost_usd.into();
        self.error.clone_from(&settlement.error);
        self.reason.clone_from(&settlement.reason);
        self.checks.clone_from(&settlement.checks);
        self.outputs.clone_from(&settlement.outputs);
        self.files.clone_from(&settlement.files);
        self.is_asked_for_anew &= !settlement.status.is_finished();
        self.spent_tries = 0;
    }

    pub(super) fn discard(&mut self) {
        self.generation += 1;
        (self.question, self.spent_tries, self.span_ms) = (None, 0, (None, None));
        self.forget_result();
    }

    /// What it has used up stays on the books.
    pub(super) fn forget_result(&mut self) {
        self.status = StepStatus::Pending;
        (self.error, self.reason, self.cache_miss) = (None, None, None);
        self.checks.clear();
        self.outputs.clear();
        (self.accepted_after, self.was_refused) = (None, false);
    }
}
