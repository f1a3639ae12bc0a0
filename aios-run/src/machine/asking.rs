//! Waiting for a person. It is a state and no job, so it costs nothing and outlasts the process.

use aios_plugin_api::{Failure, Outcome};
use aios_spec::StepId;
use aios_spec::model::Phase;
use serde_json::Value;

use super::progress::State;
use super::{Job, Machine, Verdict};
use crate::people::{self, Question, Reply};
use crate::record::{Judge, Record, Supplier};

impl Machine<'_> {
    /// With no `phase`, it asks for the step's outputs.
    pub(super) fn ask_person(&mut self, id: StepId, phase: Option<Phase>, note: Option<String>) {
        let undecided = phase.iter().flat_map(|phase| self.undecided(id, *phase, Judge::Person));
        let criteria = undecided.map(|(_, gate)| gate.criterion()).collect();
        self.take_seat(id, None);
        let step = &self.steps[id.index()];
        let question = Question {
            phase,
            criteria,
            note: note.or(step.course.error.clone().filter(|_| phase.is_none())),
            checks: step.checks.clone(),
            course: step.course.clone(),
            outputs: if phase.is_some_and(|it| it != Phase::Pre) {
                step.outputs.clone()
            } else {
                Default::default()
            },
            ..Question::default()
        };
        self.perform(id, Job::Frame(Box::new(question)));
    }

    /// Finds out whether the question of an earlier sitting, if there is one, still stands.
    pub(super) fn reopen_question(&mut self, id: StepId) -> bool {
        let step = &mut self.steps[id.index()];
        let is_replayed = self.settings.recorded.contains_key(&id);
        step.question.take_if(|_| is_replayed);
        let Some(question) = step.question.clone() else { return false };
        if step.state == State::Pending {
            step.state = State::Working;
            self.bind_inputs(id);
        }
        self.perform(id, Job::Frame(question));
        true
    }

    pub(super) fn framed(&mut self, id: StepId, question: Box<Question>, reply: Option<Reply>) {
        let step = &mut self.steps[id.index()];
        match step.question.take() {
            None => {
                step.question = Some(question.clone());
                self.waiting.insert(id);
                self.record(Record::Asked { step: id, question });
            }
            // An answer is tied to the content that it was given for.
            Some(earlier) if earlier.content != question.content => match earlier.phase {
                Some(Phase::Acceptance) => self.accept(id),
                _ => self.enqueue(id),
            },
            Some(earlier) => self.take_up(id, earlier, reply),
        }
    }

    fn take_up(&mut self, id: StepId, question: Box<Question>, reply: Option<Reply>) {
        let step = &mut self.steps[id.index()];
        step.began_at.get_or_insert(self.now);
        (step.checks, step.course) = (question.checks.clone(), question.course.clone());
        step.outputs = question.outputs.clone();
        if step.course.supplier == Supplier::FallbackAfterSkip {
            step.skip_began_at.get_or_insert(id);
        }
        match (reply, question.phase) {
            (Some(reply), _) => self.replied(id, &question, reply),
            (None, Some(phase)) if self.settings.allow_unchecked => self.refer(id, phase, None),
            (None, _) => {
                step.question = Some(question);
                self.waiting.insert(id);
                self.record(Record::StillWaiting { step: id });
            }
        }
    }

    /// A reply to any other question changes nothing. After a halt, it keeps until the next sitting.
    pub(super) fn receive_reply(&mut self, id: StepId, question_id: &str, reply: Reply) {
        let is_awaited = self.halt.is_none() && self.waiting.contains(&id);
        let Some(step) = self.steps.get_mut(id.index()).filter(|_| is_awaited) else { return };
        if let Some(question) = step.question.take_if(|open| open.id == question_id) {
            self.waiting.remove(&id);
            self.replied(id, &question, reply);
        }
    }

    fn replied(&mut self, id: StepId, question: &Question, reply: Reply) {
        let result = match reply {
            Reply::Silence => {
                let timeout = self.plan[id].task.error_handling.timeout.unwrap_or_default();
                Err(Failure::transient(format!("nobody answered within {timeout:?}")))
            }
            Reply::Answer { signature, values } => {
                self.record(Record::Answered { step: id, signature });
                Ok(values)
            }
        };
        match (question.phase, result) {
            (Some(phase), Ok(values)) => {
                let reason = values[people::COMMENT].as_str().map(String::from);
                let verdict = |index| Verdict {
                    holds: Some(values[people::check_name(index)] == Value::Bool(true)),
                    reason: reason.clone(),
                };
                self.decide(
                    id,
                    phase,
                    Judge::Person,
                    (0..question.criteria.len()).map(verdict).collect(),
                );
                self.refer(id, phase, None);
            }
            (_, result) => {
                let cost_usd = (!self.plan[id].spends_unseen()).then_some(0.0);
                self.produced(id, Outcome { result, cost_usd });
            }
        }
    }
}
