//! Text to tree. The format looks like YAML and is not, so this is a line parser that never fails.

mod block;
mod builder;
mod entry;
mod heading;
mod key;
mod lexer;
mod lines;
mod scalar;
mod sharing;

pub use block::{Block, Found, Section, scan};
pub use entry::{Entry, Label};
pub use key::{Key, fold, is_contract_title};
pub use scalar::{Scalar, dedent};
pub use sharing::read_each;
