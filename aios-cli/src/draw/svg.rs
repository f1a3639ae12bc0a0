//! The graph as SVG, laid out in layers from top to bottom.

use aios_spec::StepId;
use aios_spec::model::ExecutorKind;
use aios_spec::plan::implied_needs;
use anyhow::ensure;
use graphlay::svg::{
    self, BuiltinMarker, FontSpec, HeuristicMeasurer, MarkerRef, NodeContent, Paint, Scene,
    SceneEdge, SceneNode, Stroke, TextMeasurer, TextRun, Theme,
};
use graphlay::{Direction, Edge, EdgeRoute, GraphBuilder, LayoutOptions, Point, Size};

use super::{CRITICAL_COLOUR, Drawing};
use crate::words;

/// Laying out takes more than linear time, and nobody can read a larger picture.
const MOST_STEPS: usize = 2000;

const NODE_HEIGHT: f64 = 52.0;
const NODE_PADDING: f64 = 18.0;
const NAME_SIZE: f64 = 14.0;
const DETAIL_SIZE: f64 = 11.5;

const INK: &str = "#212529";
const FAINT_INK: &str = "#5c636a";
const LINE: &str = "#9aa3ab";

impl Drawing<'_> {
    pub fn svg(&self) -> anyhow::Result<String> {
        ensure!(
            self.plan.steps.len() <= MOST_STEPS,
            "an SVG holds up to {MOST_STEPS} steps; use `--format dot`"
        );
        let measurer = HeuristicMeasurer::new();
        let sizes: Vec<_> = self.plan.ids().map(|id| self.node_size(id, &measurer)).collect();
        let edges = self.edges_that_order();
        let implied = self.edges().count() - edges.len();

        let mut graph = GraphBuilder::new();
        let nodes: Vec<_> = sizes.iter().map(|size| graph.add_box(*size)).collect();
        for &(from, to, is_critical) in &edges {
            // Weight keeps the critical path straight.
            let weight = if is_critical { 8.0 } else { 1.0 };
            graph.add_edge(Edge { weight, ..Edge::new(nodes[from.index()], nodes[to.index()]) });
        }
        let mut options =
            LayoutOptions { direction: Direction::TopBottom, ..LayoutOptions::layered_default() };
        (options.spacing.layer_gap, options.spacing.node_gap) = (36.0, 24.0);
        let layout = graphlay::layout(&graph.build(), &options)?;

        let placed = self.plan.ids().zip(&layout.nodes).zip(&sizes);
        let mut nodes: Vec<_> =
            placed.map(|((id, place), size)| self.node(id, place.center, *size)).collect();
        nodes.push(self.legend(layout.bounds, implied));
        let edges = edges
            .iter()
            .zip(&layout.edges)
            .map(|((.., is_critical), route)| arrow(route, *is_critical));
        let scene = Scene {
            background: Some("#ffffff".into()),
            padding: 24.0,
            nodes,
            edges: edges.collect(),
            ..Scene::default()
        };
        Ok(svg::render(&scene, &Theme::default(), &measurer) + "\n")
    }

    fn edges_that_order(&self) -> Vec<(StepId, StepId, bool)> {
        let needs = |at: usize| self.plan.steps[at].needs.iter().map(|it| it.index());
        let implied = implied_needs(
            self.plan.steps.len(),
            self.plan.order.iter().map(|it| it.index()),
            needs,
        );
        self.edges().filter(|(from, to, _)| !implied[to.index()].contains(&from.index())).collect()
    }

    fn node_size(&self, id: StepId, measurer: &dyn TextMeasurer) -> Size {
        let width = |text: &str, size, weight| {
            measurer.measure(text, &FontSpec { size, weight, ..FontSpec::default() }).width
        };
        let widest = width(&self.name(id), NAME_SIZE, 600.0).max(width(
            &self.details(id),
            DETAIL_SIZE,
            400.0,
        ));
        // The viewer's font may be wider than the one that is measured.
        Size::new(widest * 1.15 + 2.0 * NODE_PADDING, NODE_HEIGHT)
    }

    fn node(&self, id: StepId, centre: Point, size: Size) -> SceneNode {
        let fill = match self.plan[id].executor() {
            ExecutorKind::Worker => "#f1f3f5",
            ExecutorKind::Agente => "#e7f0ff",
            ExecutorKind::Humano => "#fff4d6",
            ExecutorKind::Clone => "#f1e8ff",
        };
        let name = TextRun { weight: Some(600.0), ..text(self.name(id), -9.0, NAME_SIZE, INK) };
        let details = text(self.details(id), 11.0, DETAIL_SIZE, FAINT_INK);
        SceneNode {
            rect: svg::Rect::new(
                centre.x - size.width / 2.0,
                centre.y - size.height / 2.0,
                size.width,
                size.height,
            ),
            shape: svg::Shape::Rect { corner_radius: 8.0 },
            fill: Some(fill.into()),
            stroke: Some(stroke(self.is_critical(id))),
            content: vec![NodeContent::Text(name), NodeContent::Text(details)],
            ..SceneNode::default()
        }
    }

    fn legend(&self, bounds: graphlay::Rect, implied: usize) -> SceneNode {
        let note = format!("not drawn: {} that longer paths imply", words::count(implied, "edge"));
        let note = (implied > 0).then(|| text(note, 38.0, DETAIL_SIZE, FAINT_INK));
        let lines = [
            text(self.caption(), 0.0, NAME_SIZE, INK),
            text("━ critical path".into(), 20.0, DETAIL_SIZE, CRITICAL_COLOUR),
        ];
        SceneNode {
            rect: svg::Rect::new(
                (bounds.min.x + bounds.max.x) / 2.0,
                bounds.min.y - 68.0,
                1.0,
                1.0,
            ),
            fill: Some("none".into()),
            stroke: Some(Stroke { width: 0.0, ..Stroke::default() }),
            content: lines.into_iter().chain(note).map(NodeContent::Text).collect(),
            ..SceneNode::default()
        }
    }
}

fn text(text: String, dy: f64, size: f64, colour: &str) -> TextRun {
    TextRun { text, dy, size: Some(size), color: Some(colour.into()), ..TextRun::default() }
}

fn stroke(is_critical: bool) -> Stroke {
    let (colour, width) = if is_critical { (CRITICAL_COLOUR, 2.0) } else { (LINE, 1.2) };
    Stroke { paint: Paint::color(colour), width, ..Stroke::default() }
}

fn arrow(route: &EdgeRoute, is_critical: bool) -> SceneEdge {
    let colour = if is_critical { CRITICAL_COLOUR } else { LINE };
    SceneEdge {
        points: route.points.clone(),
        stroke: stroke(is_critical),
        corner_radius: 8.0,
        marker_end: MarkerRef::Builtin {
            marker: BuiltinMarker::Arrow,
            color: Some(colour.into()),
            size: Some(9.0),
        },
        ..SceneEdge::default()
    }
}
