//! The options and commands for Temporal.

use std::num::NonZeroUsize;

#[derive(clap::Args)]
pub struct Server {
    /// The run is on the Temporal server at ADDRESS, such as localhost:7233
    #[arg(long, value_name = "ADDRESS")]
    pub temporal: Option<String>,
}

#[derive(clap::Args)]
pub struct Worker {
    /// The Temporal server, such as localhost:7233
    #[arg(long, value_name = "ADDRESS")]
    pub temporal: String,
    /// Do the steps of this task queue; may be repeated [default: `default`, for steps that name none]
    #[arg(long = "queue", value_name = "NAME")]
    pub queues: Vec<String>,
    /// Do N steps of each queue at once [default: four for each processor]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

#[derive(clap::Args)]
pub struct Cancel {
    /// The run's id, or its start or end
    pub run: String,
    #[command(flatten)]
    pub server: Server,
}
