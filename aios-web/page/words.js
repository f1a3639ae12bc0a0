// Times, sums and counts, as people read them.

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.floor(ms / 1000);
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (seconds < 60) return `${(ms / 1000).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

/** @param {number | null} usd */
export const cost = (usd) =>
  usd === null
    ? "unknown"
    : usd >= 1
      ? `$${usd.toFixed(2)}`
      : `$${usd.toLocaleString("en", { maximumSignificantDigits: 3 })}`;

/** @param {string} timestamp */
export const moment = (timestamp) =>
  new Date(timestamp).toLocaleString(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** A step that holds an open question is shown as waiting, whatever else it does. @param {Row} row */
export const status = (row) => (row.questions && row.status !== "failed" ? "waiting" : row.status);

/** @param {Row} row */
export const kind = ({ contains, executor }) => (contains ? count(contains.total, contains.noun) : executor);

/** Its id, without that of the step around it. @param {Row} row @param {Place} place */
export const ownId = ({ id }, { inside }) => id.slice(inside.length).replace(/^\//, "");

/** @param {unknown[]} parts */
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
