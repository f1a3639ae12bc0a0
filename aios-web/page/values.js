// A value is always shown as text. An image or an HTML document in it is shown as well, where it can do nothing.

import { make } from "#dom";

/** @param {Shown} value */
export function drawValue({ name, text, is_cut, lack, previews }) {
  const words = lack
    ? make("p", { class: "faint" }, lack)
    : make("pre", { tabindex: "0" }, text || '""', is_cut && " …");
  const isOneDocument = previews.length > 0 && (text?.length ?? 0) > 500;
  return make(
    "div",
    { class: "value" },
    make("h4", {}, name),
    previews.length > 0 && make("div", { class: "previews" }, ...previews.map((it) => drawPreview(it, name))),
    isOneDocument ? make("details", {}, make("summary", {}, "As text"), words) : words,
    is_cut && make("p", { class: "faint" }, "Only its start is shown."),
  );
}

/** @param {Preview} preview @param {string} name */
function drawPreview({ kind, source = "", path }, name) {
  if (kind === "changed")
    return make("p", { class: "faint" }, `${path} has changed or is gone since, so it is not shown.`);
  if (kind === "html") return make("iframe", { sandbox: "", srcdoc: source, title: path ?? name });
  const button = make("button", { title: "Enlarge or shrink" }, make("img", { src: source, alt: path ?? name }));
  button.addEventListener("click", () => button.classList.toggle("large"));
  return button;
}
