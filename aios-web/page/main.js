// Asks for what the address names, draws it, and asks again.

import { byId, update } from "#dom";
import { moveFocus, setTabStops } from "#keys";
import { drawInbox, drawNoRun, drawSide } from "#lists";
import { here, link } from "#place";
import { drawRun } from "#run";
import * as source from "#source";
import { drawStep } from "#step";

const INTERVAL_MS = 700;

/** The state of the step whose details are drawn. They can be large, so are asked for only when it changes. */
let drawn = "";
let turn = Promise.resolve();

async function draw() {
  const place = here();
  const overview = source.saved ? null : await source.overview();
  const latest = overview?.runs[0]?.run_id;
  if (latest && !place.run && place.view !== "inbox") {
    place.run = latest;
    history.replaceState(null, "", link(place));
  }
  if (overview) drawSide(overview, place);
  const level = place.run || source.saved ? await source.level(place) : null;
  if (overview && place.view === "inbox") drawInbox(overview, place);
  else if (level) drawRun(level, place);
  else drawNoRun();

  const row = level?.steps.find((it) => it.id === place.step);
  const state = JSON.stringify([place, row, level?.run.status, level?.run.refusal]);
  if (place.step && (state !== drawn || row?.status === "running" || !row)) {
    drawStep(await source.detail(place), place, level?.run.refusal, onAnswered);
  } else if (!place.step) {
    update(byId("panel"), []);
  }
  drawn = state;
  byId("panel").hidden = !place.step;
  document.body.classList.toggle("inbox", place.view === "inbox");
}

/** One at a time, so that a slow answer cannot be drawn over a newer one. */
function redraw() {
  turn = turn
    .then(draw)
    .then(
      () => "",
      (/** @type {Error} */ error) => {
        // What is drawn is of another place, or is no longer there.
        if (!(error instanceof source.Unreachable)) clear();
        return error.message;
      },
    )
    .then((notice) => {
      if (byId("notice").textContent !== notice) byId("notice").textContent = notice;
      setTabStops();
    });
  return turn;
}

function clear() {
  for (const part of ["head", "stage", "panel"]) update(byId(part), []);
  byId("panel").hidden = true;
  drawn = "";
}

function onAnswered() {
  drawn = "";
  if (document.activeElement === document.body) byId("panel").focus({ preventScroll: true });
  void redraw();
}

function revealChosen() {
  byId("stage").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function focusSteps() {
  const stop = byId("stage").querySelector('a[tabindex="0"]');
  if (stop instanceof HTMLElement) stop.focus();
}

let before = here();
addEventListener("hashchange", async () => {
  const [was, now] = [before, (before = here())];
  await redraw();
  if (now.step && (now.step !== was.step || now.run !== was.run)) {
    revealChosen();
    byId("panel").scrollTop = 0;
    byId("panel").focus();
  } else if (document.activeElement === document.body) {
    const left = [...byId("stage").querySelectorAll("a")].find((it) => was.step && it.hash === link(was));
    if (left) left.focus();
    else focusSteps();
  }
});

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.closest("form");
  if (event.key === "Escape" && !isTyping) location.hash = link({ ...here(), step: "" });
  moveFocus(event);
});

byId("skip").addEventListener("click", focusSteps);
byId("side").hidden = Boolean(source.saved);

await redraw();
revealChosen();
while (!source.saved) {
  await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
  if (!document.hidden) await redraw();
}
