//! Runs on a real Temporal server.

mod cluster;
pub mod faults;
pub mod parity;
pub mod scale;
