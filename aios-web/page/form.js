// The form that answers a question.

import { make } from "#dom";
import { answer } from "#source";

/** @param {Form} form @param {Detail} detail @param {Place} place @param {() => void} onAnswered */
export function drawForm({ fields, html }, { question, inputs }, place, onAnswered) {
  const template = html === null ? null : parse(html, inputs);
  const isInTemplate = (/** @type {Field} */ field) => Boolean(template?.getElementsByName(field.name).length);
  const frame = template && isolate(template);
  const trouble = make("pre", { class: "trouble", role: "alert" });
  const send = make("button", { class: "primary" }, "Send answer");
  const form = make("form", {}, frame, ...fields.filter((it) => !isInTemplate(it)).map(drawField), trouble, send);

  /** @param {SubmitEvent} event */
  const submit = async (event) => {
    event.preventDefault();
    const own = [...(frame?.contentDocument?.forms ?? [])];
    if (send.disabled || ![...own, form].every((it) => it.reportValidity())) return;
    const data = [...own, form].map((it) => new FormData(it, it === event.target ? event.submitter : null));
    const texts = fields.flatMap((field) => {
      const [control] = frame?.contentDocument?.getElementsByName(field.name) ?? [];
      const text = typed(field, data.flatMap((it) => it.getAll(field.name)).map(String), control?.getAttribute("type"));
      return text === null ? [] : [/** @type {[string, string]} */ ([field.name, text])];
    });
    send.disabled = true;
    await answer(place, question?.id ?? "", texts).then(onAnswered, (/** @type {Error} */ error) => {
      trouble.textContent = error.message.replaceAll(/; add `-i .*/g, "");
      send.disabled = false;
    });
  };
  form.addEventListener("submit", submit);
  frame?.addEventListener("load", () => frame.contentDocument?.addEventListener("submit", submit));
  return form;
}

/**
 * What a field's controls come to. Null leaves it out.
 * @param {Field} field @param {string[]} texts @param {string | null | undefined} control
 */
function typed({ type, required }, texts, control) {
  if (control === "checkbox" && type.startsWith("boolean")) return texts.length ? "yes" : "no";
  if (type.startsWith("array") && (control === "checkbox" || texts.length > 1)) return JSON.stringify(texts);
  const text = texts.at(-1) ?? null;
  return text === "" && !(required && type === "string") ? null : text;
}

/** @param {Field} field */
function drawField({ name, label, type, required, choices, is_short }) {
  const hint = make(
    "small",
    {},
    [!choices && type.replace(" | null", ""), !required && "optional"].filter(Boolean).join(", "),
  );
  if (!choices) {
    const attributes = { name, required: required && type !== "string" };
    return make(
      "label",
      {},
      make("span", {}, label, " ", hint),
      is_short ? make("input", attributes) : make("textarea", { ...attributes, rows: "2" }),
    );
  }
  const option = (/** @type {string} */ value) =>
    make("label", {}, make("input", { type: "radio", name, value, required }), value || "none");
  return make(
    "fieldset",
    {},
    make("legend", {}, label, " ", hint),
    ...[...choices, ...(required ? [] : [""])].map(option),
  );
}

/** A `ui` Template, with the step's own images in it, and every control in a form. @param {string} html @param {Shown[]} inputs */
function parse(html, inputs) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const images = inputs.flatMap((input) => input.previews.map((it) => ({ ...it, path: it.path ?? input.text })));
  for (const image of page.images) {
    const own = images.find((it) => it.kind === "image" && it.path === image.getAttribute("src"));
    if (own?.source) image.src = own.source;
  }
  if (page.forms.length === 0) {
    const form = page.createElement("form");
    form.append(...page.body.childNodes);
    page.body.append(form);
  }
  return page;
}

/** No script runs in it, and the page's policy lets it load and send nothing. @param {Document} template */
function isolate(template) {
  const srcdoc = `<!doctype html>${template.documentElement.outerHTML}`;
  return make("iframe", { sandbox: "allow-same-origin allow-forms", srcdoc, title: "The step's form" });
}
