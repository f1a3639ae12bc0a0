//! Submits runs, follows them, and passes on answers and cancellations.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use aios_run::remote::{Batch, Delivery, Mirror};
use aios_run::{Observer, Report, Run, RunFolder, RunStatus};
use aios_spec::{Step, Workflow};
use object_store::PutMode;
use temporalio_client::errors::WorkflowInteractionError::{self, NotFound};
use temporalio_client::{
    NamespacedClient, WorkflowExecutionStatus, WorkflowHandle, WorkflowIdConflictPolicy,
    WorkflowStartOptions,
};
use tokio::time::{Instant, sleep, timeout};

use crate::archive::Archive;
use crate::bundle::Bundle;
use crate::error::Error;
use crate::queues;
use crate::server::Server;
use crate::workflow::{Sitting, Submission};

/// Between looks at the store, as a run is busy or quiet.
const SHORTEST_REST: Duration = Duration::from_millis(10);
const LONGEST_REST: Duration = Duration::from_millis(500);

/// After so long with no news, the server is asked whether the run still lives.
const QUIET: Duration = Duration::from_secs(3);

/// How long a cancelled run is given to say that it has ended.
const FAREWELL: Duration = Duration::from_secs(10);

/// For replaying a history or reading a large plan. A lost worker holds its runs up for as long.
const LONGEST_THOUGHT: Duration = Duration::from_secs(30);

pub struct Client {
    pub archive: Archive,
    server: Server,
}

impl Client {
    pub async fn connect(address: &str, archive: Archive) -> Result<Client, Error> {
        Ok(Client { server: Server::connect(address, &archive.store).await?, archive })
    }

    /// Starts a sitting of a run that is new, or that has none under way.
    pub async fn submit(
        &self,
        run: Run<'_>,
        workflow: &Workflow,
        observer: Arc<dyn Observer>,
    ) -> Result<Mirror, Error> {
        let (store, queues) = (&self.archive.store, &self.server.queues);
        let bundle = Bundle::of(workflow, &run.options().targets)?;
        self.warn_of_idle_queues(workflow, &*observer).await?;
        let handover = run.hand_over(observer)?;
        let run_id = handover.mirror.folder().id.clone();
        store.write(&bundle.name(), &bundle, PutMode::Create).await?;
        store.send_files(&handover.opening.given, &workflow.root).await?;
        store
            .write(&namespace_name(&run_id), &self.server.client.namespace(), PutMode::Overwrite)
            .await?;
        if !store.file(&run_id, &handover.opening.for_others()).await? {
            return Err(Error::Refused(format!(
                "the run {run_id} has gone on elsewhere; try again"
            )));
        }
        let (score, mirror) = handover.begin()?;
        let submission =
            Submission { bundle, root: workflow.root.clone(), queues: queues.clone(), score };
        // The sitting before it has said all that it had to, and may only be slow to close.
        let options = WorkflowStartOptions::new(&queues.for_runs, run_id)
            .id_conflict_policy(WorkflowIdConflictPolicy::TerminateExisting);
        let started = self.server.client.start_workflow(
            Sitting::run,
            submission,
            options.task_timeout(LONGEST_THOUGHT).build(),
        );
        started.await.map(|_| mirror).map_err(|it| self.server.error(it))
    }

    async fn warn_of_idle_queues(
        &self,
        workflow: &Workflow,
        observer: &dyn Observer,
    ) -> Result<(), Error> {
        if !self.server.is_served(&self.server.queues.for_runs).await? {
            let (version, store) = (env!("CARGO_PKG_VERSION"), &self.archive.store.location);
            observer.warn(&format!(
                "no `aios worker` of version {version} has the store {store}; the run waits for one"
            ));
            return Ok(());
        }
        let queue = |step: &Step| step.task.task_queue.clone();
        let own =
            workflow.plan.steps.iter().map(|step| queue(step).unwrap_or(queues::DEFAULT.into()));
        let named = workflow.plan.all_steps().into_iter().filter_map(queue);
        for queue in BTreeSet::from_iter(own.chain(named)) {
            if !self.server.is_served(&self.server.queues.for_steps(&queue)).await? {
                observer.warn(&format!("no worker serves the task queue `{queue}`; its steps wait for `aios worker --queue {queue}`"));
            }
        }
        Ok(())
    }

    /// Until the run ends, or waits for people and nobody stays. `interrupt` cancels it.
    pub async fn follow(
        &self,
        mirror: &mut Mirror,
        workflow: &Workflow,
        interrupt: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        tokio::select! {
            watched = self.watch(mirror, Some(workflow)) => watched,
            () = interrupt => self.stop(mirror).await,
        }
    }

    /// Cancels the run, and waits a while for its end.
    pub async fn stop(&self, mirror: &mut Mirror) -> Result<(), Error> {
        let run_id = mirror.folder().id.clone();
        self.cancel(&run_id).await?;
        if !self.is_running(&run_id).await? {
            self.archive.catch_up(mirror).await?;
            if mirror.report().is_under_way() {
                self.archive.store.file(&run_id, &Batch::cancelling(mirror.report())).await?;
            }
        }
        timeout(FAREWELL, self.watch(mirror, None)).await.unwrap_or_else(|_| {
            mirror.observer().warn(
                "Temporal has the cancellation, and the run will end once a worker hears of it",
            );
            Ok(())
        })
    }

    /// With no `workflow`, it takes no answers, and stays to the end.
    async fn watch(&self, mirror: &mut Mirror, workflow: Option<&Workflow>) -> Result<(), Error> {
        let (mut rest, mut last_news, mut sent) = (SHORTEST_REST, Instant::now(), HashSet::new());
        loop {
            let is_quiet = last_news.elapsed() > QUIET;
            // A server that is away for now says nothing about the run.
            let is_gone = is_quiet
                && matches!(
                    timeout(QUIET, self.is_running(&mirror.folder().id)).await,
                    Ok(Ok(false))
                );
            let has_news = self.archive.catch_up(mirror).await?;
            let (report, folder) = (mirror.report(), mirror.folder());
            if !report.is_under_way() {
                return Ok(());
            }
            if is_gone {
                return Err(Error::Refused(format!(
                    "Temporal no longer runs {0}; `aios resume {0}` carries it on",
                    folder.id
                )));
            }
            if let Some(workflow) = workflow {
                self.send_replies(folder, report, workflow, &mut sent).await?;
                let is_settled =
                    report.open_questions().all(|(_, question)| !folder.is_closed(question));
                if report.status == RunStatus::Waiting
                    && is_settled
                    && !mirror.observer().is_attended()
                {
                    return Ok(());
                }
            }
            if has_news || is_quiet {
                last_news = Instant::now();
            }
            rest = if has_news { SHORTEST_REST } else { (rest + rest / 4).min(LONGEST_REST) };
            sleep(rest).await;
        }
    }

    /// Those that were given on this machine, and are not among `sent`. The run takes the first that it hears.
    pub async fn send_replies(
        &self,
        folder: &RunFolder,
        report: &Report,
        workflow: &Workflow,
        sent: &mut HashSet<String>,
    ) -> Result<(), Error> {
        let replied: HashSet<_> =
            folder.replied_questions().filter(|id| !sent.contains(id)).collect();
        for (step, question) in report.open_questions().filter(|(_, it)| replied.contains(&it.id)) {
            let Some(delivery) = Delivery::waiting_in(folder, workflow, &step.info.id, question)?
            else {
                continue;
            };
            self.archive.store.send_files(&delivery.files, &self.archive.root).await?;
            self.unless_ended(
                self.handle(&folder.id)
                    .await?
                    .signal(Sitting::reply, delivery, Default::default())
                    .await,
            )?;
            sent.insert(question.id.clone());
        }
        Ok(())
    }

    pub async fn cancel(&self, run_id: &str) -> Result<(), Error> {
        self.unless_ended(self.handle(run_id).await?.cancel(Default::default()).await).map(drop)
    }

    pub async fn is_running(&self, run_id: &str) -> Result<bool, Error> {
        use WorkflowExecutionStatus::{Canceled, Completed, Failed, Terminated, TimedOut};
        let described =
            self.unless_ended(self.handle(run_id).await?.describe(Default::default()).await)?;
        Ok(described.is_some_and(|it| {
            !matches!(it.status(), Canceled | Completed | Failed | Terminated | TimedOut)
        }))
    }

    /// In another namespace the run would seem to have ended, and with another store's key it could
    /// not read what we send.
    async fn handle(
        &self,
        run_id: &str,
    ) -> Result<WorkflowHandle<temporalio_client::Client, Sitting>, Error> {
        let home: Option<String> = self.archive.store.read(&namespace_name(run_id)).await?;
        let why = match home {
            Some(home) if home == self.server.client.namespace() => {
                return Ok(self.server.client.get_workflow_handle(run_id));
            }
            Some(home) => format!("is in the namespace `{home}`; set TEMPORAL_NAMESPACE to that"),
            None => format!(
                "is not in the store {}; use the one that it was submitted with",
                self.archive.store.location
            ),
        };
        Err(Error::Refused(format!("the run {run_id} {why}")))
    }

    fn unless_ended<T>(
        &self,
        result: Result<T, WorkflowInteractionError>,
    ) -> Result<Option<T>, Error> {
        match result {
            Err(NotFound(_)) => Ok(None),
            result => result.map(Some).map_err(|it| self.server.error(it)),
        }
    }
}

fn namespace_name(run_id: &str) -> String {
    format!("runs/{run_id}/namespace")
}
