// Builds elements. A string is only ever text: nothing here parses markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** A key, all that the element depends on, and how to build it. @typedef {[string, unknown, () => Element]} Part */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | null>} attributes
 * @param {Child[]} children
 */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== null) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {WeakMap<Element, {key: string, state: string}>} */
const built = new WeakMap();

/**
 * Rebuilds only the children that changed, so that focus, scrolling and typing outlast an update.
 * @param {Element} parent
 * @param {(Part | false | null | undefined | "" | 0)[]} parts
 */
export function update(parent, parts) {
  const known = new Map([...parent.children].map((child) => [built.get(child)?.key, child]));
  const focused = document.activeElement;
  /** @type {Element | undefined} */
  let heir;
  const children = parts.flatMap((part) => {
    if (!part) return [];
    const [key, state, old] = [part[0], JSON.stringify(part[1]), known.get(part[0])];
    if (old && built.get(old)?.state === state) return [old];
    const child = part[2]();
    built.set(child, { key, state });
    if (old === focused) heir = child;
    return [child];
  });
  const kept = new Set(children);
  for (const child of known.values()) if (!kept.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/** @param {string} status */
export const mark = (status) => make("span", { class: "mark", "data-status": status, "aria-hidden": "true" });

/** @param {string} status */
export const badge = (status) => make("span", { class: "badge", "data-status": status }, mark(status), status);
