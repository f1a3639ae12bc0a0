//! Why a run could not be submitted, followed or served.

use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the Temporal server at {address}: {cause}")]
    Server { address: String, cause: String },
    #[error("cannot use the store {location}: {cause}")]
    Store { location: String, cause: String },
    #[error("cannot use {}: {cause}", .path.display())]
    File { path: PathBuf, cause: String },
    /// Trying again would not help.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Run(#[from] aios_run::Error),
}

impl Error {
    pub(crate) fn at<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> Error {
        move |cause| Error::File { path: path.into(), cause: cause.to_string() }
    }
}

/// The innermost cause is the one that says what to mend.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |it| it.source()).last().unwrap_or(error).to_string()
}
