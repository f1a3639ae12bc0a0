//! `for_each`, `repeat_until` and `workflow`: a step that contains other steps.
//!
//! A step with several of them is one layer for each, in that order from the outside.

use super::{Destination, ErrorHandling, Origin, Performance, Phase, Strategy, Task, Text};
use crate::source::Spanned;
use crate::types::Type;

#[derive(Clone, Debug, Default)]
pub struct Nesting {
    /// The input that is fed an array.
    pub for_each: Option<Text>,
    pub concurrency: Option<usize>,
    /// The condition, and the most rounds.
    pub repeat: Option<(Text, u32)>,
    pub workflow: Option<Text>,
}

impl Task {
    /// Leaves this task as its outermost layer, and gives what that layer repeats.
    pub(crate) fn peel(&mut self) -> Option<Task> {
        let nesting = self
            .nesting
            .as_deref()
            .filter(|it| it.for_each.is_some() || it.repeat.is_some())?
            .clone();
        let mut inner = self.clone();
        inner.detach();
        self.hollow_out();
        let own = match nesting.for_each.clone() {
            Some(name) => {
                self.wrap_items(&name, &mut inner);
                inner.nesting = Some(Box::new(Nesting { for_each: None, ..nesting.clone() }));
                Nesting { repeat: None, workflow: None, ..nesting }
            }
            None => {
                self.wrap_rounds(&mut inner);
                inner.nesting = Some(Box::new(Nesting { repeat: None, ..nesting.clone() }));
                Nesting { workflow: None, ..nesting }
            }
        };
        self.nesting = Some(Box::new(own));
        Some(inner)
    }

    /// Its values come from, and go to, only the layer around it.
    fn detach(&mut self) {
        for input in &mut self.inputs {
            input.origin = Some(Spanned { value: Origin::UserInput, span: input.name.span });
        }
        for output in &mut self.outputs {
            (output.destinations, output.persisted) = (Vec::new(), false);
        }
        self.metadata.dependencies.clear();
        self.performance.parallel_with.clear();
    }

    fn hollow_out(&mut self) {
        self.inputs.iter_mut().for_each(|input| input.validation = None);
        self.outputs
            .iter_mut()
            .for_each(|output| (output.validation, output.cache_key) = (None, None));
        (self.logic, self.plugin, self.text, self.clone, self.contract) = Default::default();
        (self.templates, self.scripts, self.checklist, self.tools) = Default::default();
        let Performance { duration_expected, parallel_with, .. } =
            std::mem::take(&mut self.performance);
        self.performance =
            Performance { duration_expected, parallel_with, ..Performance::default() };
        let ErrorHandling { lets_others_continue, notification, .. } =
            std::mem::take(&mut self.error_handling);
        self.error_handling =
            ErrorHandling { lets_others_continue, notification, ..ErrorHandling::default() };
    }

    fn wrap_items(&mut self, name: &Text, item: &mut Task) {
        for (all, one) in self.outputs.iter().zip(&mut item.outputs) {
            one.destinations.extend(
                all.destinations.iter().filter(|it| matches!(***it, Destination::File(_))).cloned(),
            );
        }
        let handling = &item.error_handling;
        let may_be_skipped =
            !item.performance.skippable_when.is_empty() || handling.strategy == Strategy::Skip;
        for Spanned { value: ty, .. } in self.outputs.iter_mut().map(|output| &mut output.ty) {
            let lacks_null = may_be_skipped
                && handling.fallback.is_none()
                && !ty.members().contains(&Type::Null);
            *ty = Type::Array(Box::new(Type::union(
                [ty.clone()].into_iter().chain(lacks_null.then_some(Type::Null)),
            )));
        }
        for (all, one) in
            self.inputs.iter_mut().zip(&mut item.inputs).filter(|(it, _)| *it.name == **name)
        {
            all.ty.value = Type::Array(Box::new(one.ty.value.clone()));
            (one.default, one.required) = (None, true);
        }
    }

    /// Skipping, falling back and acceptance concern the loop as a whole.
    fn wrap_rounds(&mut self, round: &mut Task) {
        self.performance.skippable_when = std::mem::take(&mut round.performance.skippable_when);
        self.error_handling.fallback = round.error_handling.fallback.take();
        let strategy = &mut round.error_handling.strategy;
        if *strategy == Strategy::Skip
            || (*strategy == Strategy::Fallback && self.error_handling.fallback.is_some())
        {
            self.error_handling.strategy = std::mem::take(strategy);
        }
        self.checklist =
            round.checklist.extract_if(.., |check| check.phase == Phase::Acceptance).collect();
        self.tools.clone_from(&round.tools);
    }
}
