//! Why something could not be done. A contract that was not kept is no error: it is a verdict.

use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing was changed, for each of these reasons.
    #[error("{}", .0.join("\n"))]
    Refused(Vec<String>),
    #[error("cannot use {}: {cause}", .path.display())]
    Storage { path: PathBuf, cause: String },
}

pub(crate) fn refuse<T>(reason: impl Into<String>) -> Result<T, Error> {
    Err(Error::Refused(vec![reason.into()]))
}

pub(crate) fn refuse_any(reasons: Vec<String>) -> Result<(), Error> {
    if reasons.is_empty() { Ok(()) } else { Err(Error::Refused(reasons)) }
}

pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: std::fmt::Display> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Storage { path: path.into(), cause: cause.to_string() })
    }
}
