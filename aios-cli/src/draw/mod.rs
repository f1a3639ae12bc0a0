//! A plan as a picture, in each of the formats of `aios graph`.

mod markup;
mod svg;
mod text;

use aios_spec::plan::{Nest, Repetition};
use aios_spec::{Plan, StepId};
use serde::Serialize;

use crate::words;

const CRITICAL_COLOUR: &str = "#d9480f";

pub struct Drawing<'p> {
    plan: &'p Plan,
    critical_path: Vec<StepId>,
    /// For each step, its place on the critical path.
    places: Vec<Option<usize>>,
}

#[derive(Serialize)]
struct GraphJson<'p> {
    steps: Vec<StepJson<'p>>,
    edges: Vec<EdgeJson<'p>>,
    critical_path: Vec<&'p str>,
    estimate: aios_spec::plan::Estimate,
}

#[derive(Serialize)]
struct StepJson<'p> {
    id: &'p str,
    task: &'p str,
    executor: aios_spec::model::ExecutorKind,
    expected_ms: Option<u64>,
    estimated_cost_usd: Option<f64>,
    critical: bool,
}

#[derive(Serialize)]
struct EdgeJson<'p> {
    from: &'p str,
    to: &'p str,
    critical: bool,
}

impl<'p> Drawing<'p> {
    pub fn of(plan: &'p Plan) -> Drawing<'p> {
        let critical_path = plan.critical_path();
        let mut places = vec![None; plan.steps.len()];
        critical_path.iter().enumerate().for_each(|(place, id)| places[id.index()] = Some(place));
        Drawing { plan, critical_path, places }
    }

    fn is_critical(&self, id: StepId) -> bool {
        self.places[id.index()].is_some()
    }

    /// Each edge, and whether it is on the critical path.
    fn edges(&self) -> impl Iterator<Item = (StepId, StepId, bool)> {
        self.plan.ids().flat_map(move |from| {
            let next =
                self.places[from.index()].and_then(|place| self.critical_path.get(place + 1));
            self.plan[from].dependents.iter().map(move |to| (from, *to, next == Some(to)))
        })
    }

    fn id(&self, id: StepId) -> &'p str {
        &self.plan[id].task.id
    }

    fn name(&self, id: StepId) -> String {
        words::step(self.id(id), &self.plan[id].task.name)
    }

    /// The executor, the expected time and the estimated cost; the last two may be empty.
    fn facts(&self, id: StepId) -> [String; 3] {
        let step = &self.plan[id];
        let cost = step.task.performance.cost_estimated.filter(|usd| *usd > 0.0);
        let time = step.expected_ms().map(words::duration);
        [
            step.nest.as_deref().map_or_else(|| step.executor().to_string(), nesting),
            time.unwrap_or_default(),
            cost.map(|usd| words::cost(Some(usd))).unwrap_or_default(),
        ]
    }

    fn details(&self, id: StepId) -> String {
        self.facts(id).into_iter().filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(" · ")
    }

    fn caption(&self) -> String {
        format!(
            "{}, {}",
            words::count(self.plan.steps.len(), "step"),
            words::estimate(&self.plan.estimate())
        )
    }

    pub fn json(&self) -> impl Serialize {
        let step = |id| StepJson {
            id: self.id(id),
            task: &self.plan[id].task.name,
            executor: self.plan[id].declared_executor(),
            expected_ms: self.plan[id].expected_ms(),
            estimated_cost_usd: self.plan[id].task.performance.cost_estimated,
            critical: self.is_critical(id),
        };
        GraphJson {
            steps: self.plan.ids().map(step).collect(),
            edges: self
                .edges()
                .map(|(from, to, critical)| EdgeJson {
                    from: self.id(from),
                    to: self.id(to),
                    critical,
                })
                .collect(),
            critical_path: self.critical_path.iter().map(|id| self.id(*id)).collect(),
            estimate: self.plan.estimate(),
        }
    }
}

fn nesting(nest: &Nest) -> String {
    let inner = || {
        let step = &nest.body[StepId(0)];
        step.nest.as_deref().map_or_else(|| step.executor().to_string(), nesting)
    };
    match &nest.repetition {
        Repetition::Once => words::count(nest.body.steps.len(), "step"),
        Repetition::ForEach { input, .. } => format!("{}, for each {input}", inner()),
        Repetition::Until { max_rounds, .. } => format!("{}, up to {max_rounds} times", inner()),
    }
}
