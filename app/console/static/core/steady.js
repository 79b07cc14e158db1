// A list that does not move while someone is using it.

import { useRef } from "./preact.js";
import { useRender } from "./store.js";

const LINGER_MS = 400; // after a pointer or the focus has left
const TOUCH_LINGER_MS = 4000; // a finger leaves between any two taps

/**
 * `{ items, waiting, show, props, gone }`. Spread `props` on the list's element.
 *
 * While the pointer or the focus is in it, `items` keep their order, and newcomers are only counted in `waiting`, until
 * `show()` or a change of `reset`. One that leaves is dropped, or with `hold` keeps its place and is `gone(item)`.
 * One that comes back, as after an undo, takes its old place. While `list` is undefined, the last one stands.
 */
export function useSteady(list, { key = (item) => item.id, reset, hold = false } = {}) {
  const render = useRender();
  const own = useRef({ list: [], places: new Map(), element: null, pointer: false, timer: null, mark: null }).current;
  const mark = JSON.stringify([reset]);
  own.list = list ?? own.list;
  const present = new Map(own.list.map((item) => [key(item), item]));
  const inUse = own.timer || (own.element?.isConnected && (own.pointer || own.element.contains(document.activeElement)));
  const blank = ![...own.places.keys()].some((id) => hold || present.has(id));
  if (!inUse || blank || own.mark !== mark) own.places = new Map(present);
  if (list) own.mark = mark;
  for (const [id, item] of present) if (own.places.has(id)) own.places.set(id, item);

  function enter({ currentTarget, type }) {
    own.element = currentTarget;
    own.pointer ||= type === "pointerenter";
  }

  function leave({ type, pointerType }) {
    own.pointer &&= type !== "pointerleave";
    if (own.timer && type === "focusout") return;
    clearTimeout(own.timer);
    own.timer = setTimeout(() => render((own.timer = null)), pointerType === "touch" ? TOUCH_LINGER_MS : LINGER_MS);
  }

  return {
    items: [...own.places].filter(([id]) => hold || present.has(id)).map(([, item]) => item),
    waiting: [...present.keys()].filter((id) => !own.places.has(id)).length,
    show: () => render((own.mark = null)),
    gone: (item) => !present.has(key(item)),
    props: { onpointerenter: enter, onpointerleave: leave, onfocusin: enter, onfocusout: leave },
  };
}
