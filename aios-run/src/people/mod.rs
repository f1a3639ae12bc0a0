//! Questions for people, and their replies.
//!
//! A reply is a file in the run's folder, whoever gives it and whether or not the run is live. So
//! the terminal, `aios answer` and a deadline all take one way in, and the first of them counts.

mod form;
mod inbox;
mod question;

pub use form::Form;
pub(crate) use form::fields;
pub(crate) use inbox::Inbox;
pub use question::{Blank, Question, Reply, Signature};

pub(crate) const COMMENT: &str = "comment";
