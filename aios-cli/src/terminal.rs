//! Writing to the two streams. Results go to stdout, and everything else to stderr.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use anyhow::Context;
use console::{Style, style};

/// A reader that has gone away, as `head` does, is no failure of ours.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}

pub fn print_text(text: &str) -> anyhow::Result<()> {
    print(|stdout| stdout.write_all(text.as_bytes()))
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    print(|stdout| {
        serde_json::to_writer_pretty(&mut *stdout, value)?;
        stdout.write_all(b"\n")
    })
}

/// With stderr closed there is nobody to tell, and the run matters more.
pub fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn report_error(error: &anyhow::Error) {
    let reasons = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(aios_run::Error::Refused(reasons)), _)
        | (_, Some(aios_contract::Error::Refused(reasons))) => reasons.clone(),
        _ => vec![format!("{error:#}")],
    };
    for reason in reasons {
        tell(&format!("{}: {}\n", style("error").for_stderr().red().bold(), plain(&reason)));
    }
}

pub fn warning(message: &str) -> String {
    format!("{}: {}\n", style("warning").for_stderr().yellow().bold(), plain(message))
}

/// Text from a script or a workflow stays text: it cannot move the cursor or forge a line.
pub fn plain(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(is_unsafe) {
        return text.into();
    }
    console::strip_ansi_codes(text).replace(is_unsafe, " ").into()
}

/// Each line of `text`, made plain, behind `margin`.
pub fn indented(margin: &str, text: &str) -> String {
    plain(text).lines().flat_map(|line| [margin, line, "\n"]).collect()
}

/// Colours for one stream. They are off when it is no terminal, or `NO_COLOR` is set.
#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    pub fn style(self) -> Style {
        match self {
            Stream::Stdout => Style::new().for_stdout(),
            Stream::Stderr => Style::new().for_stderr(),
        }
    }

    pub fn dim(self, text: impl std::fmt::Display) -> String {
        self.style().dim().apply_to(text).to_string()
    }
}
