// The list of runs, and the inbox.

import { byId, make, mark, update } from "#dom";
import { link } from "#place";
import { count, joined, moment } from "#words";

/** @param {Overview} overview @param {Place} place */
export function drawSide({ project, runs, waiting }, place) {
  const isInbox = place.view === "inbox";
  byId("project").textContent = project;
  document.title = `${waiting ? `(${waiting}) ` : ""}${project ?? ""} · aios`;
  const inbox = () =>
    make(
      "a",
      { href: link({ view: "inbox" }), "aria-current": isInbox && "page" },
      "Inbox",
      make("span", { class: waiting ? "tally due" : "tally" }, String(waiting)),
    );
  update(byId("inbox-link"), [["inbox", [waiting, isInbox], inbox]]);
  update(
    byId("runs"),
    runs.map((run) => {
      const isShown = !isInbox && run.run_id === place.run;
      const entry = () =>
        make(
          "a",
          { href: link({ run: run.run_id }), "aria-current": isShown && "page", title: run.run_id },
          mark(run.status),
          make("b", {}, run.workflow || "."),
          make("small", {}, joined(moment(run.started_at), run.status)),
        );
      return [run.run_id, [run, isShown], entry];
    }),
  );
}

/** @param {Overview} overview @param {Place} place */
export function drawInbox({ inbox, waiting }, place) {
  const rest = waiting > inbox.length ? `, of which ${inbox.length} are listed` : "";
  const words = waiting ? `${count(waiting, "question")} for a person${rest}` : "Nothing is waiting for a person.";
  update(byId("head"), [
    ["inbox", words, () => make("div", {}, make("h1", {}, "Inbox"), make("p", { class: "faint" }, words))],
  ]);
  update(byId("stage"), [["inbox", null, () => make("div", { id: "inbox", "data-group": true })]]);
  update(
    byId("inbox"),
    inbox.map((it) => {
      const isShown = it.run_id === place.run && it.step === place.step;
      const href = link({ view: "inbox", run: it.run_id, inside: it.inside ?? "", step: it.step });
      const isClosed = it.is_closed || Date.parse(it.deadline ?? "") < Date.now();
      const due = isClosed ? "closed; its run has yet to go on" : it.deadline && `due ${moment(it.deadline)}`;
      const times = joined(it.workflow, `asked ${moment(it.asked_at)}`, due);
      const entry = () =>
        make(
          "a",
          { href, "aria-current": isShown && "true" },
          mark(isClosed ? "pending" : "waiting"),
          make("b", {}, it.task, " ", make("code", {}, it.step)),
          make("small", {}, times),
        );
      return [`${it.run_id} ${it.step}`, [it, isShown, isClosed], entry];
    }),
  );
}

export function drawNoRun() {
  const words = () =>
    make(
      "div",
      {},
      make("h1", {}, "No runs yet"),
      make("p", { class: "faint" }, "Start one with ", make("code", {}, "aios run workflow.md"), "."),
    );
  update(byId("head"), [["none", null, words]]);
  update(byId("stage"), []);
}
