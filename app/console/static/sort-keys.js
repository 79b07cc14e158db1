// The Sort view's keys, and the line that shows them.

import { h } from "./dom.js";
import { neighbour } from "./sort-list.js";

const LEGEND = [
  ["← ↑ ↓ →", "move"],
  ["Space", "select"],
  ["1 2 3", "likely group"],
  ["G", "any group"],
  ["O", "odds and ends"],
  ["U", "unsort"],
  ["L", "more like it"],
  ["S", "to suggestions and back"],
  ["Y N", "accept, reject"],
  ["/", "search"],
  ["Z", "undo"],
];

export function legend() {
  const entry = ([keys, meaning]) => h("li", {}, ...keys.split(" ").map((key) => h("kbd", {}, key)), meaning);
  return h("ul", { class: "sort-keys muted", "aria-label": "Keys" }, ...LEGEND.map(entry));
}

/** A keydown listener. Keys act on the selection, or else on the episode in focus. */
export function keys(root, actions) {
  const last = {};
  function enter(kind) {
    const item = last[kind]?.isConnected ? last[kind] : root.querySelector(`.sort-${kind}[tabindex="0"]`);
    item?.focus();
  }

  function move(item, kind, key) {
    if (item) neighbour([...root.querySelectorAll(`.sort-${kind}`)], item, key)?.focus();
    else enter("episode");
  }

  return (event) => {
    const { target, ctrlKey, metaKey, altKey, shiftKey } = event;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (altKey || target.closest("input, select, textarea, dialog")) return;
    if ((ctrlKey || metaKey) && (key !== "z" || shiftKey)) return;
    const item = target.closest("[data-episode]");
    const id = item ? Number(item.dataset.episode) : undefined;
    const group = item?.dataset.group && Number(item.dataset.group);
    const kind = group ? "suggestion" : "episode";
    if (item) last[kind] = item;
    if (key.startsWith("Arrow") || (item && (key === "Home" || key === "End"))) {
      event.preventDefault();
      return move(item, kind, key);
    }
    const ids = actions.along().length ? actions.along() : actions.along(id);
    const likely = item?.choices?.[Number(key) - 1];
    const act = {
      "/": actions.search,
      z: actions.undo,
      s: () => enter(group ? "episode" : "suggestion"),
      Escape: actions.deselect,
      ...(ids.length && { g: () => actions.pick(ids), o: () => actions.reject(ids), u: () => actions.unplace(ids) }),
      ...(item && { l: () => actions.show({ like: id }) }),
      ...(item && !group && { " ": () => actions.select(id, shiftKey) }),
      ...(group && { y: () => actions.place([id], group), n: () => actions.reject([id], group) }),
      ...(likely && { [key]: () => actions.place(actions.along(id), likely.cluster) }),
    }[key];
    if (!act) return;
    event.preventDefault();
    if (!event.repeat) act();
  };
}
