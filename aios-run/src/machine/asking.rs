//! Waiting for a person. It is a state and no job, so it costs nothing and outlasts the process.

use aios_plugin_api::{Failure, Judgement, Outcome, Values, check_name};
use aios_spec::StepId;
use aios_spec::model::Phase;
use serde_json::Value;

use super::progress::State;
use super::seats::Seat;
use super::{Job, Machine, Standing};
use crate::people::{COMMENT, Question, Reply};
use crate::record::{Course, Judge, Record, Supplier};
use crate::values::to_object;

impl Machine<'_> {
    /// How far the step has come. With no `phase`, it is about the step's outputs.
    pub(super) fn draft(&mut self, id: StepId, phase: Option<Phase>) -> Question {
        let step = &mut self.steps[id.index()];
        let has_outputs = phase.is_some_and(|phase| phase != Phase::Pre);
        Question {
            phase,
            note: step.note.take().or(step.course.error.clone().filter(|_| phase.is_none())),
            checks: step.checks.clone(),
            course: step.course.clone(),
            outputs: if has_outputs { step.outputs.clone() } else { Values::new() },
            ..Question::default()
        }
    }

    pub(super) fn ask_person(&mut self, id: StepId, draft: Question) {
        let undecided =
            draft.phase.iter().flat_map(|phase| self.undecided(id, *phase, Judge::Person));
        let criteria = undecided.map(|(_, gate)| gate.criterion()).collect();
        self.sit_for(id, &draft);
        self.perform(id, Job::Frame(Box::new(Question { criteria, ..draft })));
    }

    /// A waiting step holds nothing up, unless a no would undo what others did in its folder meanwhile.
    fn sit_for(&mut self, id: StepId, question: &Question) {
        let may_undo_others =
            question.phase == Some(Phase::Post) && self.planned(id).rolls_back_a_folder();
        self.take_seat(id, may_undo_others.then_some(Seat::Alone));
    }

    pub(super) fn framed(&mut self, id: StepId, question: Box<Question>) {
        if let Some(phase) = question.phase.filter(|_| question.criteria.is_empty()) {
            self.record(Record::Held { step: id, question });
            return self.open_hearing(id, phase);
        }
        self.steps[id.index()].question = Some(question.clone());
        self.set_waiting(id, true);
        self.record(Record::Asked { step: id, question });
    }

    pub fn question(&self, id: StepId) -> Option<&Question> {
        self.steps[id.index()].question.as_deref()
    }

    /// Finds out whether the step's question, if it has one, still stands.
    pub(super) fn review_question(&mut self, id: StepId) -> bool {
        let step = &mut self.steps[id.index()];
        step.question.take_if(|_| self.settings.recorded.contains_key(&id));
        let Some(question) = step.question.clone() else { return false };
        if step.state == State::Pending {
            step.state = State::Working;
            self.bind_inputs(id);
            self.sit_for(id, &question);
        }
        self.perform(id, Job::Review(question));
        true
    }

    /// A reply to any other question changes nothing. After a halt, it keeps until the next sitting.
    pub(super) fn receive_reply(&mut self, id: StepId, question_id: &str) {
        let question = self.steps.get(id.index()).and_then(|step| step.question.as_ref());
        if question.is_some_and(|it| it.id == question_id)
            && self.halt.is_none()
            && self.set_waiting(id, false)
        {
            self.review_question(id);
        }
    }

    pub(super) fn reviewed(&mut self, id: StepId, standing: Standing) {
        let step = &mut self.steps[id.index()];
        let Some(question) = step.question.take() else { return };
        step.began_at.get_or_insert(self.now);
        (step.checks, step.course) = (question.checks.clone(), question.course.clone());
        step.outputs = question.outputs.clone();
        step.skip_began_at = step
            .skip_began_at
            .or((step.course.supplier == Supplier::FallbackAfterSkip).then_some(id));
        match (standing, question.phase) {
            (Standing::Changed { what, is_only_products }, phase) => {
                self.start_over(id, phase, &what, is_only_products)
            }
            (Standing::Unchanged(Some(reply)), _) => self.replied(id, &question, reply),
            (_, Some(phase)) if question.is_for_the_model || self.may_go_unchecked(id) => {
                self.open_hearing(id, phase)
            }
            _ => {
                self.steps[id.index()].question = Some(question);
                self.set_waiting(id, true);
                self.record(Record::StillWaiting { step: id });
            }
        }
    }

    /// An answer is tied to the content that it was given for.
    fn start_over(&mut self, id: StepId, phase: Option<Phase>, what: &str, is_only_products: bool) {
        self.record(Record::Withdrawn { step: id });
        let step = &mut self.steps[id.index()];
        step.note = Some(format!("asked again, as {what}"));
        match phase {
            Some(Phase::Acceptance) => self.accept(id),
            // Somebody has touched up what it made, and running it again would undo that.
            Some(Phase::Post) if is_only_products => {
                step.checks.retain(|check| check.phase != Phase::Post);
                step.cache_stamp = None;
                let (supplier, outputs) = (step.course.supplier, to_object(&step.outputs));
                self.verify(id, supplier, outputs);
            }
            _ => {
                (step.began_at, step.skip_began_at, step.cache_stamp) = (None, None, None);
                step.course = Course::default();
                step.checks.clear();
                self.enqueue(id);
            }
        }
    }

    fn replied(&mut self, id: StepId, question: &Question, reply: Reply) {
        let result = match reply {
            Reply::Answer { signature, values } => {
                self.record(Record::Answered { step: id, signature });
                Ok(values)
            }
            Reply::Silence | Reply::Stale => {
                let timeout = self.planned(id).task.error_handling.timeout.unwrap_or_default();
                Err(Failure::transient(format!("nobody answered within {timeout:?}")))
            }
        };
        match (question.phase, result) {
            (Some(phase), Ok(values)) => {
                let reason = values[COMMENT].as_str().map(String::from);
                let judgement = |index| Judgement {
                    holds: Some(values[check_name(index)] == Value::Bool(true)),
                    reason: reason.clone(),
                };
                self.decide(
                    id,
                    phase,
                    Judge::Person,
                    (0..question.criteria.len()).map(judgement).collect(),
                );
                self.refer(id, phase);
            }
            (_, result) => {
                let cost_usd = (!self.planned(id).spends_unseen()).then_some(0.0);
                self.produced(id, Outcome { result, cost_usd });
            }
        }
    }
}
