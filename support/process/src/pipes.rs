//! Pipes with an async end for us, and an ordinary one for a child.

use std::io::{self, PipeReader, PipeWriter};

use rustix::fs::{OFlags, fcntl_setfl};
use tokio::net::unix::pipe::{Receiver, Sender};

pub fn pipe_from_child() -> io::Result<(Receiver, PipeWriter)> {
    let (ours, theirs) = io::pipe()?;
    fcntl_setfl(&ours, OFlags::NONBLOCK)?;
    Ok((Receiver::from_owned_fd_unchecked(ours.into())?, theirs))
}

pub fn pipe_to_child() -> io::Result<(Sender, PipeReader)> {
    let (theirs, ours) = io::pipe()?;
    Ok((Sender::from_owned_fd(ours.into())?, theirs))
}
