// When each step worked, on a clock that runs only while the run does.

import { byId, make, mark, update } from "#dom";
import { link } from "#place";
import { duration, ownId, status } from "#words";

/** @param {Level} level @param {Place} place */
export function drawTimeline({ steps, run }, place) {
  const begun = steps.filter((row) => row.span_ms[0] !== null);
  const start = begun.length ? Math.min(...begun.map((row) => row.span_ms[0] ?? 0)) : 0;
  const end = Math.max(start + 1, ...begun.map((row) => row.span_ms[1] ?? run.clock_ms));
  const lanes = () => make("div", { id: "timeline", "data-group": true });
  update(byId("stage"), [["timeline", [run.run_id, place.inside], lanes]]);
  // The scale moves with every update, so it is applied by the style sheet and rebuilds no lane.
  byId("timeline").style.cssText = `--start: ${start}; --end: ${end}`;
  const ticks = () => [0, 0.25, 0.5, 0.75].map((part) => make("span", {}, duration(start + part * (end - start))));
  const inOrder = steps.toSorted((one, other) => (one.span_ms[0] ?? end) - (other.span_ms[0] ?? end));
  update(byId("timeline"), [
    ["axis", [start, end], () => make("div", { class: "axis", "aria-hidden": "true" }, make("div", {}, ...ticks()))],
    ...inOrder.map(
      (row) => /** @type {import("#dom").Part} */ ([row.id, [row, row.id === place.step], () => lane(row, place)]),
    ),
  ]);
}

/** @param {Row} row @param {Place} place */
function lane(row, place) {
  const [from, to] = row.span_ms;
  const bar = from !== null && make("i", { style: `--from: ${from}; --to: ${to ?? "var(--end)"}` });
  const attributes = {
    href: link({ ...place, step: row.id }),
    "data-status": status(row),
    "aria-current": row.id === place.step && "true",
  };
  return make(
    "a",
    attributes,
    mark(status(row)),
    make("b", {}, make("code", {}, ownId(row, place)), " ", row.task),
    make("span", { class: "track" }, bar),
    make("small", {}, status(row) === "succeeded" ? duration(row.duration_ms) : status(row)),
  );
}
