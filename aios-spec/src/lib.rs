//! Reads workflows in the AIOS Task Format and checks them.
//!
//! Text becomes a tree with spans (`syntax`), then a typed [`model`] (`read`), then a checked
//! [`Plan`] (`check`). Every stage gives a result as well as its problems, so one pass finds them
//! all. No stage runs a user's code, and files come only through [`Files`].

mod analysis;
mod check;
pub mod config;
pub mod data;
mod diagnostic;
mod files;
mod lock;
pub mod migrate;
pub mod model;
pub mod plan;
mod prompt;
mod read;
mod source;
mod syntax;
mod targets;
mod threads;
pub mod types;

pub use analysis::{Analysis, LoadError, Workflow};
pub use check::parse_version;
pub use config::{CONFIG_FILE, Config, find_root};
pub use diagnostic::{Code, Diagnostic, Severity, closest};
pub use files::{Disk, FileKind, Files};
pub use lock::{LOCK_FILE, Lock};
pub use plan::{Plan, Step, StepId};
pub use prompt::Wording;
pub use read::exact_duration;
pub use source::{Excerpt, Location, Sources, Span, Spanned};
pub use syntax::fold;
