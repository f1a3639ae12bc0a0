//! Blocking checks that no code can decide. The step's model is asked first, and then a person.

use aios_plugin_api::{Cause, Failure, Judgement};
use aios_spec::StepId;
use aios_spec::model::{ExecutorKind, Phase};
use aios_spec::plan::{Gate, Test};
use serde::{Deserialize, Serialize};

use super::retrying::PATIENCE;
use super::{Halt, Job, Machine};
use crate::people::Question;
use crate::record::{CheckOutcome, CheckResult, Judge};

/// The model is being asked about one phase.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Hearing {
    phase: Phase,
    /// A position among the step's models.
    model: usize,
    tries: u32,
}

impl<'p> Machine<'p> {
    /// Each check of the phase that is for a judge, by its position among the step's results.
    fn for_a_judge(&self, id: StepId, phase: Phase) -> impl Iterator<Item = (usize, &'p Gate)> {
        let results = self.steps[id.index()].checks.iter().enumerate();
        let places = results.filter_map(move |(at, it)| {
            (it.phase == phase && it.blocking && it.by != Some(Judge::Code)).then_some(at)
        });
        places.zip(self.planned(id).gates(phase).filter(|gate| gate.needs_a_judge()))
    }

    /// Those that `judge` may decide, and that nobody has.
    pub(super) fn undecided(
        &self,
        id: StepId,
        phase: Phase,
        judge: Judge,
    ) -> Vec<(usize, &'p Gate)> {
        let checks = &self.steps[id.index()].checks;
        let is_competent = |gate: &Gate| judge == Judge::Person || matches!(gate.test, Test::Prose);
        let all = self.for_a_judge(id, phase);
        all.filter(|(at, gate)| checks[*at].by.is_none() && is_competent(gate)).collect()
    }

    /// Nobody is troubled once a check has failed, nor about a step that is only replayed.
    pub(super) fn needs_a_judge(&self, id: StepId, phase: Phase) -> bool {
        let checks = &self.steps[id.index()].checks;
        self.for_a_judge(id, phase).any(|(at, _)| checks[at].by.is_none())
            && !checks.iter().any(CheckResult::blocks)
            && !self.may_go_unchecked(id)
            && !self.settings.recorded.contains_key(&id)
    }

    pub(super) fn may_go_unchecked(&self, id: StepId) -> bool {
        self.settings.allow_unchecked && !self.steps[id.index()].was_refused
    }

    fn is_for_the_model(&self, id: StepId, phase: Phase) -> bool {
        self.needs_a_judge(id, phase)
            && match self.planned(id).executor() {
                ExecutorKind::Clone => !self.settings.models.of(self.planned(id)).is_empty(),
                other => other == ExecutorKind::Agente,
            }
            && !self.steps[id.index()].was_refused
            && !self.undecided(id, phase, Judge::Model).is_empty()
    }

    /// The phase's code has run. This has the rest decided, and carries on.
    pub(super) fn judge(&mut self, id: StepId, phase: Phase) {
        let is_paid_for = phase == Phase::Post && self.steps[id.index()].course.supplier.executes();
        if is_paid_for && self.is_for_the_model(id, phase) {
            let draft = Question { is_for_the_model: true, ..self.draft(id, Some(phase)) };
            return self.perform(id, Job::Frame(Box::new(draft)));
        }
        self.open_hearing(id, phase);
    }

    pub(super) fn open_hearing(&mut self, id: StepId, phase: Phase) {
        if !self.is_for_the_model(id, phase) {
            return self.refer(id, phase);
        }
        let step = &mut self.steps[id.index()];
        step.hearing = Some(Hearing { phase, model: step.course.model, tries: 0 });
        self.ask_model(id);
    }

    pub(super) fn ask_model(&mut self, id: StepId) {
        let (planned, step) = (self.planned(id), &mut self.steps[id.index()]);
        let Some(hearing) = &mut step.hearing else { return };
        hearing.tries += 1;
        let (phase, outputs) = (hearing.phase, step.outputs.clone());
        let model = self.settings.models.of(planned).get(hearing.model).cloned();
        let gates = self.undecided(id, phase, Judge::Model);
        let criteria = gates.iter().map(|(_, gate)| gate.criterion()).collect();
        self.step_away(id);
        self.perform(id, Job::Judge { model, criteria, outputs });
    }

    pub(super) fn heard(&mut self, id: StepId, verdicts: Result<Vec<Judgement>, Failure>) {
        let Some(hearing) = self.steps[id.index()].hearing.take() else { return };
        match verdicts {
            Ok(verdicts) => {
                self.decide(id, hearing.phase, Judge::Model, verdicts);
                self.refer(id, hearing.phase);
            }
            Err(failure) => self.hearing_failed(id, hearing, failure),
        }
    }

    fn hearing_failed(
        &mut self,
        id: StepId,
        hearing: Hearing,
        Failure { message, cause }: Failure,
    ) {
        let Hearing { phase, model, tries } = hearing;
        let is_withheld = cause == Cause::Withheld || self.halt == Some(Halt::Interrupt);
        let has_next_model = model + 1 < self.settings.models.of(self.planned(id)).len();
        match cause {
            _ if is_withheld && phase == Phase::Acceptance => {
                self.ending.withheld = self.halt.is_none().then_some(message);
            }
            _ if is_withheld => self.withhold(id, message),
            Cause::Unavailable { retry_after }
                if tries < PATIENCE.max_attempts && self.halt.is_none() =>
            {
                self.steps[id.index()].hearing = Some(hearing);
                let wait = PATIENCE.wait_after(tries).max(retry_after.unwrap_or_default());
                self.perform(id, Job::Wait(wait));
            }
            _ if has_next_model => {
                self.steps[id.index()].hearing =
                    Some(Hearing { phase, model: model + 1, tries: 0 });
                self.ask_model(id);
            }
            // The step itself would meet the same trouble, so a person's yes would be in vain.
            Cause::Permanent | Cause::Unavailable { .. } if phase == Phase::Pre => {
                self.refuse(id, message)
            }
            _ => {
                self.steps[id.index()].note = Some(format!("the model could not judge: {message}"));
                // A provider's trouble may be over by the next sitting.
                let is_for_the_model = !matches!(cause, Cause::BadAnswer(_));
                let draft = Question { is_for_the_model, ..self.draft(id, Some(phase)) };
                self.ask_person(id, draft);
            }
        }
    }

    /// `verdicts` are in the order of [`Machine::undecided`].
    pub(super) fn decide(
        &mut self,
        id: StepId,
        phase: Phase,
        judge: Judge,
        verdicts: Vec<Judgement>,
    ) {
        for ((at, gate), Judgement { holds, reason }) in
            self.undecided(id, phase, judge).into_iter().zip(verdicts)
        {
            let check = &mut self.steps[id.index()].checks[at];
            check.by = holds.map(|_| judge);
            (check.result, check.message) = match holds {
                Some(true) => (CheckOutcome::Passed, reason),
                Some(false) => {
                    let why = reason.map(|why| gate.explain(why));
                    (CheckOutcome::Failed, why.or(gate.error_message.clone()))
                }
                None => {
                    let why = reason.map(|why| format!(": {why}")).unwrap_or_default();
                    (CheckOutcome::Unchecked, Some(format!("the model could not tell{why}")))
                }
            };
        }
    }

    /// The same model has judged the same values by the same words.
    pub(super) fn recall_verdicts(&mut self, id: StepId, phase: Phase) {
        for (at, gate) in self.undecided(id, phase, Judge::Model) {
            let step = &mut self.steps[id.index()];
            let is_its = |it: &CheckResult| it.phase == phase && it.description == gate.description;
            if let Some(found) = step.cached_verdicts.iter().position(is_its) {
                step.checks[at] = step.cached_verdicts.remove(found);
            }
        }
    }

    /// Puts what is still undecided to a person, or else acts on the phase's verdicts.
    pub(super) fn refer(&mut self, id: StepId, phase: Phase) {
        if self.needs_a_judge(id, phase) {
            let draft = self.draft(id, Some(phase));
            return self.ask_person(id, draft);
        }
        let step = &self.steps[id.index()];
        let by_contract = self.planned(id).task.contract.as_ref().is_some_and(|it| it.rolls_back);
        let wants_rollback =
            |(at, gate): (usize, &Gate)| (gate.rollback || by_contract) && step.checks[at].blocks();
        match (phase, CheckResult::objections(&step.checks)) {
            (Phase::Acceptance, _) => self.accepted(id),
            (Phase::Post, None) => self.publish(id),
            (Phase::Post, Some(why))
                if step.course.supplier.executes()
                    && self.for_a_judge(id, phase).any(wants_rollback) =>
            {
                self.perform(id, Job::RollBack { outputs: step.outputs.clone(), why });
            }
            (Phase::Post, Some(why)) => self.rejected(id, Failure::transient(why)),
            (_, None) => self.enqueue(id),
            (_, Some(why)) => self.refuse(id, why),
        }
    }
}
