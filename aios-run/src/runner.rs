//! Starting and resuming runs: the crate's front door.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use aios_plugin_api::{Executor, Values};
use aios_spec::model::ExecutorKind;
use aios_spec::plan::RunInputUse;
use aios_spec::{Plan, Step, Workflow};
use futures_util::future::join_all;
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use crate::driver::Driver;
use crate::error::Error;
use crate::inputs::{self, Given, RunInputs};
use crate::jobs::{Jobs, Surroundings, idempotency_key};
use crate::machine::{Machine, Past, Settings};
use crate::observer::Observer;
use crate::preflight;
use crate::record::{Opening, Options, Record, RunStatus, StepInfo};
use crate::report::Report;
use crate::resume::{Resumption, resumption};
use crate::secrets::Secrets;
use crate::stamp::{Change, Contents, Stamp, hash_value};
use crate::store::{Claim, RunFolder, Store};

#[derive(Default)]
pub struct Executors(HashMap<ExecutorKind, Arc<dyn Executor>>);

impl Executors {
    pub fn with(mut self, kind: ExecutorKind, executor: impl Executor + 'static) -> Executors {
        self.0.insert(kind, Arc::new(executor));
        self
    }

    pub(crate) fn get(&self, kind: ExecutorKind) -> Option<&dyn Executor> {
        self.0.get(&kind).map(|executor| &**executor)
    }
}

impl From<&Options> for Settings {
    fn from(options: &Options) -> Settings {
        let processors = || std::thread::available_parallelism().map_or(1, usize::from);
        Settings { slots: options.jobs.unwrap_or_else(processors), refresh_cache: options.no_cache }
    }
}

/// A run that nothing known stands in the way of. Preparing one writes nothing.
pub struct Run<'w> {
    workflow: &'w Workflow,
    executors: Executors,
    options: Options,
    inputs: RunInputs,
    secrets: Secrets,
    contents: Contents,
    steps: Vec<StepInfo>,
    resumed: Option<(Claim, Resumption)>,
}

impl<'w> Run<'w> {
    /// The workflow must have been analysed without errors.
    pub fn prepare(
        workflow: &'w Workflow,
        executors: Executors,
        given: Given,
        options: Options,
    ) -> Result<Run<'w>, Error> {
        Run::prepare_after(Values::new(), workflow, executors, given, options)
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
        let run = Run::prepare_after(
            claim.report.opening.inputs.clone(),
            workflow,
            executors,
            given,
            options,
        )?;
        let (plan, report) = (&workflow.plan, &claim.report);
        let files = Stamp::default().with_files(&report.files.paths(), &run.contents);
        let changes = files.changes(&report.files);
        let changed_files: Vec<_> = changes.iter().filter_map(Change::file).collect();
        let resumption = resumption(plan, &run.steps, report, from, &changed_files)?;
        if run.options.out != report.opening.options.out {
            refuse_to_split_outputs(plan, &resumption)?;
        }
        Ok(Run { resumed: Some((claim, resumption)), ..run })
    }

    fn prepare_after(
        earlier: Values,
        workflow: &'w Workflow,
        executors: Executors,
        given: Given,
        options: Options,
    ) -> Result<Run<'w>, Error> {
        let secrets = Secrets::from_environment(&workflow.config.secrets);
        let mut problems = Vec::new();
        let inputs = inputs::resolve(workflow, given, earlier, &mut problems);
        preflight::check(workflow, &executors, &options, &mut problems);
        Error::unless_empty(
            problems.iter().map(|problem| secrets.mask(problem, 1024).into_owned()).collect(),
        )?;
        let contents = Contents::new(&workflow.root);
        let steps = describe_steps(workflow, &inputs.all, &contents);
        Ok(Run { workflow, executors, options, inputs, secrets, contents, steps, resumed: None })
    }

    /// Runs to the end, or until `interrupt` completes and every process has been ended.
    pub async fn execute(
        self,
        observer: Arc<dyn Observer>,
        interrupt: impl Future<Output = ()>,
    ) -> Result<(RunFolder, Report), Error> {
        let Run { workflow, executors, options, inputs, secrets, contents, steps, resumed } = self;
        let (plan, store) = (&workflow.plan, Store::of(&workflow.root));
        let (mut claim, Resumption { past, generations, reset, warnings }) = match resumed {
            Some(resumed) => resumed,
            None => (store.create_run()?.claim_new()?, Resumption::default()),
        };
        warnings.iter().for_each(|warning| observer.warn(warning));
        if claim.report.status == RunStatus::Interrupted {
            end_leftovers(&claim)?;
        }

        let folder = claim.folder.clone();
        let path: PathBuf =
            workflow.path.strip_prefix(&workflow.root).unwrap_or(&workflow.path).into();
        let machine = Machine::new(plan, Settings::from(&options), inputs.all.clone(), past);
        let stop = CancellationToken::new();
        let root = workflow.root.clone();
        let jobs = Jobs {
            plan,
            workflow: path.display().to_string(),
            run_inputs: inputs.all,
            generations,
            definitions: Stamp::of_files(steps.iter().map(|step| &step.stamp)),
            output_folder: folder.output_folder(options.out.as_deref()),
            cache: store.cache(),
            is_cache_broken: Cell::new(false),
            end_waits: stop.child_token(),
            stop,
            around: Arc::new(Surroundings {
                root,
                folder: folder.clone(),
                executors,
                tools: plan.tools.clone(),
                secrets,
                observer,
                contents,
            }),
        };
        let opening = Opening {
            run_id: folder.id.clone(),
            at: Timestamp::now(),
            workflow: path,
            inputs: inputs.given,
            options,
            estimate: plan.estimate(),
            state_file: plan.state_file.clone(),
            steps,
        };

        let records = [Record::Opened(Box::new(opening))].into_iter().chain(reset).collect();
        let result = Driver::new(&jobs, &mut claim).drive(records, machine, interrupt).await;
        // Interpreters exit while the journal closes. The lock must outlast both.
        let Claim { report, journal, lock, .. } = claim;
        let executors =
            join_all(jobs.around.executors.0.values().map(|executor| executor.finish()));
        tokio::join!(biased; executors, async { drop(journal) });
        drop(lock);
        result.map(|()| (folder, report))
    }
}

fn refuse_to_split_outputs(plan: &Plan, resumption: &Resumption) -> Result<(), Error> {
    let finished = plan
        .steps
        .iter()
        .zip(&resumption.past)
        .filter(|(_, past)| matches!(past, Past::Finished { .. }));
    let mut writers =
        finished.map(|(step, _)| step).filter(|step| step.output_files().next().is_some());
    let Some(Step { task, .. }) = writers.next() else { return Ok(()) };
    let mend = format!("leave out `--out`, or add `--from {}`", task.id);
    Err(Error::refused(format!("{} has written to the run's output folder; {mend}", task.label())))
}

/// A step's stamp covers what could make its result stale before a resume.
fn describe_steps(workflow: &Workflow, run_inputs: &Values, contents: &Contents) -> Vec<StepInfo> {
    let plan = &workflow.plan;
    let describe = |step: &Step| StepInfo {
        id: step.task.id.value.clone(),
        task: step.task.name.value.clone(),
        executor: step.executor(),
        rank: 0,
        expected_ms: step.expected_ms(),
        max_attempts: step.task.error_handling.retry.max_attempts,
        stamp: Stamp::of_definition(step, contents),
    };
    let mut steps: Vec<_> = plan.steps.iter().map(describe).collect();
    plan.order.iter().enumerate().for_each(|(rank, id)| steps[id.index()].rank = rank);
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
    let spared: HashSet<_> =
        finished.map(|step| idempotency_key(run_id, &step.info.id, step.generation)).collect();
    aios_process::end_marked(|mark| mark.starts_with(run_id) && !spared.contains(mark))
        .map_err(Error::Leftovers)
}
