//! A worker's folder, made ready for each order: the right workflow, its files, and its cache entry.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use aios_run::machine::{Answer, Job};
use aios_run::remote::{Bench, Manifest, Order, Receipt};
use aios_run::{CacheEntry, Contents, Post, Stamp};
use futures_util::future::join_all;
use object_store::PutMode;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::bundle::Bundle;
use crate::error::Error;
use crate::files::{Destination, Fetched, Rule};
use crate::store::Store;
use crate::turns::Turns;
use crate::worker::Equipment;

const MOST_FILES_NAMED: usize = 5;

pub struct Workshop {
    root: PathBuf,
    /// How messages refer to this worker.
    name: String,
    store: Store,
    equipment: Arc<dyn Equipment>,
    contents: Contents,
    /// By their bundles' names. Their interpreters stay warm from run to run.
    projects: RefCell<HashMap<String, Rc<Project>>>,
    turns: Turns,
}

struct Project {
    bundle: Bundle,
    bench: Bench,
}

impl Workshop {
    pub fn new(root: &Path, name: String, store: Store, equipment: Arc<dyn Equipment>) -> Workshop {
        let (projects, turns) = Default::default();
        Workshop {
            root: root.into(),
            name,
            store,
            equipment,
            contents: Contents::new(root),
            projects,
            turns,
        }
    }

    pub async fn fill(
        &self,
        project: &str,
        order: Order,
        is_a_repeat: bool,
        stop: CancellationToken,
    ) -> Result<Receipt, Error> {
        let project = self.project(project).await?;
        let (bench, run_id) = (&project.bench, order.run_id.clone());
        if is_a_repeat && matches!(order.job, Job::Execute { .. }) {
            bench.end_leftovers(&order).await?;
        }
        let turn = match bench.touches_files(&order) {
            true => Some(
                stop.run_until_cancelled(self.turns.take(&run_id))
                    .await
                    .ok_or(Error::Refused("it was stopped".into()))?,
            ),
            false => None,
        };
        let mut warnings = match &turn {
            Some(turn) => self.place(&order, &mut *turn.placed.lock().await).await?,
            None => Vec::new(),
        };
        let cached_files = self.fetch_cache_entry(bench, &order, &mut warnings).await?;
        if let Some(turn) = &turn {
            turn.placed.lock().await.forget(&cached_files);
        }
        let stamp_to_share =
            if let Job::Publish { stamp, .. } = &order.job { stamp.clone() } else { None };

        let mut receipt = bench.fill(order, stop).await?;
        if let Answer::Hit { .. } = receipt.answer {
            receipt.files = cached_files;
        }
        if let Some(turn) = &turn {
            turn.placed.lock().await.update(receipt.files.clone());
        }
        receipt.warnings.extend(warnings);
        Ok(self.share(bench, &run_id, stamp_to_share, receipt).await)
    }

    /// Puts what a job made in the store. It gives no error, as Temporal would then offer the job
    /// again, though it is done and paid for.
    async fn share(
        &self,
        bench: &Bench,
        run_id: &str,
        stamp: Option<Stamp>,
        mut receipt: Receipt,
    ) -> Receipt {
        if let Some(stamp) = stamp
            && let Some(entry) = bench.recall(&stamp)
            && let Err(why) =
                self.store.write(&cache_name(&stamp), &entry, PutMode::Overwrite).await
        {
            receipt.warnings.push(format!("the result is not in the shared cache: {why}"));
        }
        let sent = async {
            self.store.send_files(&receipt.files, &self.root).await?;
            self.store.send_files(&receipt.published, &bench.output_folder(run_id)?).await
        };
        match sent.await {
            Ok(()) => receipt,
            Err(why) => receipt.undone(format!("the worker {} {why}", self.name)),
        }
    }

    /// Puts the order's files in the folder, and gives warnings.
    async fn place(&self, order: &Order, placed: &mut Manifest) -> Result<Vec<String>, Error> {
        let wanted = order.files.clone().since(placed);
        let Fetched { warnings, lacking } = self.fetch(&wanted, &order.run_id).await?;
        if !lacking.is_empty() {
            let mend = "a file outside the project does not travel, so give it the same one";
            return Err(self.refusal(&lacking, mend));
        }
        placed.update(wanted);
        Ok(warnings)
    }

    pub async fn notify(&self, project: &str, posts: Vec<Post>) -> Vec<String> {
        if posts.is_empty() {
            return Vec::new();
        }
        let warnings = match self.project(project).await {
            Err(why) => vec![format!("cannot notify: {why}")],
            Ok(project) => {
                let notifier = self.equipment.notifier(&project.bench.workflow);
                let sent =
                    posts.into_iter().map(|post| post.send(&*notifier, &project.bench.secrets));
                join_all(sent).await.into_iter().flatten().collect()
            }
        };
        warnings.iter().for_each(|warning| self.equipment.warn(warning));
        warnings
    }

    pub async fn close(self) {
        join_all(self.projects.take().values().map(|project| project.bench.close())).await;
    }

    /// Nothing runs here that this folder does not hold, just as it was submitted.
    async fn project(&self, name: &str) -> Result<Rc<Project>, Error> {
        let known = self.projects.borrow().get(name).cloned();
        if let Some(project) = known.filter(|it| it.bundle.differences(&self.contents).is_empty()) {
            return Ok(project);
        }
        let bundle: Bundle = self
            .store
            .read(name)
            .await?
            .ok_or_else(|| self.store.error(format!("it has no {name}")))?;
        let mut projects = self.projects.borrow_mut();
        projects.retain(|_, project| project.bundle.differences(&self.contents).is_empty());
        let differences = bundle.differences(&self.contents);
        if !differences.is_empty() {
            return Err(self.refusal(
                &differences,
                "give the workers and the submitter the same files, and resume",
            ));
        }
        if !projects.contains_key(name) {
            let workflow = bundle.workflow(&self.root)?;
            let executors = self.equipment.executors(&workflow);
            projects.insert(
                name.into(),
                Rc::new(Project { bundle, bench: Bench::new(workflow, executors) }),
            );
        }
        Ok(projects[name].clone())
    }

    fn refusal(&self, files: &[&Path], mend: &str) -> Error {
        let mut names: Vec<_> =
            files.iter().take(MOST_FILES_NAMED).map(|it| it.display().to_string()).collect();
        names.extend(
            (files.len() > MOST_FILES_NAMED)
                .then(|| format!("{} more", files.len() - MOST_FILES_NAMED)),
        );
        let why = format!(
            "the worker {} does not have {} as submitted; {mend}",
            self.name,
            names.join(", ")
        );
        self.equipment.warn(&why);
        Error::Refused(why)
    }

    async fn fetch<'m>(&self, files: &'m Manifest, run_id: &str) -> Result<Fetched<'m>, Error> {
        let aside = aios_run::Store::of(&self.root).make_run(run_id.into())?.displaced_folder();
        self.store
            .fetch_files(
                files,
                Destination {
                    folder: &self.root,
                    aside: &aside,
                    rule: Rule::Replace,
                    is_output: false,
                },
            )
            .await
    }

    /// Before a look-up, brings this machine's cache up to date with the store's. Gives the entry's files.
    async fn fetch_cache_entry(
        &self,
        bench: &Bench,
        order: &Order,
        warnings: &mut Vec<String>,
    ) -> Result<Manifest, Error> {
        let Job::LookUp { refresh: false, model } = &order.job else {
            return Ok(Manifest::default());
        };
        let mut for_the_stamp = order.clone();
        for_the_stamp.job = Job::LookUp { refresh: true, model: model.clone() };
        let Answer::Miss { stamp, .. } =
            bench.fill(for_the_stamp, CancellationToken::new()).await?.answer
        else {
            return Ok(Manifest::default());
        };
        if let Ok(Some(shared)) = self.store.read::<CacheEntry<Value>>(&cache_name(&stamp)).await {
            bench.remember(order, &stamp, &shared);
        }
        let files = Manifest::of(bench.recall(&stamp).as_ref().map(|entry| &entry.files));
        warnings.extend(self.fetch(&files, &order.run_id).await?.warnings);
        Ok(files)
    }
}

fn cache_name(stamp: &Stamp) -> String {
    format!("cache/{}", blake3::Hash::from(stamp.key()))
}
