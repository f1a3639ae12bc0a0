// Each `data-group` is one stop for Tab, within which the arrow keys move.

/** @type {Record<string, Point | undefined>} */
const DIRECTIONS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

/** @param {Element} element */
function centre(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}

/** @param {KeyboardEvent} event */
export function moveFocus(event) {
  const from = event.target;
  const group = from instanceof HTMLAnchorElement && from.closest("[data-group]");
  if (!group || event.altKey || event.metaKey) return;
  const links = [...group.querySelectorAll("a")];
  const direction = DIRECTIONS[event.key];
  let to = { Home: links[0], End: links.at(-1) }[event.key];
  if (direction) {
    const [x, y] = centre(from);
    let least = Infinity;
    for (const link of links) {
      const [otherX, otherY] = centre(link);
      const ahead = (otherX - x) * direction[0] + (otherY - y) * direction[1];
      const aside = Math.abs((otherX - x) * direction[1] + (otherY - y) * direction[0]);
      // Up and down go to the very next row, so that every step can be reached.
      const distance = direction[1] ? ahead * 1000 + aside : ahead + aside * 1000;
      if (ahead > 1 && distance < least) [least, to] = [distance, link];
    }
  }
  if (!to) return;
  event.preventDefault();
  to.focus();
  setTabStops();
}

export function setTabStops() {
  for (const group of document.querySelectorAll("[data-group]")) {
    const links = [...group.querySelectorAll("a")];
    const stop = links.find((it) => it === document.activeElement) ?? group.querySelector("[aria-current]") ?? links[0];
    for (const link of links) link.tabIndex = link === stop ? 0 : -1;
  }
}
