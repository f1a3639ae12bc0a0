//! Exit codes. They are a public interface.

use aios_run::RunStatus;

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Succeeded = 0,
    Failed = 1,
    /// The call, the workflow or the inputs are wrong.
    NothingRan = 2,
    Waiting = 3,
    Interrupted = 130,
}

impl Exit {
    /// What a coding agent takes for a hook's refusal.
    pub const BLOCKED: Exit = Exit::NothingRan;

    pub fn of(has_succeeded: bool) -> Exit {
        if has_succeeded { Exit::Succeeded } else { Exit::Failed }
    }
}

impl From<RunStatus> for Exit {
    fn from(status: RunStatus) -> Exit {
        match status {
            RunStatus::Succeeded => Exit::Succeeded,
            RunStatus::Failed => Exit::Failed,
            RunStatus::Waiting => Exit::Waiting,
            RunStatus::Cancelled | RunStatus::Interrupted | RunStatus::Running => Exit::Interrupted,
        }
    }
}
