//! Who is told when a step fails or waits. Telling them never changes the run's result.

use std::collections::HashMap;
use std::sync::Arc;

use aios_plugin_api::BoxFuture;
use aios_spec::Workflow;
use serde::Serialize;
use tokio::task::JoinSet;

use crate::jobs::Surroundings;
use crate::machine::Machine;
use crate::record::{CheckResult, Record, RunStatus, StepStatus};
use crate::report::Report;

/// In one sitting, by one channel. A fault that fells a thousand steps needs no thousand messages.
const MOST_NOTICES: usize = 20;

pub trait Notifier: Send + Sync {
    fn send(&self, channel: String, notice: Notice) -> BoxFuture<'_, Result<(), String>>;
}

/// It holds no step's values, and its secrets are masked.
#[derive(Clone, Serialize)]
pub struct Notice {
    /// `failed` or `waiting`
    pub event: &'static str,
    pub run_id: String,
    pub workflow: String,
    pub step: Option<String>,
    /// One line.
    pub title: String,
    pub detail: String,
    /// What to type next.
    pub command: String,
}

pub(crate) struct Notices<'w> {
    pub workflow: &'w Workflow,
    notifier: Option<Arc<dyn Notifier>>,
    around: Arc<Surroundings>,
    counts: HashMap<String, usize>,
    has_told_of_failure: bool,
    pub under_way: JoinSet<()>,
}

impl<'w> Notices<'w> {
    pub fn new(
        workflow: &'w Workflow,
        notifier: Option<Arc<dyn Notifier>>,
        around: Arc<Surroundings>,
    ) -> Notices<'w> {
        let (counts, under_way) = Default::default();
        Notices { workflow, notifier, around, counts, has_told_of_failure: false, under_way }
    }

    /// `record` is committed, so whoever is told can act on it at once.
    pub fn note(&mut self, record: &Record, report: &Report, machine: &Machine) {
        let run_id = &report.opening.run_id;
        let resume = || format!("aios resume {run_id}");
        let (step, event, news, detail, command) = match record {
            Record::Asked { step, question } => {
                let deadline =
                    question.deadline.map(|at| at.strftime("Answer by %F %T UTC").to_string());
                let lines: Vec<_> = question.criteria.iter().cloned().chain(deadline).collect();
                let command = question.command(run_id, &report[*step].info.id);
                (Some(*step), "waiting", "is waiting for a person", lines.join("\n"), command)
            }
            // A failure inside a step is told of once, as that step's.
            Record::Settled(it)
                if let Some(error) = &it.error
                    && report[it.step].parent.is_none() =>
            {
                let (news, command) = match it.status {
                    StepStatus::Failed => ("failed", resume()),
                    StepStatus::Fallback => {
                        ("failed, and fell back", format!("aios show {run_id}"))
                    }
                    StepStatus::Skipped => {
                        ("failed, and was skipped", format!("aios show {run_id}"))
                    }
                    _ => return,
                };
                self.has_told_of_failure |= it.status == StepStatus::Failed;
                (Some(it.step), "failed", news, error.clone(), command)
            }
            Record::Accepted { step, checks }
                if let Some(why) = CheckResult::objections(checks) =>
            {
                self.has_told_of_failure = true;
                (Some(*step), "failed", "was not accepted", why, resume())
            }
            Record::Ended { status: RunStatus::Failed, error, .. } if !self.has_told_of_failure => {
                (None, "failed", "failed", error.clone().unwrap_or_default(), resume())
            }
            _ => return,
        };
        let workflow = report.opening.workflow.display().to_string();
        let who = step.map_or("the run".into(), |id| machine.site(id).label());
        let title = format!("{workflow}: {who} {news}");
        let step_id = step.map(|id| report[id].info.id.clone());
        let outward = step.into_iter().flat_map(|id| [id, machine.site(id).outermost]);
        let own = outward
            .map(|id| &machine.site(id).step().task.error_handling.notification)
            .find(|it| !it.is_empty());
        self.post(
            own,
            &Notice {
                event,
                run_id: run_id.clone(),
                workflow,
                step: step_id,
                title,
                detail,
                command,
            },
        );
    }

    fn post(&mut self, own: Option<&Vec<String>>, notice: &Notice) {
        let Some(notifier) = &self.notifier else { return };
        let channels = own.unwrap_or(&self.workflow.config.notify.default.0);
        // The run's own progress is its log.
        for channel in channels.iter().filter(|channel| *channel != "log") {
            let count = self.counts.entry(channel.clone()).or_default();
            *count += 1;
            if *count == MOST_NOTICES + 1 {
                self.around
                    .observer
                    .warn(&format!("{MOST_NOTICES} notifications went by {channel}; no more will"));
            }
            if *count > MOST_NOTICES {
                continue;
            }
            let (notifier, around) = (notifier.clone(), self.around.clone());
            let (channel, notice) = (channel.clone(), notice.clone());
            self.under_way.spawn(async move {
                if let Err(why) = notifier.send(channel.clone(), notice).await {
                    around.observer.warn(
                        &around.secrets.mask(&format!("cannot notify by {channel}: {why}"), 1024),
                    );
                }
            });
        }
    }
}
