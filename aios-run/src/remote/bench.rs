//! Where a worker does the jobs of one workflow, for any number of runs.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use aios_plugin_api::{Failure, Outcome};
use aios_spec::Workflow;
use aios_spec::model::ExecutorKind;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::manifest::unroot_outputs;
use super::{Manifest, Order, Receipt};
use crate::cost::{Cost, Meter};
use crate::error::Error;
use crate::executors::Executors;
use crate::jobs::{Jobs, Sitting, Surroundings, cache_name, idempotency_key, in_background};
use crate::machine::{Answer, Job, Site};
use crate::observer::Observer;
use crate::record::Record;
use crate::report::Report;
use crate::resume::Generations;
use crate::scribe::LONGEST_MESSAGE;
use crate::secrets::Secrets;
use crate::stamp::{Contents, Stamp};
use crate::store::{Cache, CacheEntry, RunFolder, Store};
use crate::values::depth;

/// The whole log stays on the worker.
const LONGEST_LOG_SENT: usize = 1 << 20;

/// A message wraps a value in a few more levels, and JSON is read 128 deep.
const DEEPEST_OUTPUT: usize = 100;

const MOST_TALLIES: usize = 1000;

type Tally = Arc<Mutex<Cost>>;

pub struct Bench {
    pub workflow: Workflow,
    pub secrets: Arc<Secrets>,
    executors: Executors,
    contents: Arc<Contents>,
    cache: Cache,
    /// What each sitting with a budget has spent, as far as is known here.
    tallies: RefCell<HashMap<(String, u32), Tally>>,
}

impl Bench {
    pub fn new(workflow: Workflow, executors: Executors) -> Bench {
        Bench {
            secrets: Arc::new(Secrets::from_environment(&workflow.config.secret_variables())),
            contents: Arc::new(Contents::new(&workflow.root)),
            cache: Store::of(&workflow.root).cache(),
            tallies: RefCell::default(),
            workflow,
            executors,
        }
    }

    pub fn touches_files(&self, order: &Order) -> bool {
        self.site(order).step().has_paths()
    }

    pub fn output_folder(&self, run_id: &str) -> Result<PathBuf, Error> {
        Ok(self.folder(run_id)?.output_folder(None))
    }

    /// From this machine's cache, which a failure only leaves empty.
    pub fn recall(&self, stamp: &Stamp) -> Option<CacheEntry<Value>> {
        self.cache.entry(stamp).ok().flatten()
    }

    pub fn remember(&self, order: &Order, stamp: &Stamp, entry: &CacheEntry<Value>) {
        let _ = self.cache.store(&cache_name(&self.name(), &self.site(order)), stamp, entry);
    }

    /// Kills what an earlier go at the order left running on this machine.
    pub async fn end_leftovers(&self, order: &Order) -> Result<(), Error> {
        let site = self.site(order);
        let key =
            idempotency_key(&order.run_id, (&site.name(), &site.scene.given), order.generation);
        in_background(move || aios_process::end_marked(|mark| mark == key))
            .await
            .map_err(Error::Leftovers)
    }

    pub async fn fill(&self, order: Order, stop: CancellationToken) -> Result<Receipt, Error> {
        let (site, folder, notes) =
            (self.site(&order), self.folder(&order.run_id)?, Arc::new(Notes::default()));
        if let (Job::Review(question), Some(reply)) = (&order.job, &order.reply) {
            folder.reply_first(&question.id, reply)?;
        }
        let (meter, mut charges) = Meter::new(order.budget_usd, self.tally(&order));
        let sitting = Sitting {
            config: &self.workflow.config,
            workflow: self.name(),
            generations: Generations::only(&site, order.generation),
            output_folder: folder.output_folder(None),
            cache: &self.cache,
            is_cache_broken: Cell::new(false),
            definitions: Stamp::default(),
            stamps: Default::default(),
            contracts: Default::default(),
            end_waits: stop.child_token(),
            stop,
            around: Arc::new(Surroundings {
                root: self.workflow.root.clone(),
                folder,
                executors: self.executors.clone(),
                meter,
                secrets: self.secrets.clone(),
                observer: notes.clone(),
                contents: self.contents.clone(),
            }),
        };
        let jobs = sitting.jobs(site.clone());
        let (published, before) = (to_publish(&site, &order.job), order.files.clone());
        let mut receipt =
            perform(&jobs, order, |value| unroot_outputs(value, site.step(), &self.workflow.root))
                .await;
        jobs.discard_snapshot();
        self.cache.close_view();

        let answers = || [&receipt.answer].into_iter().chain(&receipt.verified);
        receipt.files = Manifest::of(answers().filter_map(Answer::files)).since(&before);
        receipt.published = Manifest::taken(&published, &Contents::new(&sitting.output_folder));
        for message in [&mut receipt.answer]
            .into_iter()
            .chain(&mut receipt.verified)
            .flat_map(Answer::messages)
        {
            *message = self.secrets.mask(message, LONGEST_MESSAGE).into_owned();
        }
        receipt.charges =
            std::iter::from_fn(|| charges.try_recv().ok()).map(|(_, it)| it).collect();
        (receipt.log, receipt.warnings) = notes.with(std::mem::take);
        Ok(receipt)
    }

    pub async fn close(&self) {
        self.executors.finish().await;
    }

    /// A run's orders share one, so that a call which has waited its turn sees what others cost meanwhile.
    fn tally(&self, order: &Order) -> Tally {
        let mut tallies = self.tallies.borrow_mut();
        if tallies.len() > MOST_TALLIES {
            tallies.retain(|_, tally| Arc::strong_count(tally) > 1);
        }
        let shared = order
            .budget_usd
            .map(|_| tallies.entry((order.run_id.clone(), order.sitting)).or_default().clone());
        let tally = shared.unwrap_or_default();
        tally.lock().unwrap_or_else(PoisonError::into_inner).reconcile(order.spent);
        tally
    }

    fn site(&self, Order { id, route, scene, .. }: &Order) -> Site<'_> {
        let (mut plan, mut defined_as) = (&self.workflow.plan, route[0]);
        for inner in &route[1..] {
            (plan, defined_as) =
                (plan[defined_as].nest.as_ref().map_or(plan, |nest| &nest.body), *inner);
        }
        Site { plan, defined_as, id: *id, outermost: route[0], scene: scene.clone() }
    }

    /// Apart from the run's own, as the submitter may be in this same project.
    fn folder(&self, run_id: &str) -> Result<RunFolder, Error> {
        let RunFolder { id, path } = Store::of(&self.workflow.root).make_run(run_id.into())?;
        Ok(RunFolder { id, path: path.join("worker") })
    }

    fn name(&self) -> String {
        self.workflow.name().display().to_string()
    }
}

/// Does the job, and after a try also the `Verify` that the machine is sure to ask for next.
async fn perform(
    jobs: &Jobs<'_>,
    Order { inputs, job, .. }: Order,
    unroot: impl Fn(&mut Value),
) -> Receipt {
    let executor = if let Job::Execute { executor, .. } = job { Some(executor) } else { None };
    let mut receipt = Receipt::of(jobs.perform(&inputs, job).await);
    if let Answer::Produced { outcome: Outcome { result, .. }, .. } = &mut receipt.answer {
        if result.as_ref().is_ok_and(|value| depth(value) > DEEPEST_OUTPUT) {
            *result = Err(Failure::permanent(format!(
                "its output is nested more than {DEEPEST_OUTPUT} deep"
            )));
        }
        if let (Ok(value), Some(executor)) = (result, executor) {
            unroot(value);
            // Only a model is ever shown its answer again.
            let value = if executor == ExecutorKind::Worker { value.take() } else { value.clone() };
            receipt.verified =
                Some(jobs.perform(&inputs, Job::Verify { value, was_executed: true }).await);
        }
    }
    receipt
}

fn to_publish(site: &Site, job: &Job) -> Vec<PathBuf> {
    let Job::Publish { outputs, .. } = job else { return Vec::new() };
    let written = site
        .step()
        .output_files()
        .filter(|(it, _)| outputs.get(&*it.name).is_some_and(|it| !it.is_null()));
    written.map(|(_, name)| site.scene.folder.join(name)).collect()
}

/// A job's log, and its warnings.
#[derive(Default)]
struct Notes(Mutex<(String, Vec<String>)>);

impl Notes {
    fn with<T>(&self, work: impl FnOnce(&mut (String, Vec<String>)) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Observer for Notes {
    fn record(&self, _: &Record, _: &Report) {}

    fn log(&self, _: &str, lines: &str) {
        self.with(|(log, _)| {
            if log.len() <= LONGEST_LOG_SENT {
                *log += lines;
                log.extend(
                    (log.len() > LONGEST_LOG_SENT).then_some("(the rest is on the worker)\n"),
                );
            }
        });
    }

    fn warn(&self, message: &str) {
        self.with(|(_, warnings)| warnings.push(message.into()));
    }
}
