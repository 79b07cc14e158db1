// A value that several components share.

import { useLayoutEffect, useReducer, useRef } from "./preact.js";

export function createStore(value) {
  const watchers = new Set();
  const store = {
    value,
    set(next) {
      store.value = next;
      for (const watcher of [...watchers]) watcher(next);
    },
    watch(watcher) {
      watchers.add(watcher);
      return () => void watchers.delete(watcher);
    },
  };
  return store;
}

/** A function that renders the component again. */
export const useRender = () => useReducer((count) => count + 1, 0)[1];

/** The store's value, or what `select` takes from it. A selection keeps its identity for as long as its JSON is the same. */
export function useStore(store, select) {
  const render = useRender();
  const own = useRef({}).current;
  own.take = () => {
    const value = select ? select(store.value) : store.value;
    const mark = select ? JSON.stringify(value) : value;
    if (mark === own.mark) return false;
    Object.assign(own, { value, mark });
    return true;
  };
  own.take();
  useLayoutEffect(() => {
    const check = () => own.take() && render();
    check();
    return store.watch(check);
  }, [store]);
  return own.value;
}
