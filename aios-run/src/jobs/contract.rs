//! A step's contract: opened before each try, and verified like a post-condition after it.

use aios_contract::{Clause, Holding, Project, Session, Terms};
use aios_plugin_api::Work;
use aios_spec::StepId;
use aios_spec::model::Phase;

use super::{Jobs, in_background};
use crate::record::{CheckOutcome, CheckResult, Judge};

pub(crate) struct OpenContract {
    session: Session,
    /// The required reads went with a prompt.
    was_told: bool,
}

impl Jobs<'_> {
    pub(super) fn terms(&self, id: StepId) -> Result<Option<Terms>, String> {
        let Some(written) = &self.plan[id].task.contract else { return Ok(None) };
        let terms = Terms::new(
            written.contract.clone(),
            false,
            &Project::at(&self.around.root),
            self.config,
        );
        terms.map(Some).map_err(|problems| problems.join("\n"))
    }

    pub(super) async fn open_contract(&self, id: StepId, work: &mut Work) -> Result<(), String> {
        let Some(terms) = self.terms(id)? else { return Ok(()) };
        let (project, name) = (
            Project::at(&self.around.root),
            format!("{}/{}", self.around.folder.id, self.site.name()),
        );
        let opened = in_background(move || Session::for_step(&project, &name, terms)).await;
        let mut session = opened.map_err(|error| error.to_string())?;
        if let Work::Prompt(prompt) = work {
            session.brief(prompt).map_err(|error| error.to_string())?;
        }
        self.contracts.borrow_mut().insert(
            self.site.id,
            OpenContract { session, was_told: matches!(work, Work::Prompt(_)) },
        );
        Ok(())
    }

    /// Ends the try's contract, if it has one, and gives its clauses as checks.
    pub(super) async fn verify_contract(&self, id: StepId) -> Result<Vec<CheckResult>, String> {
        let Some(OpenContract { mut session, was_told }) = self.take_contract() else {
            let skipped = Clause::new(
                "contract",
                "",
                Holding::Unchecked,
                Some("the step did not do its own work".into()),
            );
            return Ok(Vec::from_iter(
                self.plan[id].task.contract.as_ref().map(|_| as_check(skipped)),
            ));
        };
        let verdict = self.stop.run_until_cancelled(session.verify(was_told)).await.transpose();
        let is_kept = verdict.as_ref().is_ok_and(|it| it.as_ref().is_some_and(|it| it.passed));
        let closed = in_background(move || session.close_step(is_kept)).await;
        let verdict =
            closed.and(verdict).map_err(|error| error.to_string())?.ok_or("it was stopped")?;
        Ok(verdict.clauses.into_iter().map(as_check).collect())
    }

    /// For a try that gave nothing to verify. Gives any trouble that there was.
    pub(super) async fn abandon_contract(&self) -> Option<String> {
        let OpenContract { session, .. } = self.take_contract()?;
        in_background(move || session.close_step(false)).await.err().map(|error| error.to_string())
    }

    fn take_contract(&self) -> Option<OpenContract> {
        let mut open = self.contracts.borrow_mut().remove(&self.site.id)?;
        // The run's own log may be a file in the project.
        open.session.overlook(["/dev/stdout", "/dev/stderr"]);
        Some(open)
    }
}

fn as_check(clause: Clause) -> CheckResult {
    let (result, message) = match clause.result {
        Holding::Passed => (CheckOutcome::Passed, clause.message.clone()),
        Holding::Unchecked => (CheckOutcome::Unchecked, clause.message.clone()),
        Holding::Failed => (CheckOutcome::Failed, clause.message.clone()),
        Holding::CouldNotCheck => (
            CheckOutcome::Failed,
            clause.message.as_ref().map(|why| format!("could not check: {why}")),
        ),
    };
    let is_decided = result != CheckOutcome::Unchecked;
    CheckResult {
        phase: Phase::Post,
        description: clause.title(),
        result,
        by: is_decided.then_some(Judge::Code),
        blocking: is_decided,
        message,
    }
}
