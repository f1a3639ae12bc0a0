//! One child process and all its descendants.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

use crate::marks;

/// How long a tree may tidy up between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

/// Dropping it kills whatever is left of its process group.
pub struct Tree {
    pub child: Child,
    group: Option<Pid>,
    mark: String,
}

impl Tree {
    /// `mark` names this tree for [`crate::end_marked`]. It must be unique, and hold no space.
    pub fn spawn(command: &mut Command, mark: &str) -> io::Result<Tree> {
        // No `pre_exec` here: it would turn the cheap vfork into a fork of the whole heap.
        let child =
            command.process_group(0).env(marks::VARIABLE, marks::with_inherited(mark)).spawn()?;
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Tree { child, group, mark: mark.to_owned() })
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
