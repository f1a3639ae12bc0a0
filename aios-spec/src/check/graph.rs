//! The graph of steps: its order, its cycles and its longest paths.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet, VecDeque};
use std::time::Duration;

use crate::diagnostic::{Code, Diagnostic};
use crate::plan::{Plan, StepId};
use crate::source::Span;

/// Small enough never to outweigh an estimate, so that the number of steps only breaks ties.
const UNESTIMATED: Duration = Duration::from_nanos(1);

const PLACES_SHOWN: usize = 8;

pub struct Graph {
    /// For each step, those that wait for it, and the place that says so.
    edges: Vec<Vec<(StepId, Span)>>,
    /// The longest way to each step. It grows along every edge, which cuts searches short.
    depths: Vec<u32>,
}

impl Graph {
    pub fn new(steps: usize) -> Graph {
        Graph { edges: vec![Vec::new(); steps], depths: vec![0; steps] }
    }

    /// Does nothing unless both ends were found.
    pub fn connect(&mut self, from: Option<StepId>, to: Option<StepId>, span: Span) {
        if let (Some(from), Some(to)) = (from, to) {
            self.edges[from.index()].push((to, span));
        }
    }

    fn after(&self, step: StepId) -> impl Iterator<Item = StepId> {
        self.edges[step.index()].iter().map(|(to, _)| *to)
    }

    /// The steps in an order that respects the edges and otherwise the file. Cycles are left out.
    pub fn sort(&mut self) -> Vec<StepId> {
        let mut waiting = vec![0_u32; self.edges.len()];
        for edges in &mut self.edges {
            edges.sort_by_key(|(to, _)| *to);
            edges.dedup_by_key(|(to, _)| *to);
            edges.iter().for_each(|(to, _)| waiting[to.index()] += 1);
        }
        let all = (0..self.edges.len() as u32).map(StepId);
        let mut ready: BinaryHeap<_> =
            all.filter(|id| waiting[id.index()] == 0).map(Reverse).collect();
        let mut depths = vec![0; self.edges.len()];
        let mut order = Vec::with_capacity(self.edges.len());
        while let Some(Reverse(step)) = ready.pop() {
            order.push(step);
            for next in self.after(step) {
                depths[next.index()] = depths[next.index()].max(depths[step.index()] + 1);
                waiting[next.index()] -= 1;
                if waiting[next.index()] == 0 {
                    ready.push(Reverse(next));
                }
            }
        }
        self.depths = depths;
        order
    }

    /// As of the last [`Graph::sort`].
    pub fn depth(&self, step: StepId) -> u32 {
        self.depths[step.index()]
    }

    /// The shortest chain from one step to a later one, as of the last [`Graph::sort`].
    pub fn chain(&self, from: StepId, to: StepId) -> Option<Vec<StepId>> {
        (self.depth(from) < self.depth(to))
            .then(|| self.search(from, to, |step| self.depth(step) < self.depth(to)))?
    }

    pub fn descendants(&self, step: StepId) -> HashSet<StepId> {
        let mut found = HashSet::new();
        let mut stack = vec![step];
        while let Some(step) = stack.pop() {
            stack.extend(self.after(step).filter(|next| found.insert(*next)));
        }
        found
    }

    fn search(
        &self,
        from: StepId,
        to: StepId,
        may_pass: impl Fn(StepId) -> bool,
    ) -> Option<Vec<StepId>> {
        let mut came_from = HashMap::new();
        let mut queue = VecDeque::from([from]);
        while let Some(step) = queue.pop_front() {
            for next in self.after(step) {
                if next == to {
                    let back =
                        std::iter::successors(Some(step), |step| came_from.get(step).copied());
                    let mut chain: Vec<_> = [to].into_iter().chain(back).collect();
                    chain.reverse();
                    return Some(chain);
                }
                if next != from && may_pass(next) && !came_from.contains_key(&next) {
                    came_from.insert(next, step);
                    queue.push_back(next);
                }
            }
        }
        None
    }

    /// Writes the finished graph into the plan.
    pub fn schedule(&mut self, plan: &mut Plan, diagnostics: &mut Vec<Diagnostic>) {
        plan.order = self.sort();
        for from in plan.ids() {
            plan.steps[from.index()].dependents = self.after(from).collect();
            self.after(from).for_each(|to| plan.steps[to.index()].needs.push(from));
        }
        for &id in plan.order.iter().rev() {
            let step = &plan.steps[id.index()];
            let rest = step.dependents.iter().map(|next| plan.steps[next.index()].remaining).max();
            let own = step.task.performance.duration_expected.unwrap_or_default().max(UNESTIMATED);
            plan.steps[id.index()].remaining = own.saturating_add(rest.unwrap_or_default());
        }
        if plan.has_cycle() {
            diagnostics.extend(self.cycles().iter().map(|cycle| self.explain(plan, cycle)));
        }
    }

    /// One cycle from each knot, starting and ending at its first step.
    fn cycles(&self) -> Vec<Vec<StepId>> {
        let all = (0..self.edges.len() as u32).map(StepId);
        let pairs = all.flat_map(|from| self.after(from).map(move |to| (from.0, to.0)));
        let graph = petgraph::Graph::<(), ()>::from_edges(pairs);
        let cycle_in = |knot: Vec<petgraph::graph::NodeIndex>| {
            let members: HashSet<_> = knot.iter().map(|node| StepId(node.index() as u32)).collect();
            let first = *members.iter().min()?;
            self.search(first, first, |step| members.contains(&step))
        };
        petgraph::algo::kosaraju_scc(&graph).into_iter().filter_map(cycle_in).collect()
    }

    fn explain(&self, plan: &Plan, cycle: &[StepId]) -> Diagnostic {
        let label = |id: &StepId| plan[*id].task.label();
        let mut places = cycle.windows(2).take(PLACES_SHOWN).filter_map(|pair| {
            let (_, span) = self.edges[pair[0].index()].iter().find(|(to, _)| *to == pair[1])?;
            Some((*span, format!("{} waits for {}", label(&pair[1]), label(&pair[0]))))
        });
        let path = cycle.iter().map(label).collect::<Vec<_>>().join(" → ");
        let first = places.next().map(|(span, _)| span).unwrap_or_default();
        let problem =
            Diagnostic::new(Code::Cycle, first, format!("these steps form a cycle: {path}"));
        places
            .fold(problem, |problem, (span, label)| problem.related(span, label))
            .help("remove one of these links, so that one of the steps can go first")
    }
}
