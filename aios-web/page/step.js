// The panel that shows one step.

import { badge, byId, make, mark, update } from "#dom";
import { drawForm } from "#form";
import { link } from "#place";
import { drawValue } from "#values";
import { cost, count, duration, joined, moment, status } from "#words";

/** @param {Detail} detail @param {Place} place @param {() => void} onAnswered */
export function drawStep(detail, place, onAnswered) {
  const { row, question, error, checks, log } = detail;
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
    question && ["question", [scope, question], () => drawQuestion(question, detail, place, onAnswered)],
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

/** @param {Question} question @param {Detail} detail @param {Place} place @param {() => void} onAnswered */
function drawQuestion({ form, answered, note, deadline, command, criteria, trouble }, detail, place, onAnswered) {
  const about = joined(form?.whose && `For ${form.whose}`, deadline && `due ${moment(deadline)}`);
  const otherwise = () => [
    ...criteria.map((it) => make("p", {}, it)),
    trouble && make("pre", { class: "trouble" }, trouble),
    make("pre", {}, command),
  ];
  return make(
    "section",
    { class: "question" },
    make("h3", {}, (criteria.length ? "Do these hold?" : form?.title) || "Waiting for a person"),
    about && make("p", { class: "faint" }, about),
    note && make("p", {}, note),
    ...(answered
      ? [make("p", { role: "status" }, `Answered by ${answered.by}. The run has yet to take it up.`)]
      : form
        ? [drawForm(form, detail, place, onAnswered)]
        : otherwise()),
  );
}
