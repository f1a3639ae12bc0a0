//! What programs and interpreters share: their log pipe, their limit and their last words.

use std::io::{self, PipeWriter};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use aios_plugin_api::{Failure, Supervisor};
use rustix::fs::{OFlags, fcntl_setfl};
use tokio::net::unix::pipe::Receiver;

pub const MAX_OUTPUT_BYTES: u64 = 256 << 20;

const CHUNK_BYTES: usize = 16 * 1024;

pub struct LogPipe(Receiver);

impl LogPipe {
    pub fn open() -> io::Result<(LogPipe, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        fcntl_setfl(&reader, OFlags::NONBLOCK)?;
        Ok((LogPipe(Receiver::from_owned_fd_unchecked(reader.into())?), writer))
    }

    /// Copies to the log until every writer has closed the pipe.
    pub async fn forward(&self, supervisor: &dyn Supervisor) {
        while self.0.readable().await.is_ok() {
            match self.0.try_io(|| self.copy_once(supervisor)) {
                Ok(0) => return,
                // A script that never pauses must not starve the timers and the other steps.
                Ok(_) => tokio::task::consume_budget().await,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(_) => return,
            }
        }
    }

    /// Copies what the pipe holds now, without waiting for more.
    pub fn drain(&self, supervisor: &dyn Supervisor) {
        for _ in 0..64 {
            if !self.copy_once(supervisor).is_ok_and(|length| length > 0) {
                return;
            }
        }
    }

    fn copy_once(&self, supervisor: &dyn Supervisor) -> io::Result<usize> {
        let mut buffer = [std::mem::MaybeUninit::uninit(); CHUNK_BYTES];
        let (bytes, _) = rustix::io::read(&self.0, &mut buffer)?;
        supervisor.log(bytes);
        Ok(bytes.len())
    }
}

/// Says how a process ended, with the end of its log.
pub fn ended(who: &str, status: ExitStatus, supervisor: &dyn Supervisor) -> Failure {
    let how = match (status.code(), status.signal()) {
        (Some(code), _) => format!("exited with status {code}"),
        (None, signal) => format!("was killed by signal {}", signal.unwrap_or_default()),
    };
    Failure::transient(format!("{who} {how}\n{}", supervisor.last_lines()).trim_end())
}

pub fn too_large() -> Failure {
    Failure::permanent("its output is over 256 MiB; write the data to a file and return the path")
}

pub fn stopped() -> Failure {
    Failure::transient("it was stopped")
}
