// Steps as cards: laid out with their edges, or in a grid where they have none.

import { byId, make, mark, update } from "#dom";
import { link } from "#place";
import { cost, duration, joined, kind, ownId, status } from "#words";

const MARGIN = 32;
const CORNER = 7;
const SMALLEST_LEGIBLE = 0.5;

/** @param {Level} level @param {Place} place */
export function drawGraph({ steps, graph, run }, place) {
  const cards = steps.map((row, at) => {
    const state = [row, place.run, place.inside, row.id === place.step, graph?.centres[at]];
    return /** @type {import("#dom").Part} */ ([row.id, state, () => card(row, place, graph, at)]);
  });
  if (!graph) {
    update(byId("stage"), [["grid", null, () => make("div", { id: "grid", "data-group": true })]]);
    return update(byId("grid"), cards);
  }
  update(byId("stage"), [["graph", [run.run_id, place.inside, graph.size], () => viewport(graph)]]);
  const chosen = steps.findIndex((row) => row.id === place.step);
  update(byId("canvas"), [["edges", [graph.edges, chosen], () => edges(graph, chosen)], ...cards]);
}

/** @param {Row} row @param {Place} place @param {Layout | null} graph @param {number} at */
function card(row, place, graph, at) {
  const [x, y] = graph?.centres[at] ?? [0, 0];
  const [width, height] = graph?.node ?? [0, 0];
  const style = graph && `left: ${x - width / 2}px; top: ${y - height / 2}px; width: ${width}px; height: ${height}px`;
  const label = `${row.id} ${row.task}, ${status(row)}`;
  const outcome = status(row) === "succeeded" ? duration(row.duration_ms) : status(row);
  return make(
    "a",
    {
      class: row.contains ? "card stack" : "card",
      href: link({ ...place, step: row.id }),
      "data-status": status(row),
      "aria-current": row.id === place.step && "true",
      "aria-label": label,
      title: label,
      style,
    },
    mark(status(row)),
    make("b", {}, make("code", {}, ownId(row, place)), " ", row.task),
    make("small", {}, joined(kind(row), outcome, row.cost_usd && cost(row.cost_usd))),
  );
}

/** @param {Layout} graph @param {number} chosen */
function edges(graph, chosen) {
  const shape = (/** @type {string} */ tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const picture = shape("svg");
  for (const isChosen of [false, true]) {
    const some = graph.edges.filter((edge) => (edge.from === chosen || edge.to === chosen) === isChosen);
    const path = picture.appendChild(shape("path"));
    path.setAttribute("d", some.map((edge) => curve(edge.points)).join(""));
    path.classList.toggle("chosen", isChosen);
  }
  return picture;
}

/** Through the points, with rounded corners, to an arrowhead. @param {Point[]} points */
function curve(points) {
  /** @param {Point} corner @param {Point} other */
  const near = ([x, y], [otherX, otherY]) => {
    const share = Math.min(0.5, CORNER / Math.hypot(otherX - x, otherY - y));
    return [x + (otherX - x) * share, y + (otherY - y) * share];
  };
  const corners = points
    .slice(1, -1)
    .map((corner, at) => `L${near(corner, points[at])}Q${corner} ${near(corner, points[at + 2])}`);
  return `M${points[0]}${corners.join("")}L${points.at(-1)}m-3.5 -5l3.5 4.5l3.5 -4.5`;
}

/** @param {Layout} graph */
function viewport({ size: [width, height] }) {
  const canvas = make("div", { id: "canvas", "data-group": true, style: `width: ${width}px; height: ${height}px` });
  const scroller = make("div", { class: "scroller", tabindex: "-1" }, canvas);
  let [scale, isFitted] = [1, true];
  /** @param {number} wanted */
  const zoom = (wanted) => {
    const { scrollLeft, scrollTop, scrollWidth, scrollHeight, clientWidth, clientHeight } = scroller;
    scale = Math.min(Math.max(wanted, 0.04), 1.5);
    canvas.style.zoom = String(scale);
    canvas.classList.toggle("far", scale < SMALLEST_LEGIBLE);
    if (isFitted) return;
    scroller.scrollLeft = ((scrollLeft + clientWidth / 2) / scrollWidth) * scroller.scrollWidth - clientWidth / 2;
    scroller.scrollTop = ((scrollTop + clientHeight / 2) / scrollHeight) * scroller.scrollHeight - clientHeight / 2;
  };
  const fit = () => {
    const [across, down] = [(scroller.offsetWidth - 2 * MARGIN) / width, (scroller.offsetHeight - 2 * MARGIN) / height];
    // A long workflow is scrolled through, rather than shrunk past reading.
    zoom(Math.min(1, across, Math.max(down, 0.8)));
  };
  new ResizeObserver(() => isFitted && fit()).observe(scroller);
  /** @param {string} face @param {string} label @param {number} factor */
  const button = (face, label, factor) => {
    const element = make("button", { "aria-label": label, title: label }, face);
    element.addEventListener("click", () => {
      isFitted = factor === 1;
      if (isFitted) fit();
      else zoom(scale * factor);
    });
    return element;
  };
  // A step that was picked from afar is brought near enough to read.
  canvas.addEventListener("click", ({ target }) => {
    if (scale >= SMALLEST_LEGIBLE || !(target instanceof HTMLAnchorElement)) return;
    isFitted = false;
    zoom(0.8);
    target.scrollIntoView({ block: "center", inline: "center" });
  });
  const buttons = [button("−", "Zoom out", 1 / 1.5), button("Fit", "Fit", 1), button("+", "Zoom in", 1.5)];
  return make("div", { class: "viewport" }, scroller, make("div", { class: "zoom" }, ...buttons));
}
