// An open question: its form, or why it has none.

import { make } from "#dom";
import { drawForm } from "#form";
import { resume, saved } from "#source";
import { joined, moment } from "#words";

/** @param {Question} question @param {Detail} detail @param {Place} place @param {() => void} onChange */
export function drawQuestion(question, detail, place, onChange) {
  const { form, closed, note, deadline, command, criteria, trouble } = question;
  const about = joined(form?.whose && `For ${form.whose}`, deadline && `due ${moment(deadline)}`);
  const section = make(
    "section",
    { class: "question" },
    make("h3", {}, (criteria.length ? "Do these hold?" : form?.title) || (closed ? "Closed" : "Waiting for a person")),
    about && make("p", { class: "faint" }, about),
    note && make("p", {}, note),
  );
  if (form) {
    section.append(drawForm(form, detail, place, onChange));
  } else if (closed) {
    const button = make("button", { hidden: Boolean(saved) }, "Carry the run on");
    button.addEventListener("click", () => resume(place, question.id).finally(onChange));
    section.append(make("p", { role: "status" }, `${closed} The run has yet to go on.`), button);
  } else {
    section.append(
      ...criteria.map((it) => make("p", {}, it)),
      make("pre", { class: "trouble" }, trouble),
      make("pre", {}, command),
    );
  }
  return section;
}
