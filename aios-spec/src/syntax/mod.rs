//! Text to tree. The format looks like YAML and is not, so this is a line parser that never fails.

mod block;
mod key;
mod lexer;
mod scalar;

pub use block::{Block, Section, for_each_block};
pub use key::{Key, fold};
pub use lexer::{Entry, Label};
pub use scalar::Scalar;
