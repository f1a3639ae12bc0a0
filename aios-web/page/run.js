// A run's heading, over its graph or its timeline.

import { badge, byId, make, mark, update } from "#dom";
import { drawGraph } from "#graph";
import { link } from "#place";
import { drawTimeline } from "#timeline";
import { cost, count, duration, moment } from "#words";

/** @param {Level} level @param {Place} place */
export function drawRun(level, place) {
  const { run, trail, counts, left_out } = level;
  const trouble = run.refusal ? `The answer is recorded, but the run cannot go on:\n${run.refusal}` : run.error;
  update(byId("head"), [
    [
      "title",
      [run.workflow, run.status],
      () => make("div", { class: "title" }, make("h1", {}, run.workflow || "."), badge(run.status)),
    ],
    ["facts", run, () => facts(run)],
    ["counts", counts, () => shares(counts)],
    trouble && ["trouble", trouble, () => make("pre", { class: "trouble" }, trouble)],
    ["bar", [trail.map((it) => it.id), place], () => bar(trail, place)],
    left_out && [
      "rest",
      left_out,
      () =>
        make("p", { class: "faint" }, `Not shown: ${count(left_out, "step")}. Those that need attention come first.`),
    ],
  ]);
  (place.view === "timeline" ? drawTimeline : drawGraph)(level, place);
}

/** @param {Level["run"]} run */
function facts(run) {
  const pairs = [
    ["Run", run.run_id],
    ["Started", moment(run.started_at)],
    ["Time", duration(run.clock_ms)],
    ["Cost", cost(run.cost_usd)],
  ];
  return make(
    "dl",
    { class: "facts" },
    ...pairs.map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value))),
  );
}

/** @param {Level["counts"]} counts */
const shares = (counts) =>
  make(
    "div",
    { class: "shares" },
    make(
      "div",
      {},
      ...counts.map(([status, number]) => make("i", { "data-status": status, style: `flex: ${number}` })),
    ),
    make(
      "p",
      {},
      ...counts.map(([status, number]) => make("span", {}, mark(status), `${number.toLocaleString("en")} ${status}`)),
    ),
  );

/** @param {Row[]} trail @param {Place} place */
function bar(trail, place) {
  const crumb = (/** @type {string} */ inside, /** @type {string} */ name) =>
    make(
      "a",
      { href: link({ ...place, inside, step: "" }), "aria-current": inside === place.inside && "location" },
      name,
    );
  const tab = (/** @type {string} */ view, /** @type {string} */ name) =>
    make("a", { href: link({ ...place, view }), "aria-current": view === place.view && "true" }, name);
  return make(
    "div",
    { class: "bar" },
    make("nav", { class: "tabs", "aria-label": "View" }, tab("", "Graph"), tab("timeline", "Timeline")),
    trail.length > 0 &&
      make(
        "nav",
        { class: "trail", "aria-label": "Inside" },
        crumb("", "All steps"),
        ...trail.map((it, at) => crumb(it.id, it.task === trail[at - 1]?.task ? it.id : `${it.id} ${it.task}`)),
      ),
  );
}
