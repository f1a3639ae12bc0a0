//! Starting and resuming runs: the crate's front door.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use aios_plugin_api::{Values, Work};
use aios_spec::model::ExecutorKind;
use aios_spec::plan::RunInputUse;
use aios_spec::{Plan, Step, Workflow};
use futures_util::FutureExt;
use jiff::Timestamp;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::cost::Meter;
use crate::driver::{Driver, Sidelines};
use crate::error::Error;
use crate::executors::Executors;
use crate::inputs::{self, Given, RunInputs};
use crate::jobs::{Sitting, Surroundings, idempotency_key};
use crate::machine::{Machine, Past, Settings};
use crate::models::Models;
use crate::notices::{Herald, Notifier};
use crate::observer::Observer;
use crate::preflight::Preflight;
use crate::record::{Opening, Options, Record, RunStatus, StepInfo};
use crate::recording::Recording;
use crate::remote;
use crate::report::Report;
use crate::resume::{Changes, Generations, Resumption, find_step, resumption};
use crate::scribe::Scribe;
use crate::secrets::Secrets;
use crate::stamp::{Change, Contents, Stamp, hash_value};
use crate::store::{Claim, RunFolder, Store};

/// How long notifications may hold up a run that was told to stop.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// A run that nothing known stands in the way of. Preparing one writes nothing.
pub struct Run<'w> {
    workflow: &'w Workflow,
    executors: Executors,
    options: Options,
    settings: Settings,
    recording: Option<Recording>,
    pub(crate) inputs: RunInputs,
    secrets: Secrets,
    contents: Contents,
    /// A new run has them described while its first interpreter starts.
    steps: Option<Vec<StepInfo>>,
    claim: Option<Claim>,
    resumption: Resumption,
}

pub(crate) struct Opened<'w> {
    pub workflow: &'w Workflow,
    executors: Executors,
    pub contents: Contents,
    pub generations: Generations,
    pub opening: Opening,
    pub reset: Option<Record>,
    pub machine: Machine<'w>,
    pub scribe: Scribe,
}

impl<'w> Run<'w> {
    /// The workflow must have been analysed without errors.
    pub fn prepare(
        workflow: &'w Workflow,
        executors: Executors,
        given: Given,
        options: Options,
    ) -> Result<Run<'w>, Error> {
        let mut problems = Vec::new();
        let inputs = inputs::resolve(workflow, given, Values::new(), &mut problems);
        let run = Run::new(workflow, executors, inputs, options)?;
        problems.extend(run.preflight());
        run.refuse(&problems).map(|()| run)
    }

    /// `from` names steps to run again, with all that follows them.
    pub fn prepare_resumed(
        workflow: &'w Workflow,
        executors: Executors,
        given: Given,
        options: Options,
        claim: Claim,
        from: &[String],
    ) -> Result<Run<'w>, Error> {
        let (plan, report, mut problems) = (&workflow.plan, &claim.report, Vec::new());
        let inputs = inputs::resolve(workflow, given, report.opening.inputs.clone(), &mut problems);
        let mut run = Run::new(workflow, executors, inputs, options)?;
        run.refuse(&problems)?;
        let files = Stamp::default().with_files(&report.files.paths(), &run.contents);
        let changes = files.changes(&report.files);
        let changed_files: Vec<_> = changes.iter().filter_map(Change::file).collect();
        let is_nested = |name: &&String| {
            find_step(plan, name).is_err() && report.nested().iter().any(|it| it.info.id == **name)
        };
        let (nested, own): (Vec<_>, Vec<_>) = from.iter().partition(is_nested);
        let own: Vec<_> = own.into_iter().cloned().collect();
        let steps = run.steps.insert(describe_steps(workflow, &run.inputs.all, &run.contents));
        run.resumption = resumption(plan, steps, report, &own, &changed_files)?;
        let changes = Changes {
            named: &nested,
            has_chosen: !from.is_empty(),
            files: &changed_files,
            contents: &run.contents,
        };
        run.settings.earlier = run.resumption.look_inside(plan, report, &changes)?;
        if run.options.out != report.opening.options.out {
            refuse_to_split_outputs(plan, &run.resumption)?;
        }
        run.refuse(&run.preflight())?;
        if let Some(recording) = &mut run.recording {
            report.steps.iter().for_each(|step| recording.note(step, &run.secrets));
        }
        Ok(Run { claim: Some(claim), ..run })
    }

    fn new(
        workflow: &'w Workflow,
        executors: Executors,
        mut inputs: RunInputs,
        options: Options,
    ) -> Result<Run<'w>, Error> {
        if options.temporal.is_some() {
            inputs.unroot(workflow);
        }
        let replayed =
            options.replay.as_ref().map(|it| Recording::read(it)?.outputs(&workflow.plan));
        let processors = || std::thread::available_parallelism().map_or(1, usize::from);
        let (recorded, recorded_inside) = replayed.transpose()?.unwrap_or_default();
        let settings = Settings {
            slots: options.jobs.unwrap_or_else(|| {
                if options.temporal.is_some() { remote::window(&options) } else { processors() }
            }),
            refresh_cache: options.no_cache,
            allow_unchecked: options.allow_unchecked,
            models: Models::choose(workflow, &options),
            recorded,
            recorded_inside,
            ..Settings::default()
        };
        Ok(Run {
            workflow,
            executors,
            settings,
            recording: options.record.as_deref().map(Recording::to_add_to).transpose()?,
            options,
            secrets: Secrets::from_environment(&workflow.config.secret_variables()),
            steps: None,
            inputs,
            contents: Contents::new(&workflow.root),
            claim: None,
            resumption: Resumption::default(),
        })
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    fn preflight(&self) -> Vec<String> {
        let Run { workflow, executors, settings, options, inputs, resumption, .. } = self;
        let (has_budget, run_inputs, past) =
            (options.budget_usd.is_some(), &inputs.all, &resumption.past);
        let is_remote = options.temporal.is_some();
        let mut problems =
            Preflight { workflow, executors, settings, has_budget, is_remote, run_inputs, past }
                .problems();
        problems.extend(
            is_remote
                .then(|| remote::obstacles(&workflow.plan, &settings.models))
                .into_iter()
                .flatten(),
        );
        problems
    }

    fn refuse(&self, problems: &[String]) -> Result<(), Error> {
        Error::unless_empty(
            problems.iter().map(|it| self.secrets.mask(it, 1024).into_owned()).collect(),
        )
    }

    /// Takes the run's folder, and sets all up for the first step. It records nothing yet.
    pub(crate) fn open(self, observer: Arc<dyn Observer>) -> Result<Opened<'w>, Error> {
        let Run {
            workflow, executors, options, settings, inputs, secrets, contents, steps, ..
        } = self;
        let Resumption { past, generations, reset, warnings, .. } = self.resumption;
        let begin = || {
            let folder = Store::of(&workflow.root).create_run()?;
            if let Some(work) = first_work(&workflow.plan)
                .filter(|_| options.temporal.is_none() && options.replay.is_none())
            {
                executors.of(work).inspect(|it| it.warm_up(work, &folder.id, &workflow.root));
            }
            folder.claim_new()
        };
        let claim = self.claim.map_or_else(begin, Ok)?;
        warnings.iter().for_each(|warning| observer.warn(warning));
        if claim.report.status == RunStatus::Interrupted {
            end_leftovers(&claim)?;
        }
        let steps = steps.unwrap_or_else(|| describe_steps(workflow, &inputs.all, &contents));
        let opening = Opening {
            run_id: claim.folder.id.clone(),
            at: Timestamp::now(),
            workflow: workflow.name().into(),
            inputs: inputs.given,
            options,
            estimate: workflow.plan.estimate(),
            state_file: workflow.plan.state_file.clone(),
            steps,
        };
        let machine = Machine::new(&workflow.plan, settings, inputs.all, past);
        let scribe = Scribe::new(claim, self.recording, Arc::new(secrets), observer);
        Ok(Opened { workflow, executors, contents, generations, opening, reset, machine, scribe })
    }

    /// Runs to the end, or until `interrupt` completes and every process has been ended.
    pub async fn execute(
        self,
        observer: Arc<dyn Observer>,
        notifier: Option<Arc<dyn Notifier>>,
        interrupt: impl Future<Output = ()>,
    ) -> Result<(RunFolder, Report), Error> {
        let Opened {
            workflow,
            executors,
            contents,
            generations,
            opening,
            reset,
            machine,
            mut scribe,
        } = self.open(observer.clone())?;
        let (plan, Opening { options, steps, .. }) = (&workflow.plan, &opening);
        let (root, folder) = (workflow.root.clone(), scribe.claim.folder.clone());
        let (meter, charges) = Meter::new(
            options.budget_usd,
            Arc::new(scribe.claim.report.cost().known_part().into()),
        );
        let (stop, cache) = (CancellationToken::new(), Store::of(&root).cache());
        let askers = plan.ids().filter(|id| plan[*id].may_ask_a_person());
        let (secrets, contents) = (scribe.secrets.clone(), Arc::new(contents));
        let sitting = Sitting {
            config: &workflow.config,
            contracts: RefCell::default(),
            workflow: opening.workflow.display().to_string(),
            generations,
            definitions: Stamp::of_files(steps.iter().map(|step| &step.stamp)),
            stamps: RefCell::new(
                askers
                    .map(|id| (std::ptr::from_ref(&plan[id]), steps[id.index()].stamp.clone()))
                    .collect(),
            ),
            output_folder: folder.output_folder(options.out.as_deref()),
            cache: &cache,
            is_cache_broken: Cell::new(false),
            end_waits: stop.child_token(),
            stop,
            around: Arc::new(Surroundings {
                root,
                folder,
                executors,
                meter,
                secrets,
                observer,
                contents,
            }),
        };

        let herald = Herald::new(&opening, &workflow.config);
        let mut sidelines = Sidelines { charges, herald, notifier, notifications: JoinSet::new() };
        let records = [Record::Opened(Box::new(opening))].into_iter().chain(reset).collect();
        let mut interrupt = pin!(interrupt.fuse());
        let driver = Driver::new(&sitting, machine, &mut scribe, &mut sidelines);
        let result = driver.drive(records, interrupt.as_mut()).await;
        let saved = scribe.save_recording();
        // Interpreters exit while the journal closes. The lock must outlast both.
        let Claim { folder, report, journal, lock } = scribe.claim;
        tokio::join!(biased; sitting.around.executors.finish(), async { drop(journal) });
        drop(lock);
        tokio::select! {
            biased;
            _ = sidelines.notifications.join_all() => {}
            () = interrupt => {}
            () = tokio::time::sleep(LAST_WORDS), if report.status == RunStatus::Cancelled => {}
        }
        result.and(saved).map(|()| (folder, report))
    }
}

/// What a new run is sure to begin with.
fn first_work(plan: &Plan) -> Option<&Work> {
    let first = &plan[*plan.critical_path().first()?];
    let is_sure = first.executor() == ExecutorKind::Worker
        && first.skips.is_empty()
        && !first.task.performance.cacheable;
    first.work.as_ref().filter(|_| is_sure)
}

fn refuse_to_split_outputs(plan: &Plan, resumption: &Resumption) -> Result<(), Error> {
    let finished = plan
        .steps
        .iter()
        .zip(&resumption.past)
        .filter(|(_, past)| matches!(past, Past::Finished { .. }));
    let has_written = |step: &&Step| {
        step.inner_steps().iter().chain([step]).any(|it| it.output_files().next().is_some())
    };
    let begun = resumption.unfinished.iter().map(|id| &plan[*id]);
    let mut writers = finished.map(|(step, _)| step).chain(begun).filter(has_written);
    let Some(Step { task, .. }) = writers.next() else { return Ok(()) };
    let mend = format!("leave out `--out`, or add `--from {}`", task.id);
    Err(Error::refused(format!("{} has written to the run's output folder; {mend}", task.label())))
}

/// A step's stamp covers what could make its result stale before a resume.
fn describe_steps(workflow: &Workflow, run_inputs: &Values, contents: &Contents) -> Vec<StepInfo> {
    let plan = &workflow.plan;
    let mut steps = StepInfo::of_each(plan, "");
    steps
        .iter_mut()
        .zip(Stamp::of_definitions(&plan.steps, contents))
        .for_each(|(info, stamp)| info.stamp = stamp);
    for (name, value) in run_inputs {
        let hash = hash_value(value);
        for RunInputUse::Input(id, _) | RunInputUse::Condition(id, _) in &plan.run_inputs[name] {
            steps[id.index()].stamp.add_input(name, hash.clone());
        }
    }
    steps
}

/// Spares only what a finished program left running on purpose.
fn end_leftovers(claim: &Claim) -> Result<(), Error> {
    let run_id = &claim.folder.id;
    let finished = claim.report.steps.iter().filter(|step| step.status.is_finished());
    let spared: HashSet<_> = finished
        .map(|step| {
            idempotency_key(
                run_id,
                (&step.info.id, &step.given),
                step.generation + step.times_redone,
            )
        })
        .collect();
    aios_process::end_marked(|mark| mark.starts_with(run_id) && !spared.contains(mark))
        .map_err(Error::Leftovers)
}
