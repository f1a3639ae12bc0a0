//! Runs a command or a linter to its end, and keeps what it printed.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

use aios_process::{Command, Tree};

const MOST_BYTES_KEPT: u64 = 64 * 1024;
const LINES_SHOWN: usize = 20;

pub(crate) struct Ended {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    /// Both streams, or the last of them.
    pub output: String,
}

pub(crate) fn shell() -> &'static str {
    if which::which("bash").is_ok() { "bash" } else { "sh" }
}

pub(crate) async fn run(
    mut command: Command,
    root: &Path,
    timeout: Duration,
) -> Result<Ended, String> {
    let program = command.program().to_string_lossy().into_owned();
    let ended = async {
        // A file, and not a pipe, which a child left in the background could keep open.
        let mut log = tempfile::tempfile()?;
        let nothing = File::open("/dev/null")?;
        let mark =
            format!("check-{}-{}", std::process::id(), jiff::Timestamp::now().as_nanosecond());
        let streams = [nothing.as_fd(), log.as_fd(), log.as_fd()];
        let mut tree = Tree::spawn(command.current_dir(root), &streams, &mark)?;
        let Ok(status) = tokio::time::timeout(timeout, tree.wait()).await else {
            tree.end().await?;
            return Err(io::Error::other(format!("it ran for more than {timeout:?}")));
        };
        let mut output = Vec::new();
        log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(MOST_BYTES_KEPT)))?;
        log.take(MOST_BYTES_KEPT).read_to_end(&mut output)?;
        Ok(Ended { code: status?.code(), output: String::from_utf8_lossy(&output).into_owned() })
    };
    ended.await.map_err(|error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => format!("`{program}` is not installed"),
        _ => error.to_string(),
    })
}

impl Ended {
    /// How it ended, and its last lines.
    pub fn describe(&self) -> String {
        let lines: Vec<_> = self.output.lines().filter(|line| !line.trim().is_empty()).collect();
        let how =
            self.code.map_or("a signal ended it".into(), |code| format!("it exited with {code}"));
        let last =
            lines[lines.len().saturating_sub(LINES_SHOWN)..].iter().map(|line| format!("\n{line}"));
        how + &last.collect::<String>()
    }
}
