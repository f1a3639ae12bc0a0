//! Who is told when a step fails or waits. Telling them never changes the run's result.

use std::collections::HashMap;

use aios_plugin_api::BoxFuture;
use aios_spec::{Config, StepId};
use serde::{Deserialize, Serialize};

use crate::machine::Machine;
use crate::naming::quoted;
use crate::record::{CheckResult, Opening, Record, RunStatus, StepStatus};
use crate::secrets::Secrets;

/// In one sitting, by one channel. A fault that fells a thousand steps needs no thousand messages.
const MOST_NOTICES: usize = 20;

pub trait Notifier: Send + Sync {
    fn send(&self, channel: String, notice: Notice) -> BoxFuture<'_, Result<(), String>>;
}

/// It holds no step's values, and its secrets are masked.
#[derive(Clone, Serialize, Deserialize)]
pub struct Notice {
    /// `failed` or `waiting`
    pub event: String,
    pub run_id: String,
    pub workflow: String,
    pub step: Option<String>,
    /// One line.
    pub title: String,
    pub detail: String,
    /// What to type next.
    pub command: String,
}

/// A notice on its way. With none, the channel has had its fill.
#[derive(Serialize, Deserialize)]
pub struct Post {
    channel: String,
    notice: Option<Notice>,
}

/// Decides who hears of what, in one sitting.
#[derive(Serialize, Deserialize)]
pub struct Herald {
    run_id: String,
    workflow: String,
    usual_channels: Vec<String>,
    /// What a command needs in order to find the run from another machine.
    server_flag: String,
    counts: HashMap<String, usize>,
    has_told_of_failure: bool,
}

impl Herald {
    pub(crate) fn new(opening: &Opening, config: &Config) -> Herald {
        Herald {
            run_id: opening.run_id.clone(),
            workflow: opening.workflow.display().to_string(),
            usual_channels: config.notify.default.0.clone(),
            server_flag: opening
                .options
                .temporal
                .iter()
                .map(|it| format!(" --temporal {}", quoted(it)))
                .collect(),
            counts: HashMap::new(),
            has_told_of_failure: false,
        }
    }

    /// They are sent once `record` is committed, so that whoever is told can act at once.
    pub fn posts(&mut self, record: &Record, machine: &Machine) -> Vec<Post> {
        let Some((step, notice)) = self.notice(record, machine) else { return Vec::new() };
        let outward = step.into_iter().flat_map(|id| [id, machine.site(id).outermost]);
        let own = outward
            .map(|id| &machine.site(id).step().task.error_handling.notification)
            .find(|it| !it.is_empty());
        // The run's own progress is its log.
        let channels =
            own.unwrap_or(&self.usual_channels).iter().filter(|channel| *channel != "log");
        let post = |channel: &String| {
            let count = self.counts.entry(channel.clone()).or_default();
            *count += 1;
            let notice = (*count <= MOST_NOTICES).then(|| notice.clone());
            (*count <= MOST_NOTICES + 1).then(|| Post { channel: channel.clone(), notice })
        };
        channels.filter_map(post).collect()
    }

    fn notice(&mut self, record: &Record, machine: &Machine) -> Option<(Option<StepId>, Notice)> {
        let run_id = &self.run_id;
        let resume = || format!("aios resume {run_id}");
        let (step, event, news, detail, command) = match record {
            Record::Asked { step, question } => {
                let deadline =
                    question.deadline.map(|at| at.strftime("Answer by %F %T UTC").to_string());
                let lines: Vec<_> = question.criteria.iter().cloned().chain(deadline).collect();
                let command = question.command(run_id, &machine.site(*step).name());
                (Some(*step), "waiting", "is waiting for a person", lines.join("\n"), command)
            }
            // A failure inside a step is told of once, as that step's.
            Record::Settled(it)
                if let Some(error) = &it.error
                    && machine.site(it.step).outermost == it.step =>
            {
                let (news, command) = match it.status {
                    StepStatus::Failed => ("failed", resume()),
                    StepStatus::Fallback => {
                        ("failed, and fell back", format!("aios show {run_id}"))
                    }
                    StepStatus::Skipped => {
                        ("failed, and was skipped", format!("aios show {run_id}"))
                    }
                    _ => return None,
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
            _ => return None,
        };
        let who = step.map_or("the run".into(), |id| machine.site(id).label());
        let notice = Notice {
            event: event.into(),
            run_id: run_id.clone(),
            workflow: self.workflow.clone(),
            step: step.map(|id| machine.site(id).name()),
            title: format!("{}: {who} {news}", self.workflow),
            detail,
            command: command + &self.server_flag,
        };
        Some((step, notice))
    }
}

impl Post {
    /// Gives what to warn of, if it did not go.
    pub async fn send(self, notifier: &dyn Notifier, secrets: &Secrets) -> Option<String> {
        let Post { channel, notice } = self;
        let Some(notice) = notice else {
            return Some(format!("{MOST_NOTICES} notifications went by {channel}; no more will"));
        };
        let why = notifier.send(channel.clone(), notice).await.err()?;
        Some(secrets.mask(&format!("cannot notify by {channel}: {why}"), 1024).into_owned())
    }
}
