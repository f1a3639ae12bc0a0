//! Completes a question for a person: what it is about, what it wants, and by when.

use aios_plugin_api::Values;
use aios_spec::StepId;
use aios_spec::types::Field;
use jiff::Timestamp;

use super::Jobs;
use crate::machine::Answer;
use crate::people::{Blank, Question, fields};
use crate::stamp::hash_value;

impl Jobs<'_> {
    /// A draft that has an id is from an earlier sitting, and may have its reply.
    pub(super) async fn frame(&self, id: StepId, inputs: &Values, draft: Question) -> Answer {
        let mut stamp = self.stamps.get(&id).cloned().unwrap_or_default();
        for (name, value) in inputs {
            stamp.add_input(name, hash_value(value));
        }
        for (name, value) in &draft.outputs {
            stamp.add_input(&format!("output {name}"), hash_value(value));
        }
        let stamp = self.with_files(stamp, self.value_files(id, inputs, &draft.outputs)).await;

        let asked_at = Timestamp::now();
        // On any other step, the timeout is for its script or its model.
        let timeout = self.plan[id].task.error_handling.timeout.filter(|_| draft.phase.is_none());
        let blank =
            |Field { name, ty, optional }| Blank { name, ty: ty.to_string(), required: !optional };
        // One that cannot be read is reported when the inbox comes to it.
        let reply = Some(&draft.id)
            .filter(|it| !it.is_empty())
            .and_then(|it| self.around.folder.reply(it).ok()?);
        let question = Question {
            id: format!("{:016x}", fastrand::u64(..)),
            blanks: fields(self.plan, id, &draft).into_iter().map(blank).collect(),
            asked_at,
            deadline: timeout.and_then(|timeout| asked_at.checked_add(timeout).ok()),
            content: blake3::Hash::from(stamp.key()).to_string(),
            inputs: inputs.clone(),
            ..draft
        };
        Answer::Framed { question: Box::new(question), reply }
    }
}
