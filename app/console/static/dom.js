// Small helpers for building the page. Text only ever becomes text nodes.

const TOAST_MS = 7000;
const TOASTS_SHOWN = 3;

/** An element. `onclick` and so on are listeners, `style` is an object, and other props are attributes. */
export function h(tag, props, ...children) {
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(props ?? {})) {
    if (value == null) continue;
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") for (const [name, part] of Object.entries(value)) element.style.setProperty(name, part);
    else if (typeof value === "boolean" && !/^(aria-|draggable|spellcheck)/.test(key)) element.toggleAttribute(key, value);
    else element.setAttribute(key, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** Sets an element's text, leaving it (and a reader's selection) alone if it is the same. */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** A passing message, with an Undo button if `undo` is a callback. */
export function toast(message, { undo } = {}) {
  const shelf = document.getElementById("toasts");
  const onclick = () => {
    note.remove();
    undo();
  };
  const note = h("div", { class: "toast" }, h("span", {}, message), undo && h("button", { onclick }, "Undo"));
  // Only the latest step can be undone.
  if (undo) for (const button of shelf.querySelectorAll("button")) button.parentElement.remove();
  shelf.append(note);
  if (shelf.children.length > TOASTS_SHOWN) shelf.firstChild.remove();
  setTimeout(() => note.remove(), TOAST_MS);
}

/** A cluster's colour, legible on light and dark. Neighbouring ids are a golden angle apart in hue. */
export function colour(cluster) {
  if (cluster == null) return "oklch(0.66 0.015 260)";
  return `oklch(${cluster % 2 ? 0.62 : 0.69} 0.135 ${((118 + cluster * 137.508) % 360).toFixed(1)})`;
}

/** A length of time, such as "3 min". */
export function duration(seconds) {
  if (seconds < 59.5) return `${Math.round(seconds)} s`;
  if (seconds < 3570) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${+(seconds / 3600).toFixed(1)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

/** How long ago a time was, given in seconds since 1970. */
export function ago(utc) {
  if (utc == null) return "never";
  const seconds = Date.now() / 1000 - utc;
  return seconds < 10 ? "just now" : `${duration(seconds)} ago`;
}

/** A number with its noun, such as "3 episodes". */
export function count(number, one, many = `${one}s`) {
  return `${number.toLocaleString()} ${number === 1 ? one : many}`;
}

/** An empty state: what is missing, and what to do about it. */
export function empty(heading, ...advice) {
  return h("div", { class: "empty" }, h("h3", {}, heading), h("p", {}, advice));
}

/** A function that shows a list in `parent`. `make(item)` gives an `element` and its `update(item)`, which last while
 * the item's `id` does, so focus and half-typed text survive. */
export function keyed(parent, make) {
  const rows = new Map();
  return (items) => {
    const ids = new Set(items.map((item) => item.id));
    for (const [id, row] of rows) {
      if (ids.has(id)) continue;
      row.element.remove();
      rows.delete(id);
    }
    let next = parent.firstChild;
    for (const item of items) {
      if (!rows.has(item.id)) rows.set(item.id, make(item));
      const { element, update } = rows.get(item.id);
      if (element === next) next = next.nextSibling;
      else parent.insertBefore(element, next);
      update(item);
    }
  };
}

/** Opens a modal dialog, which is removed when it closes. */
export function modal(heading, ...children) {
  const dialog = h("dialog", { class: "card", "aria-label": heading, onclose: () => dialog.remove() }, h("h2", {}, heading), children);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
