//! Where the steps of a graph go.

use std::collections::HashMap;
use std::sync::Mutex;

use aios_run::StepReport;
use aios_spec::plan::implied_needs;
use graphlay::{Direction, Edge, GraphBuilder, LayoutOptions, Point, Size};
use serde_json::{Value, json};

use crate::shelf::lock;

const NODE: (f64, f64) = (212.0, 48.0);

/// The latest layout. The page asks for the same one again and again.
#[derive(Default)]
pub struct Layouts(Mutex<Option<(Vec<Vec<usize>>, Value)>>);

impl Layouts {
    /// Null for steps with no edges, which need no layout.
    pub(super) fn of(&self, steps: &[&StepReport]) -> Value {
        let places: HashMap<_, _> = steps.iter().map(|step| &step.info.id).zip(0..).collect();
        let needs_of = |step: &&StepReport| {
            step.info.needs.iter().filter_map(|id| places.get(id).copied()).collect()
        };
        let needs: Vec<Vec<usize>> = steps.iter().map(needs_of).collect();
        if needs.iter().all(Vec::is_empty) {
            return Value::Null;
        }
        let mut latest = lock(&self.0);
        latest.take_if(|(known, _)| *known != needs);
        let (_, layout) = latest.get_or_insert_with(|| {
            let mut order: Vec<_> = (0..steps.len()).collect();
            order.sort_by_key(|at| steps[*at].info.rank);
            let layout = lay_out(&needs, order).unwrap_or_default();
            (needs, layout)
        });
        layout.clone()
    }
}

fn lay_out(needs: &[Vec<usize>], order: Vec<usize>) -> Option<Value> {
    let implied = implied_needs(needs.len(), order.into_iter(), |at| needs[at].iter().copied());
    let all =
        needs.iter().zip(0..).flat_map(|(needs, to)| needs.iter().map(move |from| (*from, to)));
    let edges: Vec<_> =
        all.filter(|(from, to): &(usize, usize)| !implied[*to].contains(from)).collect();

    let mut graph = GraphBuilder::new();
    let nodes: Vec<_> = needs.iter().map(|_| graph.add_box(Size::new(NODE.0, NODE.1))).collect();
    for &(from, to) in &edges {
        graph.add_edge(Edge::new(nodes[from], nodes[to]));
    }
    let mut options =
        LayoutOptions { direction: Direction::TopBottom, ..LayoutOptions::layered_default() };
    (options.spacing.layer_gap, options.spacing.node_gap) = (28.0, 18.0);
    let layout = graphlay::layout(&graph.build(), &options).ok()?;

    let origin = layout.bounds.min;
    let point = |at: &Point| [(at.x - origin.x).round(), (at.y - origin.y).round()];
    let routes = edges.iter().zip(&layout.edges).map(|((from, to), route)| {
        json!({ "from": from, "to": to, "points": Vec::from_iter(route.points.iter().map(point)) })
    });
    Some(json!({
        "size": point(&layout.bounds.max),
        "node": NODE,
        "centres": Vec::from_iter(layout.nodes.iter().map(|node| point(&node.center))),
        "edges": Value::from_iter(routes),
    }))
}
