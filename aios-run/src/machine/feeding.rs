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
        let planned = self.planned(id);
        let mut inputs = Values::with_capacity(planned.feeds.len());
        let mut starved = None;
        for (input, feed) in planned.task.inputs.iter().zip(&planned.feeds) {
            let whole = self.whole_value(id, input, feed);
            let part = whole.as_ref().and_then(|whole| pick(whole, &feed.path));
            if let Some(value) = or_default(part, input, feed, &self.frame(id).plan.schemas) {
                inputs.insert(input.name.value.clone(), value);
            } else if let Source::Output(from, _) | Source::Input(from, _) = feed.source
                && input.required
                && whole.is_none_or(|whole| whole.is_null())
                && let Some(cause) = self.steps[self.beside(id, from).index()].skip_began_at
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

    fn whole_value(&self, id: StepId, input: &Input, feed: &Feed) -> Option<Arc<Value>> {
        let plan = self.frame(id).plan;
        let progress = |other: StepId| &self.steps[self.beside(id, other).index()];
        match &feed.source {
            Source::Run => self.frame(id).scene.inputs.get(&*input.name).cloned(),
            Source::Output(from, at) => {
                let name = &plan[*from].task.outputs[*at].name.value;
                // In the state, a value stands until a step that was not skipped replaces it.
                let reads_state = matches!(input.origin.as_deref(), Some(Origin::State(_)));
                let before = |writer: &StepId| {
                    plan[*writer].replaces.get(name).copied().filter(|_| reads_state)
                };
                std::iter::successors(Some(*from), before)
                    .find_map(|writer| progress(writer).outputs.get(name))
                    .cloned()
            }
            Source::Input(from, at) => {
                progress(*from).inputs.get(&*plan[*from].task.inputs[*at].name).cloned()
            }
            Source::WholeState(writers) => {
                let written = writers.iter().flat_map(|writer| {
                    let in_state =
                        plan[*writer].task.outputs.iter().filter(|output| output.is_in_state());
                    in_state
                        .filter_map(|output| progress(*writer).outputs.get_key_value(&*output.name))
                });
                Some(Arc::new(to_object(written)))
            }
            Source::Unresolved => None,
        }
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
