//! The steps inside steps. They outlast a sitting by their ids, as each sitting numbers them anew.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use aios_spec::StepId;
use serde_json::Value;

use super::{Report, StepReport};
use crate::naming;
use crate::record::{Contains, StepInfo, Wire};
use crate::values::pick;

/// A report's steps, as a tree.
pub struct Outline<'r> {
    report: &'r Report,
    by_id: HashMap<&'r str, &'r StepReport>,
    inside: HashMap<&'r str, Vec<&'r StepReport>>,
}

impl Report {
    /// The workflow's own steps.
    pub fn own(&self) -> &[StepReport] {
        &self.steps[..self.own_steps]
    }

    pub fn nested(&self) -> &[StepReport] {
        &self.steps[self.own_steps..]
    }

    pub fn outline(&self) -> Outline<'_> {
        let mut inside = HashMap::<_, Vec<_>>::new();
        self.nested().iter().for_each(|step| {
            inside.entry(step.parent.as_deref().unwrap_or_default()).or_default().push(step)
        });
        let containers = self
            .steps
            .iter()
            .filter(|_| !inside.is_empty())
            .filter(|step| step.info.contains.is_some());
        Outline {
            report: self,
            by_id: containers.map(|step| (step.info.id.as_str(), step)).collect(),
            inside,
        }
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

impl<'r> Outline<'r> {
    pub fn inside(&self, step: &StepReport) -> &[&'r StepReport] {
        self.inside.get(step.info.id.as_str()).map_or(&[], Vec::as_slice)
    }

    /// The step and all inside it, each container before what it holds.
    pub fn walk(&self, step: &'r StepReport) -> impl Iterator<Item = &'r StepReport> {
        let mut ahead = vec![step];
        std::iter::from_fn(move || {
            ahead.pop().inspect(|step| ahead.extend(self.inside(step).iter().rev()))
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &'r StepReport> {
        self.report.own().iter().flat_map(|step| self.walk(step))
    }

    /// Its own, and that of all inside it.
    pub fn cost(&self, step: &'r StepReport) -> crate::Cost {
        let mut sum = crate::Cost::default();
        self.walk(step).for_each(|it| sum += it.cost);
        sum
    }

    /// Inputs are not stored, so each is traced to its source. `None` if that has no value, or keeps none.
    pub fn inputs(&self, step: &'r StepReport) -> Vec<(&'r str, Option<Arc<Value>>)> {
        step.info.wires.iter().map(|(name, _)| (name.as_str(), self.input(step, name))).collect()
    }

    fn input(&self, step: &StepReport, name: &str) -> Option<Arc<Value>> {
        let parent = step.parent.as_deref().and_then(|id| self.by_id.get(id));
        let sibling = |id: &String| match parent {
            Some(parent) => self.inside(parent).iter().copied().find(|it| it.info.id == *id),
            None => self.report.own().iter().find(|it| it.info.id == *id),
        };
        let (whole, value) = match &step.info.wires.iter().find(|(own, _)| own == name)?.1 {
            Wire::Output(from, output) => (output, sibling(from)?.output(output)?),
            Wire::Input(from, input) => (input, self.input(sibling(from)?, input)?),
            Wire::State => return None,
            Wire::Given => {
                return parent.map_or(self.report.opening.inputs.get(name).cloned(), |parent| {
                    self.handed_in(parent, step, name)
                });
            }
        };
        pick(
            &value,
            &name
                .strip_prefix(whole)
                .unwrap_or_default()
                .split('.')
                .skip(1)
                .map(String::from)
                .collect::<Vec<_>>(),
        )
    }

    fn handed_in(
        &self,
        container: &StepReport,
        step: &StepReport,
        name: &str,
    ) -> Option<Arc<Value>> {
        let number = step.info.id[container.info.id.len()..]
            .trim_matches(['[', ']', '@'])
            .parse::<usize>()
            .unwrap_or(1);
        let round_before = || {
            self.inside(container)
                .get(number.checked_sub(2)?)
                .filter(|it| it.outputs.iter().any(|it| it.name == name))
        };
        match &container.info.contains {
            Some(Contains::Items(input)) if input == name => {
                Some(Arc::new(self.input(container, name)?.get(number - 1)?.clone()))
            }
            Some(Contains::Rounds) if let Some(round) = round_before() => round.output(name),
            _ => self.input(container, name),
        }
    }
}
