//! What programs and interpreters share: their input, their log pipe, their limit and their last words.

use std::io::{self, BufWriter, PipeWriter, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use aios_plugin_api::{Failure, Supervisor};
use serde::Serialize;
use tokio::io::{AsyncWrite, AsyncWriteExt, BufReader, DuplexStream};
use tokio::net::unix::pipe::Receiver;
use tokio_util::io::SyncIoBridge;

pub const MAX_OUTPUT_BYTES: u64 = 256 << 20;

const CHUNK_BYTES: usize = 16 * 1024;
const PIECE_BYTES: usize = 256 * 1024;

/// So much can be put in any pipe before it is read.
const SMALLEST_PIPE: usize = 4096;

pub struct LogPipe(Receiver);

impl LogPipe {
    pub fn open() -> io::Result<(LogPipe, PipeWriter)> {
        aios_process::pipe_from_child().map(|(ours, theirs)| (LogPipe(ours), theirs))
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

/// A value as JSON. A large one is written as it is read, so that it is never held twice.
pub enum Json {
    Small(Vec<u8>),
    Large(DuplexStream),
}

impl Json {
    /// `end` follows it.
    pub fn of(value: impl Serialize + Send + 'static, end: &'static [u8]) -> Json {
        let mut small = [0; SMALLEST_PIPE];
        let mut room = small.as_mut_slice();
        if write_json(&mut room, &value, end).is_ok() {
            let length = SMALLEST_PIPE - room.len();
            return Json::Small(small[..length].to_vec());
        }
        let (reader, writer) = tokio::io::duplex(PIECE_BYTES);
        tokio::task::spawn_blocking(move || {
            write_json(
                BufWriter::with_capacity(PIECE_BYTES, SyncIoBridge::new(writer)),
                &value,
                end,
            )
        });
        Json::Large(reader)
    }

    pub async fn send(self, target: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        match self {
            Json::Small(bytes) => target.write_all(&bytes).await,
            Json::Large(reader) => {
                tokio::io::copy_buf(&mut BufReader::with_capacity(PIECE_BYTES, reader), target)
                    .await
                    .map(drop)
            }
        }
    }
}

fn write_json(mut target: impl Write, value: &impl Serialize, end: &[u8]) -> io::Result<()> {
    serde_json::to_writer(&mut target, value)?;
    target.write_all(end).and_then(|()| target.flush())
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
    Failure::permanent(aios_js::Error::TooLarge.to_string())
}

pub fn stopped() -> Failure {
    Failure::transient("it was stopped")
}
