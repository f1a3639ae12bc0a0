//! The work that the machine asks for. Nothing here decides what happens next.

mod admit;
mod caching;
mod caller;
mod checks;
mod clock;
mod contract;
mod drafts;
mod execute;
mod framing;
mod prompting;
mod publish;
mod rollback;
mod step_log;
mod supervision;
mod verify;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aios_plugin_api::{Values, Work};
use aios_spec::model::{ExecutorKind, Phase};
use aios_spec::types::Type;
use aios_spec::{Config, Disk, FileKind, Files, Plan, Step, StepId};
use tokio_util::sync::CancellationToken;

pub(crate) use admit::admit_unseen;
pub(crate) use caching::cache_name;
pub(crate) use caller::halted;
pub(crate) use checks::Scope;
pub(crate) use execute::idempotency_key;
pub use publish::stays_inside;
pub(crate) use publish::withdraw;

use crate::cost::Meter;
use crate::executors::Executors;
use crate::machine::{Answer, Job, Site};
use crate::observer::Observer;
use crate::resume::Generations;
use crate::secrets::Secrets;
use crate::stamp::{Contents, Stamp};
use crate::store::{Cache, RunFolder};

/// What a job shares with the threads that run JavaScript.
pub(crate) struct Surroundings {
    pub root: PathBuf,
    pub folder: RunFolder,
    pub executors: Executors,
    pub meter: Meter,
    pub secrets: Arc<Secrets>,
    pub observer: Arc<dyn Observer>,
    pub contents: Arc<Contents>,
}

impl Surroundings {
    /// Whether `path`, with every link followed, is in the project and not hidden, as `.env` is.
    fn is_open_to_models(&self, path: impl AsRef<Path>) -> bool {
        let [root, path] = [self.root.canonicalize(), self.root.join(path).canonicalize()];
        let is_plain =
            |inside: &Path| inside.iter().all(|name| !name.as_encoded_bytes().starts_with(b"."));
        root.is_ok_and(|root| path.is_ok_and(|path| path.strip_prefix(root).is_ok_and(is_plain)))
    }
}

/// The jobs of one step. Each method takes the step's position in `plan`.
pub(crate) struct Jobs<'r> {
    sitting: &'r Sitting<'r>,
    plan: &'r Plan,
    site: Site<'r>,
}

impl<'r> Deref for Jobs<'r> {
    type Target = Sitting<'r>;

    fn deref(&self) -> &Sitting<'r> {
        self.sitting
    }
}

/// What all jobs share, from the start or the resume of a run to its next end.
pub(crate) struct Sitting<'r> {
    pub config: &'r Config,
    pub around: Arc<Surroundings>,
    /// Names the workflow in the cache.
    pub workflow: String,
    pub generations: Generations,
    pub output_folder: PathBuf,
    pub cache: &'r Cache,
    pub is_cache_broken: Cell<bool>,
    /// The files that the steps refer to, as they were when this sitting began.
    pub definitions: Stamp,
    /// Of the steps that may ask a person, and of those inside steps, as they were when first needed.
    pub stamps: RefCell<HashMap<*const Step, Stamp>>,
    /// Of the tries in hand.
    pub contracts: RefCell<HashMap<StepId, contract::OpenContract>>,
    pub stop: CancellationToken,
    /// A child of `stop`.
    pub end_waits: CancellationToken,
}

impl<'r> Sitting<'r> {
    pub fn jobs(&'r self, site: Site<'r>) -> Jobs<'r> {
        Jobs { sitting: self, plan: site.plan, site }
    }

    pub fn stamp(&self, step: &Step) -> Stamp {
        self.stamps
            .borrow_mut()
            .entry(step)
            .or_insert_with(|| Stamp::of_definition(step, &self.around.contents))
            .clone()
    }
}

impl Jobs<'_> {
    pub async fn perform(&self, inputs: &Values, job: Job) -> Answer {
        let id = self.site.defined_as;
        match job {
            Job::Admit => self.admit(id, inputs).await,
            Job::LookUp { refresh, model } => self.look_up(id, inputs, refresh, model).await,
            Job::Execute { executor, attempt, model, corrections } => {
                let work = match executor {
                    ExecutorKind::Worker => {
                        self.plan[id].work.clone().ok_or_else(|| "it has nothing to run".into())
                    }
                    _ => self.prompt(id, inputs, model, corrections).map(Box::new).map(|prompt| {
                        match self.plan[id]
                            .rulebook
                            .clone()
                            .filter(|_| executor == ExecutorKind::Clone)
                        {
                            Some(rulebook) => Work::Clone { rulebook, prompt },
                            None => Work::Prompt(prompt),
                        }
                    }),
                };
                self.execute(id, inputs, work, attempt).await
            }
            Job::EvaluateFallback => Answer::Produced {
                outcome: self.evaluate_fallback(id, inputs).await,
                files: Stamp::default(),
            },
            Job::Verify { value, was_executed } => {
                self.verify(id, inputs, value, was_executed).await
            }
            Job::Judge { model, criteria, outputs } => {
                Answer::Judged(self.judge(id, (inputs, &outputs), model, &criteria).await)
            }
            Job::Frame(draft) => self.frame(id, inputs, *draft).await,
            Job::Review(question) => Answer::Reviewed(self.review(id, inputs, &question).await),
            Job::RollBack { outputs, mut why } => {
                why.extend(self.roll_back(id, &outputs).await.map(|news| format!("\n{news}")));
                let files = self.file_values(id, inputs, &outputs).await;
                Answer::Verified { checks: Vec::new(), outputs: Err(why), files }
            }
            Job::Publish { outputs, stamp, verdicts } => {
                let published = self.publish(id, &outputs).await;
                if let Some(stamp) = stamp.filter(|_| published.is_ok()) {
                    self.store_in_cache(id, &outputs, verdicts, &stamp).await;
                }
                Answer::Published(published)
            }
            Job::Accept { outputs } => Answer::Accepted(
                self.run_gates(id, Phase::Acceptance, &Scope::new(inputs, &outputs)).await,
            ),
            Job::Until { inputs, outputs } => {
                Answer::Weighed(self.weigh(id, &Scope::new(&inputs, &outputs)).await)
            }
            Job::Wait(time) => {
                self.end_waits.run_until_cancelled(tokio::time::sleep(time)).await;
                Answer::Woke
            }
        }
    }

    fn exists(&self, path: &str, kind: FileKind) -> bool {
        Disk.kind(&self.around.root.join(path)) == Some(kind)
    }

    fn only_files(&self, mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
        paths.retain(|path| self.around.root.join(path).is_file());
        paths
    }

    /// The `file` values as they are now. Folders are left out: they can be vast, and always busy.
    async fn file_values(&self, id: StepId, inputs: &Values, outputs: &Values) -> Stamp {
        let paths = [self.input_paths(id, inputs), self.output_paths(id, outputs)].concat();
        self.with_files(Stamp::default(), self.only_files(paths)).await
    }

    fn input_paths(&self, id: StepId, inputs: &Values) -> Vec<PathBuf> {
        paths_in(
            &self.around.root,
            self.plan,
            self.plan[id].task.inputs.iter().map(|it| (&*it.name, &*it.ty)),
            inputs,
        )
    }

    fn output_paths(&self, id: StepId, outputs: &Values) -> Vec<PathBuf> {
        paths_in(
            &self.around.root,
            self.plan,
            self.plan[id].task.outputs.iter().map(|it| (&*it.name, &*it.ty)),
            outputs,
        )
    }
}

/// The files and folders under `root` that the values name, going by their declared types.
pub(crate) fn paths_in<'t>(
    root: &Path,
    plan: &Plan,
    declared: impl Iterator<Item = (&'t String, &'t Type)>,
    values: &Values,
) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for (value, ty) in declared
        .filter(|(_, ty)| ty.has_paths())
        .filter_map(|(name, ty)| Some((values.get(name)?, ty)))
    {
        // Whether the value has the type is another job's question.
        let _ = ty.check(value, &plan.schemas, &mut |path, kind| {
            paths.extend((Disk.kind(&root.join(path)) == Some(kind)).then(|| PathBuf::from(path)));
            true
        });
    }
    paths
}

/// Runs work that may take long, so that other steps' pipes and timers are served meanwhile.
pub(crate) async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}
