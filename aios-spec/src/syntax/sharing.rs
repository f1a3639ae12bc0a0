//! Shares the reading of a long text with a second thread.

use std::sync::mpsc::{self, TrySendError};
use std::thread;

use super::block::{Found, scan};
use crate::source::Span;

const BYTES_WORTH_A_THREAD: usize = 64 << 10;
const BATCH: usize = 8;
const BATCHES_WAITING: usize = 2;

/// What `read` makes of each thing that is found, in order.
pub fn read_each<'t, T: Send>(
    text: &'t str,
    span: Span,
    read: impl Fn(Found<'t>) -> T + Sync,
) -> Vec<T> {
    if text.len() < BYTES_WORTH_A_THREAD {
        let mut done = Vec::new();
        scan(text, span, |found| done.push(read(found)));
        return done;
    }
    let read_all = |batch: Vec<_>| batch.into_iter().map(|(at, found)| (at, read(found)));
    let (mut done, mut batch, mut count) = (Vec::new(), Vec::new(), 0_usize);
    thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(BATCHES_WAITING);
        let help = || Vec::from_iter(batches.into_iter().flat_map(read_all));
        let helper = thread::Builder::new().spawn_scoped(scope, help);
        scan(text, span, |found| {
            batch.push((count, found));
            count += 1;
            if batch.len() == BATCH
                && let Err(TrySendError::Full(left) | TrySendError::Disconnected(left)) =
                    sender.try_send(std::mem::take(&mut batch))
            {
                done.extend(read_all(left));
            }
        });
        drop(sender);
        done.extend(read_all(batch));
        if let Ok(helper) = helper {
            done.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
    });
    done.sort_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, it)| it).collect()
}
