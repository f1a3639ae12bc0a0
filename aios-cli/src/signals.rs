//! The signals that end a run.

use tokio::signal::unix::{SignalKind, signal};

/// Listens from this call on, so that no step can start unguarded.
pub fn listen() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = (!is_under_nohup()).then(|| signal(SignalKind::hangup())).transpose()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    })
}

/// Leaves hang-ups ignored, until a listener is set.
#[allow(unsafe_code)]
fn is_under_nohup() -> bool {
    // SAFETY: ignoring a signal installs no handler, so no code can run out of turn.
    unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) == libc::SIG_IGN }
}
