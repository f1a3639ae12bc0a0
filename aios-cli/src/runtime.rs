//! The async runtime, which starts only for the commands that need one.

use std::io;

use tokio::runtime::{Builder, Runtime};

use crate::signals;

/// The embedded JavaScript engine recurses on the threads that run it.
const THREAD_STACK: usize = 8 << 20;

pub fn new() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().thread_stack_size(THREAD_STACK).build()
}

/// A signal drops `work`, which ends the processes that it started.
pub fn unless_interrupted<T>(work: impl Future<Output = T>) -> io::Result<Option<T>> {
    new()?.block_on(async {
        let interrupt = signals::listen()?;
        Ok(tokio::select! {
            result = work => Some(result),
            () = interrupt => None,
        })
    })
}
