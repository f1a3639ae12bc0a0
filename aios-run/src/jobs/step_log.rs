//! Turns a try's output into masked lines, for its log file and for whoever is watching.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Surroundings;

/// The rest of a longer line is dropped.
const LONGEST_LINE: usize = 64 * 1024;

const LINES_IN_ERRORS: usize = 5;
const LONGEST_LINE_IN_ERRORS: usize = 500;

pub(super) struct StepLog {
    around: Arc<Surroundings>,
    step_id: String,
    lines: Mutex<Lines>,
}

#[derive(Default)]
struct Lines {
    /// Held back until it is whole, as a secret may come in two pieces.
    unfinished: Vec<u8>,
    last: VecDeque<String>,
    /// `Some(None)` once writing has failed.
    file: Option<Option<File>>,
}

impl StepLog {
    pub fn new(around: Arc<Surroundings>, step_id: &str) -> StepLog {
        StepLog { around, step_id: step_id.to_owned(), lines: Mutex::default() }
    }

    /// Takes output in pieces of any size.
    pub fn write(&self, bytes: &[u8]) {
        self.take(bytes, false);
    }

    pub fn last_lines(&self) -> String {
        self.take(&[], true);
        self.lines().last.make_contiguous().join("\n")
    }

    fn lines(&self) -> MutexGuard<'_, Lines> {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, bytes: &[u8], is_last: bool) {
        let mut lines = self.lines();
        let room = LONGEST_LINE + self.around.secrets.longest() + 1;
        let mut text = String::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let fits = room.saturating_sub(lines.unfinished.len()).min(piece.len());
            lines.unfinished.extend(&piece[..fits]);
            if piece.ends_with(b"\n") {
                self.finish_line(&mut lines, &mut text);
            }
        }
        if is_last && !lines.unfinished.is_empty() {
            self.finish_line(&mut lines, &mut text);
        }
        if text.is_empty() {
            return;
        }
        self.around.observer.log(&self.step_id, &text);
        if let Err(error) = self.append(&mut lines.file, &text) {
            lines.file = Some(None);
            self.around
                .observer
                .warn(&format!("cannot write the log of step {}: {error}", self.step_id));
        }
    }

    fn finish_line(&self, lines: &mut Lines, text: &mut String) {
        let raw = String::from_utf8_lossy(&lines.unfinished);
        let line = self.around.secrets.mask(raw.trim_end_matches(['\n', '\r']), LONGEST_LINE);
        text.extend([&line, "\n"]);
        if lines.last.len() == LINES_IN_ERRORS {
            lines.last.pop_front();
        }
        lines.last.push_back(line[..line.floor_char_boundary(LONGEST_LINE_IN_ERRORS)].to_owned());
        lines.unfinished.clear();
    }

    fn append(&self, file: &mut Option<Option<File>>, text: &str) -> io::Result<()> {
        if file.is_none() {
            *file = Some(Some(self.around.folder.open_log(&self.step_id)?));
        }
        file.iter_mut().flatten().try_for_each(|file| file.write_all(text.as_bytes()))
    }
}

impl Drop for StepLog {
    fn drop(&mut self) {
        self.take(&[], true);
    }
}
