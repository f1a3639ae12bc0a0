//! Completes a question: what it is about, what it wants, and by when.

use aios_plugin_api::Values;
use aios_spec::StepId;
use aios_spec::types::Field;
use jiff::Timestamp;

use super::Jobs;
use crate::machine::{Answer, Standing};
use crate::people::{Blank, Question, Reply, fields};
use crate::stamp::{Change, Stamp, hash_value};

impl Jobs<'_> {
    pub(super) async fn frame(&self, id: StepId, inputs: &Values, draft: Question) -> Answer {
        let asked_at = Timestamp::now();
        // On any other step, the timeout is for its script or its model.
        let timeout = self.plan[id].task.error_handling.timeout.filter(|_| draft.phase.is_none());
        let blank =
            |Field { name, ty, optional }| Blank { name, ty: ty.to_string(), required: !optional };
        Answer::Framed(Box::new(Question {
            id: format!("{:08x}", fastrand::u32(..)),
            blanks: fields(self.plan, id, &draft).into_iter().map(blank).collect(),
            asked_at,
            deadline: timeout.and_then(|timeout| asked_at.checked_add(timeout).ok()),
            content: self.content(id, inputs, &draft.outputs).await,
            inputs: inputs.clone(),
            ..draft
        }))
    }

    /// Whether a question that was framed before is still about what is there now.
    pub(super) async fn review(
        &self,
        id: StepId,
        inputs: &Values,
        question: &Question,
    ) -> Standing {
        let folder = &self.around.folder;
        // One that cannot be read is reported when the inbox comes to it.
        let reply = match question.is_overdue() {
            true => folder.reply_first(&question.id, &Reply::Silence).ok(),
            false => folder.reply(&question.id).ok().flatten(),
        };
        let content = self.content(id, inputs, &question.outputs).await;
        let changes = content.changes(&question.content);
        let products = Stamp::default()
            .with_files(&self.output_paths(id, &question.outputs), &self.around.contents);
        match changes.as_slice() {
            [] if reply != Some(Reply::Stale) => Standing::Unchanged(reply),
            [] => Standing::Changed { what: "its files changed".into(), is_only_products: true },
            _ => Standing::Changed {
                what: Change::list(&changes),
                is_only_products: changes
                    .iter()
                    .all(|it| it.file().is_some_and(|it| products.has_file(it))),
            },
        }
    }

    async fn content(&self, id: StepId, inputs: &Values, outputs: &Values) -> Stamp {
        let mut stamp = self.stamp(&self.plan[id]);
        inputs.iter().for_each(|(name, value)| stamp.add_input(name, hash_value(value)));
        outputs.iter().for_each(|(name, value)| {
            stamp.add_input(&format!("outputs.{name}"), hash_value(value))
        });
        self.with_files(
            stamp,
            [self.input_paths(id, inputs), self.output_paths(id, outputs)].concat(),
        )
        .await
    }
}
