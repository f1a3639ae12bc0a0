//! Why a run could not start or go on. A step that fails is no error: it is in the report.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing ran, for each of these reasons.
    #[error("{}", .0.join("\n"))]
    Refused(Vec<String>),
    #[error("cannot use {}: {cause}", .path.display())]
    Storage { path: PathBuf, cause: String },
    #[error("cannot end what the interrupted run left running: {0}")]
    Leftovers(io::Error),
}

impl Error {
    pub(crate) fn refused(reason: impl Into<String>) -> Error {
        Error::Refused(vec![reason.into()])
    }

    pub(crate) fn unless_empty(reasons: Vec<String>) -> Result<(), Error> {
        if reasons.is_empty() { Ok(()) } else { Err(Error::Refused(reasons)) }
    }
}

pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: std::fmt::Display> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Storage { path: path.into(), cause: cause.to_string() })
    }
}
