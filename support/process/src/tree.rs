//! One child process and all its descendants.

use std::io;
use std::os::fd::BorrowedFd;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::child::Child;
use crate::command::Command;
use crate::marks;

/// How long a tree may tidy up between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

/// Dropping it kills whatever is left of its process group.
pub struct Tree {
    child: Child,
    group: Option<Pid>,
    mark: String,
}

impl Tree {
    /// `streams` become its descriptors from 0 up. `mark` names this tree for
    /// [`crate::end_marked`]; it must be unique, and hold no space.
    pub fn spawn(command: &mut Command, streams: &[BorrowedFd], mark: &str) -> io::Result<Tree> {
        let id = command.env(marks::VARIABLE, marks::with_inherited(mark)).start(streams)?;
        Ok(Tree { child: Child::watch(id), group: Some(id), mark: mark.to_owned() })
    }

    /// Of the process that was started, whatever its descendants do.
    pub fn is_running(&mut self) -> bool {
        matches!(self.child.status(), Ok(None))
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Asks the tree to end, then kills all that remains of it, in its group or outside.
    pub async fn end(&mut self) -> io::Result<()> {
        if self.group.is_none() {
            return Ok(());
        }
        self.signal(Signal::TERM);
        let _ = tokio::time::timeout(GRACE, self.child.wait()).await;
        self.signal(Signal::KILL);
        self.child.wait().await?;
        self.group = None;
        let mark = self.mark.clone();
        tokio::task::spawn_blocking(move || marks::end_marked(|found| found == mark)).await?
    }

    fn signal(&self, signal: Signal) {
        if let Some(group) = self.group {
            // It fails only when the group is empty already.
            let _ = kill_process_group(group, signal);
        }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}
