//! A report's steps, as a tree.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::{Report, StepReport};
use crate::cost::Cost;
use crate::record::{Contains, Wire};
use crate::values::pick;

pub struct Outline<'r> {
    report: &'r Report,
    by_id: HashMap<&'r str, &'r StepReport>,
    inside: HashMap<&'r str, Vec<&'r StepReport>>,
}

/// Why an input has no value to show.
#[derive(Clone, Copy, PartialEq)]
pub enum Lack {
    NotGiven,
    NotKept,
}

impl Report {
    pub fn outline(&self) -> Outline<'_> {
        let mut inside = HashMap::<_, Vec<_>>::new();
        for step in self.nested() {
            inside.entry(step.parent.as_deref().unwrap_or_default()).or_default().push(step);
        }
        let by_id = self.steps.iter().map(|step| (step.info.id.as_str(), step)).collect();
        Outline { report: self, by_id, inside }
    }
}

impl<'r> Outline<'r> {
    pub fn step(&self, id: &str) -> Option<&'r StepReport> {
        self.by_id.get(id).copied()
    }

    pub fn container(&self, step: &StepReport) -> Option<&'r StepReport> {
        self.step(step.parent.as_deref()?)
    }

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
    pub fn cost(&self, step: &'r StepReport) -> Cost {
        let mut sum = Cost::default();
        self.walk(step).for_each(|it| sum += it.cost);
        sum
    }

    /// Inputs are not stored, so each is traced to its source.
    pub fn input(&self, step: &StepReport, name: &str) -> Result<Arc<Value>, Lack> {
        let wire = step.info.wires.iter().find(|(own, _)| own == name).ok_or(Lack::NotGiven)?;
        let (whole, value) = match (&wire.1, self.container(step)) {
            (Wire::Output(from, output), _) => {
                (output, self.step(from).and_then(|it| it.output(output)).ok_or(Lack::NotKept)?)
            }
            (Wire::Input(from, input), _) => {
                (input, self.input(self.step(from).ok_or(Lack::NotKept)?, input)?)
            }
            (Wire::State, _) => return Err(Lack::NotKept),
            (Wire::Given, Some(container)) => return self.handed_in(container, step, name),
            (Wire::Given, None) => {
                return self.report.opening.inputs.get(name).cloned().ok_or(Lack::NotGiven);
            }
        };
        let path = name.strip_prefix(whole).unwrap_or_default().split('.').skip(1);
        pick(&value, &path.map(String::from).collect::<Vec<_>>()).ok_or(Lack::NotGiven)
    }

    fn handed_in(
        &self,
        container: &StepReport,
        step: &StepReport,
        name: &str,
    ) -> Result<Arc<Value>, Lack> {
        let own_part = step.info.id.strip_prefix(&container.info.id).unwrap_or_default();
        let number = own_part.trim_matches(['[', ']', '@']).parse::<usize>().unwrap_or(1);
        let round_before = || {
            let round = self.inside(container).get(number.checked_sub(2)?);
            round.filter(|it| it.outputs.iter().any(|it| it.name == name))
        };
        match &container.info.contains {
            Some(Contains::Items(input)) if input == name => {
                let items = self.input(container, name)?;
                items.get(number.wrapping_sub(1)).cloned().map(Arc::new).ok_or(Lack::NotKept)
            }
            Some(Contains::Rounds) if let Some(round) = round_before() => {
                round.output(name).ok_or(Lack::NotKept)
            }
            _ => self.input(container, name),
        }
    }
}
