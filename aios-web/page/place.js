// What is shown is in the address, so that Back, a reload and a link all work.

/** @returns {Place} */
export function here() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const part = (/** @type {string} */ name) => parts.get(name) ?? "";
  return { run: part("run"), inside: part("inside"), step: part("step"), view: part("view") };
}

/** @param {Partial<Place>} place */
export function link({ run = "", inside = "", step = "", view = "" }) {
  return `#${new URLSearchParams(Object.entries({ run, inside, step, view }).filter(([, value]) => value))}`;
}
