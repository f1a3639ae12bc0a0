//! The steps inside steps. They outlast a sitting by their ids, as each sitting numbers them anew.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use aios_spec::StepId;

use super::{Report, StepReport};
use crate::naming;
use crate::record::StepInfo;

impl Report {
    /// The workflow's own steps.
    pub fn own(&self) -> &[StepReport] {
        &self.steps[..self.own_steps]
    }

    pub fn nested(&self) -> &[StepReport] {
        &self.steps[self.own_steps..]
    }

    /// Of the steps that this sitting has come to.
    pub(crate) fn ids(&self) -> impl Iterator<Item = StepId> + use<> {
        (0..(self.own_steps + self.positions.len()) as u32).map(StepId)
    }

    pub(super) fn position(&self, id: StepId) -> Option<usize> {
        id.index()
            .checked_sub(self.own_steps)
            .map_or(Some(id.index()), |nested| self.positions.get(nested).copied())
    }

    pub(super) fn enter(&mut self, container: StepId, given: &str, infos: &[StepInfo]) {
        let Some(container) = self.position(container).and_then(|at| self.steps.get(at)) else {
            return;
        };
        let (parent, generation) =
            (Some(Arc::from(container.info.id.as_str())), container.generation);
        for info in infos {
            let at = self.dormant.remove(&info.id).unwrap_or(self.steps.len());
            match self.steps.get_mut(at) {
                None => self.steps.push(StepReport::new(info.clone())),
                Some(known) if known.given != given => known.discard(),
                Some(_) => {}
            }
            let step = &mut self.steps[at];
            (step.info, step.parent, step.given) = (info.clone(), parent.clone(), given.into());
            (step.generation, step.entered_in) = (generation, self.sittings);
            self.positions.push(at);
        }
    }

    pub(super) fn discard_nested(&mut self, id: &str) {
        if let Some(step) = self.dormant.get(id).and_then(|at| self.steps.get_mut(*at)) {
            step.times_redone += u32::from(step.status.is_finished());
            step.discard();
            step.is_asked_for_anew = true;
        }
    }

    pub(super) fn discard_inside(&mut self, container: StepId) {
        let Some(container) =
            self.own().get(container.index()).filter(|it| it.info.contains.is_some())
        else {
            return;
        };
        let container = container.info.id.clone();
        let inside = self.steps[self.own_steps..]
            .iter_mut()
            .filter(|it| naming::is_within(&it.info.id, &container));
        for step in inside {
            step.discard();
            step.given.clear();
        }
    }

    /// Drops those that a container has finished without, as when it had fewer items than before.
    pub(super) fn prune(&mut self) {
        let (mut finished_in, mut gone) = (HashMap::new(), HashSet::new());
        let (own_steps, mut at) = (self.own_steps, 0);
        self.steps.retain(|step| {
            at += 1;
            let parent = step.parent.as_deref().filter(|_| at > own_steps);
            let stays = parent.is_none_or(|it| {
                !gone.contains(it)
                    && finished_in.get(it).is_some_and(|sitting| step.entered_in >= *sitting)
            });
            if !stays {
                self.former_cost += step.cost;
                gone.insert(step.info.id.clone());
            } else if step.info.contains.is_some() {
                finished_in.insert(
                    step.info.id.clone(),
                    if step.status.is_finished() { step.settled_in } else { 0 },
                );
            }
            stays
        });
        self.positions.clear();
    }
}
