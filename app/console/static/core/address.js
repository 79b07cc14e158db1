// What is being looked at lives in the address, such as #sort?q=wave, so a reload, a link and Back all keep it.

import { createStore, useStore } from "./store.js";

function read() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query.join("?"))), view: view || "live" };
}

const address = createStore(read());
addEventListener("hashchange", () => address.set(read()));

/** The href of a view with these keys. Empty ones are left out. */
export function addressOf({ view, ...keys }) {
  const query = String(new URLSearchParams(Object.entries(keys).filter(([, value]) => value != null && value !== "")));
  return `#${view}${query && "?"}${query}`;
}

/** Changes some keys. Going to another view drops the rest. With `replace`, Back passes over the old address. */
export function go(changes, { replace = false } = {}) {
  const { view } = address.value;
  const next = addressOf((changes.view ?? view) === view ? { ...address.value, ...changes } : changes);
  if (next === location.hash) return;
  history[replace ? "replaceState" : "pushState"](null, "", next);
  address.set(read());
}

/** `[address, go]`. The address has its `view`, and its other keys as strings. */
export const useAddress = () => [useStore(address), go];
