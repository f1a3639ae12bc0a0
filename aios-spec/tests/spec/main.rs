//! Tests of reading and checking, on files that are held in memory.

mod diagnostics;
mod dialects;
mod layout;
mod memory;
mod properties;
mod types;
