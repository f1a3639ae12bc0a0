//! Scans a long text on a second thread, a little ahead of whoever reads what is found.

use std::sync::mpsc;
use std::thread;

use super::block::{Found, scan_here};
use crate::source::Span;

const BYTES_WORTH_A_THREAD: usize = 64 << 10;
const BATCH: usize = 16;
const BATCHES_AHEAD: usize = 4;

pub fn scan<'t>(text: &'t str, span: Span, visit: impl FnMut(Found<'t>)) {
    if text.len() < BYTES_WORTH_A_THREAD {
        return scan_here(text, span, visit);
    }
    let (sender, batches) = mpsc::sync_channel(BATCHES_AHEAD);
    let scan_ahead = move || {
        let mut batch = Vec::new();
        scan_here(text, span, |found| {
            batch.push(found);
            if batch.len() == BATCH {
                let _ = sender.send(std::mem::take(&mut batch));
            }
        });
        let _ = sender.send(batch);
    };
    thread::scope(|scope| match thread::Builder::new().spawn_scoped(scope, scan_ahead) {
        Ok(_) => batches.into_iter().flatten().for_each(visit),
        Err(_) => scan_here(text, span, visit),
    });
}
