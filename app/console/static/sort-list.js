// Lists of episodes that keep their elements, and so their focus and their moving figures, across refreshes.

/** Make `parent` hold one element for each item, in order. `make(item)` returns an element with an `update(item)`. */
export function reconcile(parent, items, keyOf, make) {
  const old = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  const place = [...parent.children].findIndex((child) => child.contains(focused));
  const wanted = items.map((item) => {
    const key = String(keyOf(item));
    const child = old.get(key) ?? make(item);
    old.delete(key);
    child.dataset.key ??= key;
    child.update(item);
    return child;
  });
  for (const child of old.values()) child.remove();
  wanted.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
  if (focused && !parent.contains(document.activeElement)) {
    const heir = focused.isConnected ? focused : (wanted[place] ?? wanted.at(-1) ?? parent.closest("[tabindex]"));
    heir?.focus({ preventScroll: true });
  }
}

/** Tab stops once in a list, at `current` or else where it last did. The arrow keys do the rest. */
export function rove(list, current) {
  const items = [...list.children];
  current ??= items.find((item) => item.tabIndex === 0) ?? items[0];
  for (const item of items) item.tabIndex = item === current ? 0 : -1;
}

/** The item of a grid that an arrow key, Home or End leads to from `item`, if any. */
export function neighbour(items, item, key) {
  const index = items.indexOf(item);
  if (key === "Home" || key === "End") return items.at(key === "Home" ? 0 : -1);
  if (key === "ArrowLeft" || key === "ArrowRight") return items[index + (key === "ArrowLeft" ? -1 : 1)];
  const column = (each) => [...each.parentElement.children].filter((n) => n.offsetTop === each.offsetTop).indexOf(each);
  const onward = key === "ArrowDown" ? items.slice(index + 1) : items.slice(0, index).reverse();
  const wanted = column(item);
  return onward.find((each) => column(each) === wanted);
}
