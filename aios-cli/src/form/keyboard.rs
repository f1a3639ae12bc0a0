//! Lines from the terminal. It stays in its usual mode, so a crash or Ctrl-C leaves nothing to restore.

use std::io::{IsTerminal, stderr, stdin};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};

/// A terminal drops what is typed beyond this in one line.
pub const LONGEST_LINE: usize = if cfg!(target_os = "linux") { 4095 } else { 1023 };

const GLANCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

pub enum Silence {
    /// The line is no longer wanted.
    Withdrawn,
    /// Ctrl-D, or the terminal has gone.
    Left,
}

/// A job in the background would be stopped for reading.
pub fn is_at_hand() -> bool {
    let is_in_background = tcgetpgrp(stdin()).is_ok_and(|it| it != rustix::process::getpgrp());
    stdin().is_terminal() && stderr().is_terminal() && !is_in_background
}

/// What was typed before a question was shown cannot be its answer, and what was typed for a
/// question must not reach the shell.
pub fn discard_pending() {
    let _ = tcflush(stdin(), QueueSelector::IFlush);
}

pub fn read_line(is_withdrawn: impl Fn() -> bool) -> Result<String, Silence> {
    let (stdin, mut line) = (stdin(), Vec::new());
    while !line.ends_with(b"\n") {
        if is_withdrawn() {
            return Err(Silence::Withdrawn);
        }
        if poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&GLANCE)).unwrap_or(0) == 0 {
            continue;
        }
        let mut buffer = [0; LONGEST_LINE + 1];
        match rustix::io::read(&stdin, &mut buffer) {
            Err(Errno::INTR) => {}
            Ok(0) | Err(_) => return Err(Silence::Left),
            Ok(length) => line.extend(&buffer[..length]),
        }
    }
    Ok(String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']).to_owned())
}
