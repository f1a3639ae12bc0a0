//! `aios worker`: polls Temporal for one project's runs and steps.

use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use aios_run::{Executors, Notifier};
use aios_spec::{Config, Workflow};
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use futures_util::stream::FuturesUnordered;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio_util::sync::CancellationToken;

use crate::activities::{Activities, Errand, HEARTBEAT};
use crate::error::Error;
use crate::queues;
use crate::server::Server;
use crate::store::Store;
use crate::workflow::Sitting;
use crate::workshop::Workshop;

/// How many runs may be thought about, or have their records filed, at one moment.
const SLOTS_FOR_RUNS: usize = 100;

/// How long a run waits for the worker that has it in memory, before another replays it.
const LOYALTY: Duration = Duration::from_secs(3);

/// What the program that starts a worker supplies.
pub trait Equipment: Send + Sync {
    fn executors(&self, workflow: &Workflow) -> Executors;
    fn notifier(&self, workflow: &Workflow) -> Arc<dyn Notifier>;
    /// One thread's runtime, fit for the executors.
    fn runtime(&self) -> std::io::Result<tokio::runtime::Runtime>;
    fn tell(&self, news: &str);
    fn warn(&self, message: &str);
}

pub struct Worker<'w> {
    pub address: &'w str,
    pub root: &'w Path,
    pub config: &'w Config,
    /// How messages refer to it.
    pub name: String,
    /// With none, the one for steps that name none.
    pub queues: Vec<String>,
    /// How many steps of each queue it does at once.
    pub slots: usize,
    pub equipment: Arc<dyn Equipment>,
}

impl Worker<'_> {
    /// After `interrupt`, it ends its steps and leaves them to other workers. It needs a runtime
    /// with several threads, so that no run's thinking holds up a heartbeat.
    pub async fn serve(mut self, interrupt: impl Future<Output = ()>) -> Result<(), Error> {
        let store = Store::of(self.root, self.config)?;
        let server = Server::connect(self.address, &store).await?;
        // This finds a wrong namespace, in plainer words than polling would.
        server.is_served(&server.queues.for_runs).await?;
        let runtime =
            Runtime::from_current_tokio(Default::default()).map_err(|it| server.error(it))?;
        let (errands, inbox) = unbounded_channel();
        let closing = CancellationToken::new();
        let activities =
            Activities { store: store.clone(), workshop: errands, closing: closing.clone() };
        let options = |queue: &str, slots| {
            let [for_runs, for_activities] =
                [SLOTS_FOR_RUNS, slots].map(FixedSizeSlotSupplier::new);
            let tuner = TunerHolder::builder()
                .activity_task_slot_supplier(for_activities)
                .workflow_task_slot_supplier(for_runs)
                .local_activity_task_slot_supplier(for_runs)
                .nexus_task_slot_supplier(for_runs);
            WorkerOptions::new(queue)
                .tuner(tuner.build())
                .max_heartbeat_throttle_interval(HEARTBEAT)
                .sticky_queue_schedule_to_start_timeout(LOYALTY)
                .register_activities(activities.clone())
        };
        self.queues.sort();
        self.queues.dedup();
        let queues =
            if self.queues.is_empty() { vec![queues::DEFAULT.into()] } else { self.queues };
        let for_runs = options(&server.queues.for_runs, SLOTS_FOR_RUNS)
            .register_workflow::<Sitting>()
            .map_err(|it| server.error(it))?;
        let all = queues
            .iter()
            .map(|queue| options(&server.queues.for_steps(queue), self.slots).build())
            .chain([for_runs.build()]);
        let pollers = all
            .map(|options| temporalio_sdk::Worker::new(&runtime, server.client.clone(), options));
        let mut pollers = pollers.collect::<Result<Vec<_>, _>>().map_err(|it| server.error(it))?;
        let shutdowns: Vec<_> =
            pollers.iter().map(temporalio_sdk::Worker::shutdown_handle).collect();

        let Worker { root, name, equipment, slots, .. } = self;
        equipment.tell(&format!(
            "The worker {name} serves the queue `{}`, {slots} steps at a time, with the store {}",
            queues.join("`, `"),
            store.location
        ));
        let (root, jobs_runtime, over) = (
            root.to_owned(),
            equipment.runtime().map_err(Error::at(root))?,
            CancellationToken::new(),
        );
        let is_over = over.clone();
        let workshop = std::thread::Builder::new().stack_size(STACK).spawn(move || {
            let _even_after_a_panic = is_over.clone().drop_guard();
            jobs_runtime.block_on(run_errands(
                Workshop::new(&root, name, store, equipment),
                inbox,
                is_over,
            ));
            jobs_runtime.shutdown_background();
        });
        let workshop = workshop.map_err(|it| server.error(it))?;
        let mut polling = pin!(try_join_all(pollers.iter_mut().map(temporalio_sdk::Worker::run)));
        let served = tokio::select! {
            served = &mut polling => served.map(drop),
            () = over.cancelled() => Ok(()),
            () = interrupt => {
                shutdowns.iter().for_each(|shut_down| shut_down());
                closing.cancel();
                tokio::time::timeout(FAREWELL, polling).await.map_or(Ok(()), |it| it.map(drop))
            }
        };
        closing.cancel();
        over.cancel();
        workshop.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        served.map_err(|it| server.error(it))
    }
}

/// As much as a main thread has, for the embedded engines.
const STACK: usize = 8 << 20;

/// How long a worker that is stopped tries to tell the server so.
const FAREWELL: Duration = Duration::from_secs(10);

/// Jobs are not `Send`, so they all run on this one thread, as they do in a local run.
async fn run_errands(
    workshop: Workshop,
    mut inbox: UnboundedReceiver<Errand>,
    over: CancellationToken,
) {
    let mut in_hand = FuturesUnordered::new();
    loop {
        tokio::select! {
            Some(errand) = inbox.recv() => in_hand.push(errand(&workshop)),
            Some(()) = in_hand.next() => {}
            () = over.cancelled() => break,
        }
    }
    drop(in_hand);
    workshop.close().await;
}
