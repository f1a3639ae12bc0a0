// What a person has typed stays in the tab, whatever becomes of its question.

/** @typedef {{question: string, controls: [string, string, boolean][]}} Draft */

/** @param {string} kind @param {Place} place */
const key = (kind, { run, step }) => `${kind} ${run} ${step}`;

/** @param {HTMLInputElement} control */
const isChoice = (control) => control.type === "radio" || control.type === "checkbox";

/** @param {Place} place @param {string} question @param {HTMLInputElement[]} controls */
export function keepDraft(place, question, controls) {
  const draft = { question, controls: controls.map((it) => [it.name, it.value, it.checked]) };
  sessionStorage.setItem(key("draft", place), JSON.stringify(draft));
}

/** @param {Place} place @param {string} question @param {HTMLInputElement[]} controls */
export function restoreDraft(place, question, controls) {
  /** @type {Draft | null} */
  const draft = JSON.parse(sessionStorage.getItem(key("draft", place)) ?? "null");
  for (const control of controls.filter((it) => it.name && !["submit", "hidden"].includes(it.type))) {
    const kept = draft?.controls.find(
      ([name, value]) => name === control.name && (!isChoice(control) || value === control.value),
    );
    // A question that is asked anew may be about something else, so no choice is made for it.
    if (!kept || (draft?.question !== question && (isChoice(control) || control.tagName === "SELECT"))) continue;
    if (isChoice(control)) control.checked = kept[2];
    else if (!control.multiple) control.value = kept[1];
  }
}

/** An empty `refusal` clears it. @param {Place} place @param {string} question @param {string} refusal @param {[string, string][]} texts */
export function noteRefusal(place, question, refusal, texts) {
  const words = [`Your answer was not recorded: ${refusal}`, ...texts.map((it) => it.join(": "))].join("\n");
  sessionStorage.setItem(key("refusal", place), JSON.stringify(refusal ? { question, words } : null));
}

/** It is told once its own form is gone. @param {Place} place @param {Question | null} open @returns {string | null} */
export function unsentAnswer(place, open) {
  const refusal = place.run && JSON.parse(sessionStorage.getItem(key("refusal", place)) ?? "null");
  return refusal && !(open?.form && open.id === refusal.question) ? refusal.words : null;
}
