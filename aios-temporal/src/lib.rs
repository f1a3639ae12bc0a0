//! Runs workflows on Temporal. Every rule of running stays in `aios-run`: this crate only carries
//! its orders, receipts and records, through Temporal and a shared store.

mod activities;
mod archive;
mod bundle;
mod client;
mod codec;
mod error;
mod files;
mod queues;
mod server;
mod store;
mod turns;
mod worker;
mod workflow;
mod workshop;

pub use archive::Archive;
pub use client::Client;
pub use error::Error;
pub use worker::{Equipment, Worker};
