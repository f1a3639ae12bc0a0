// The panel that shows one step.

import { badge, byId, make, mark, update } from "#dom";
import { unsentAnswer } from "#drafts";
import { link } from "#place";
import { drawQuestion } from "#question";
import { drawValue } from "#values";
import { cost, count, duration, joined, moment, status } from "#words";

/**
 * @param {Detail} detail @param {Place} place
 * @param {string | null | undefined} refusal why its run cannot go on
 * @param {() => void} onChange
 */
export function drawStep(detail, place, refusal, onChange) {
  const { row, question, error, checks, log } = detail;
  const unsent = unsentAnswer(place, question);
  const scope = [place.run, row.id];
  /** @param {string} title @param {Shown[]} values @returns {import("#dom").Part | 0} */
  const shown = (title, values) =>
    values.length && [title, [scope, values], () => section(title, ...values.map(drawValue))];
  update(byId("panel"), [
    ["heading", [row, place], () => heading(row, place)],
    [
      "facts",
      facts(detail),
      () => make("dl", {}, ...facts(detail).flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)])),
    ],
    unsent && ["unsent", unsent, () => make("pre", { class: "trouble", role: "alert" }, unsent)],
    error && ["error", error, () => make("pre", { class: "trouble" }, error)],
    shown("Inputs", detail.inputs),
    shown("Outputs", detail.outputs),
    checks.length && ["checks", checks, () => section("Checks", make("ul", {}, ...checks.map(drawCheck)))],
    log && [
      "log",
      log,
      () =>
        section(
          log.is_cut ? "The end of its log" : "Log",
          make("div", { class: "log", tabindex: "0" }, make("pre", {}, log.text)),
        ),
    ],
    question && ["question", [scope, question], () => drawQuestion(question, detail, place, onChange)],
    question?.closed && refusal && ["refusal", refusal, () => make("pre", { class: "trouble" }, refusal)],
  ]);
}

/** @param {string} title @param {import("#dom").Child[]} content */
const section = (title, ...content) => make("section", {}, make("h3", {}, title), ...content);

/** @param {Row} row @param {Place} place */
function heading(row, place) {
  const isInbox = place.view === "inbox";
  const inside = row.contains?.total && `Open its ${count(row.contains.total, row.contains.noun)}`;
  return make(
    "header",
    {},
    make("h2", {}, make("code", {}, row.id), " ", row.task),
    make("a", { class: "close", href: link({ ...place, step: "" }), "aria-label": "Close", title: "Close (Esc)" }, "✕"),
    make(
      "p",
      {},
      badge(status(row)),
      inside
        ? make(
            "a",
            { class: "button", href: link({ ...place, inside: row.id, step: "", view: isInbox ? "" : place.view }) },
            inside,
          )
        : null,
      isInbox && make("a", { class: "button", href: link({ ...place, view: "" }) }, "Show in its run"),
    ),
  );
}

/** @param {Detail} detail @returns {[string, string][]} */
function facts({ row, model, tokens, reason, cache_miss, answers }) {
  /** @type {[string, string | false | null][]} */
  const all = [
    ["Executor", !row.contains && joined(row.executor, model)],
    ["Time", row.span_ms[1] !== null && !row.question && duration(row.duration_ms)],
    ["Tries", row.attempts > 1 && String(row.attempts)],
    [
      "Cost",
      row.attempts > 0 &&
        !row.question &&
        (row.status !== "running" || row.cost_usd !== 0) &&
        joined(cost(row.cost_usd), tokens && `${tokens.input} tokens in, ${tokens.output} out`),
    ],
    ["Why", reason],
    ["Not cached", cache_miss],
    ["Answered", answers.map((it) => `by ${it.by}, ${moment(it.at)}`).join("; ")],
  ];
  return all.flatMap(([name, value]) => (value ? [[name, value]] : []));
}

/** @param {Check} check */
const drawCheck = ({ phase, description, result, by, message }) =>
  make(
    "li",
    {},
    mark(result),
    make("span", {}, description),
    make("small", {}, joined(phase, by ? `${result}, by ${by}` : result, message)),
  );
