//! Waiting for a process that we started.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::{Pid, WaitOptions, waitpid};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::signal::unix::{SignalKind, signal};

pub(crate) struct Child {
    id: Pid,
    /// Readable once the process has ended. Without one, every child's end wakes every waiter.
    handle: Option<AsyncFd<OwnedFd>>,
    status: Option<ExitStatus>,
}

impl Child {
    #[allow(unsafe_code)]
    pub fn watch(id: Pid) -> Child {
        // SAFETY: an `OwnedFd` stays open, and the same, for as long as it is held.
        let register = |it| unsafe { AsyncFd::register_with_interest(it, Interest::READABLE) }.ok();
        Child { id, handle: handle_of(id).and_then(register), status: None }
    }

    /// `None` while it runs.
    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        if self.status.is_none() {
            let ended = waitpid(Some(self.id), WaitOptions::NOHANG)?;
            self.status = ended.map(|(_, status)| ExitStatus::from_raw(status.as_raw()));
        }
        Ok(self.status)
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        if let Some(handle) = &self.handle {
            handle.readable().await?.retain_ready();
            // Under a debugger, its status comes later.
            if let Some(status) = self.status()? {
                return Ok(status);
            }
        }
        let mut endings = signal(SignalKind::child())?;
        loop {
            if let Some(status) = self.status()? {
                return Ok(status);
            }
            endings.recv().await;
        }
    }
}

impl Drop for Child {
    /// The system keeps an ended process until somebody has waited for it.
    fn drop(&mut self) {
        if let (Ok(None), id) = (self.status(), self.id) {
            let _ = std::thread::Builder::new().spawn(move || {
                rustix::io::retry_on_intr(|| waitpid(Some(id), WaitOptions::empty()))
            });
        }
    }
}

#[cfg(target_os = "linux")]
fn handle_of(id: Pid) -> Option<OwnedFd> {
    rustix::process::pidfd_open(id, rustix::process::PidfdFlags::empty()).ok()
}

#[cfg(not(target_os = "linux"))]
fn handle_of(_: Pid) -> Option<OwnedFd> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Command;

    #[tokio::test]
    async fn its_end_is_seen_on_a_system_that_has_no_handles() {
        let id = Command::new("sh").args(["-c", "sleep 0.05; exit 7"]).start(&[]).unwrap();
        let mut child = Child { id, handle: None, status: None };
        assert_eq!(child.wait().await.unwrap().code(), Some(7));
    }
}
