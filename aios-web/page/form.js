// The form that answers a question.

import { make } from "#dom";
import { keepDraft, noteRefusal, restoreDraft } from "#drafts";
import { answer } from "#source";

/** @param {Form} form @param {Detail} detail @param {Place} place @param {() => void} onChange */
export function drawForm({ fields, html }, { question, inputs }, place, onChange) {
  const id = question?.id ?? "";
  const template = html === null ? null : parse(html, inputs);
  const isInTemplate = (/** @type {Field} */ field) => Boolean(template?.getElementsByName(field.name).length);
  const frame = template && isolate(template);
  const trouble = make("pre", { class: "trouble", role: "alert" });
  const send = make("button", { class: "primary" }, "Send answer");
  const form = make("form", {}, frame, ...fields.filter((it) => !isInTemplate(it)).map(drawField), trouble, send);
  const forms = () => [...(frame?.contentDocument?.forms ?? []), form];
  const controls = () => /** @type {HTMLInputElement[]} */ (forms().flatMap((it) => [...it.elements]));

  /** @param {SubmitEvent} event */
  const submit = async (event) => {
    event.preventDefault();
    if (send.disabled || !forms().every((it) => it.reportValidity())) return;
    const data = forms().map((it) => new FormData(it, it === event.target ? event.submitter : null));
    const texts = fields.flatMap((field) => {
      const control = controls().find((it) => it.name === field.name);
      const text = typed(field, data.flatMap((it) => it.getAll(field.name)).map(String), control?.type);
      return text === null ? [] : [/** @type {[string, string]} */ ([field.name, text])];
    });
    send.disabled = true;
    const refusal = await answer(place, id, texts).then(
      () => "",
      (/** @type {Error} */ error) => error.message,
    );
    trouble.textContent = refusal.replaceAll(/; (add `-i |`aios resume ).*/g, "");
    noteRefusal(place, id, trouble.textContent, texts);
    send.disabled = !refusal;
    onChange();
  };
  /** @param {HTMLFormElement | Document} part */
  const attend = (part) => {
    part.addEventListener("submit", (event) => submit(/** @type {SubmitEvent} */ (event)));
    part.addEventListener("input", () => keepDraft(place, id, controls()));
    restoreDraft(place, id, controls());
  };
  attend(form);
  frame?.addEventListener("load", () => {
    if (frame.contentDocument) attend(frame.contentDocument);
    frame.contentDocument?.addEventListener("click", stayOnPage);
  });
  return form;
}

/** Following a link would take the form away. @param {MouseEvent} event */
function stayOnPage(event) {
  const anchor = /** @type {Element} */ (event.target).closest("a[href]");
  if (!anchor) return;
  event.preventDefault();
  anchor.ownerDocument.getElementById(anchor.getAttribute("href")?.slice(1) ?? "")?.scrollIntoView();
}

/**
 * What a field's controls come to. Null leaves it out.
 * @param {Field} field @param {string[]} texts @param {string | undefined} control
 */
function typed({ type, required }, texts, control) {
  if (control === "checkbox" && type.startsWith("boolean")) return texts.length ? "yes" : "no";
  const isMany = control === "checkbox" || control === "select-multiple" || texts.length > 1;
  if (type.startsWith("array") && isMany) return JSON.stringify(texts);
  const text = texts.at(-1) ?? null;
  return text === "" && !(required && type === "string") ? null : text;
}

/** @param {Field} field */
function drawField({ name, label, type, required, choices, is_short, is_json }) {
  const kind = type.replace(" | null", "") + (is_json ? ", as JSON" : "");
  const hint = make("small", {}, [!choices && kind, !required && "optional"].filter(Boolean).join(", "));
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
    make(
      "label",
      {},
      make("input", { type: is_json ? "checkbox" : "radio", name, value, required: required && !is_json }),
      value || "none",
    );
  return make(
    "fieldset",
    {},
    make("legend", {}, label, " ", hint),
    ...[...choices, ...(required || is_json ? [] : [""])].map(option),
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
  // Nothing is uploaded: a file is given by its path.
  for (const upload of page.querySelectorAll("input[type=file]")) upload.setAttribute("type", "text");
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
