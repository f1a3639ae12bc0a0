//! Gives a step its inputs.

use std::sync::Arc;

use aios_plugin_api::Values;
use aios_spec::StepId;
use aios_spec::model::{Input, Origin};
use aios_spec::plan::{Feed, Source};
use aios_spec::types::Schemas;
use serde_json::Value;

use super::Machine;
use crate::values::{pick, to_object};

impl Machine<'_> {
    /// Gives the first required input that a skip has left without a value, if there is one.
    pub(super) fn bind_inputs(&mut self, id: StepId) -> Option<&str> {
        let planned = &self.plan[id];
        let mut inputs = Values::with_capacity(planned.feeds.len());
        let mut starved = None;
        for (input, feed) in planned.task.inputs.iter().zip(&planned.feeds) {
            let whole = self.whole_value(input, feed);
            let part = whole.as_ref().and_then(|whole| pick(whole, &feed.path));
            if let Some(value) = or_default(part, input, feed, &self.plan.schemas) {
                inputs.insert(input.name.value.clone(), value);
            } else if let Source::Output(from, _) | Source::Input(from, _) = feed.source
                && input.required
                && whole.is_none_or(|whole| whole.is_null())
                && let Some(cause) = self.steps[from.index()].skip_began_at
            {
                starved.get_or_insert((input.name.as_str(), cause));
            }
        }
        let step = &mut self.steps[id.index()];
        step.inputs = Arc::new(inputs);
        let (name, cause) = starved?;
        step.skip_began_at = Some(cause);
        Some(name)
    }

    fn whole_value(&self, input: &Input, feed: &Feed) -> Option<Arc<Value>> {
        match &feed.source {
            Source::Run => self.run_inputs.get(&*input.name).cloned(),
            Source::Output(from, at) => {
                let name = &self.plan[*from].task.outputs[*at].name.value;
                // In the state, a value stands until a step that was not skipped replaces it.
                let reads_state = matches!(input.origin.as_deref(), Some(Origin::State(_)));
                let before = |writer: &StepId| {
                    self.plan[*writer].replaces.get(name).copied().filter(|_| reads_state)
                };
                let mut writers = std::iter::successors(Some(*from), before);
                writers.find_map(|writer| self.steps[writer.index()].outputs.get(name)).cloned()
            }
            Source::Input(from, at) => self.steps[from.index()]
                .inputs
                .get(&*self.plan[*from].task.inputs[*at].name)
                .cloned(),
            Source::WholeState(writers) => Some(Arc::new(self.state_of(writers))),
            Source::Unresolved => None,
        }
    }

    fn state_of(&self, writers: &[StepId]) -> Value {
        let written = writers.iter().flat_map(|writer| {
            let in_state =
                self.plan[*writer].task.outputs.iter().filter(|output| output.is_in_state());
            in_state.filter_map(|output| {
                self.steps[writer.index()].outputs.get_key_value(&*output.name)
            })
        });
        to_object(written)
    }
}

/// An input that can do without a value, and whose type has no null, takes null for none.
pub(crate) fn or_default(
    value: Option<Arc<Value>>,
    input: &Input,
    feed: &Feed,
    schemas: &Schemas,
) -> Option<Arc<Value>> {
    let can_do_without = !input.required || feed.default.is_some();
    let stands_for_none = |value: &Arc<Value>| match feed.source {
        // A whole state that is not what the input wants means that nothing wrote its name.
        Source::WholeState(_) => input.ty.check(value, schemas, &mut |_, _| true).is_err(),
        _ => value.is_null() && !input.ty.accepts_null(schemas),
    };
    value
        .filter(|value| !(can_do_without && stands_for_none(value)))
        .or_else(|| feed.default.clone())
}
