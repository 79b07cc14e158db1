// Typed text that outlasts a reload of its tab.

import { useMemo } from "./preact.js";
import { useRender } from "./store.js";

/** A browser may refuse storage, and the text then lasts only as long as its field. */
function stored(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

/** `[text, setText]`. Text that equals `initial`, or has no `key`, is not stored. */
export function useDraft(key, initial = "") {
  const render = useRender();
  const name = key && `draft ${key}`;
  const draft = useMemo(() => ({ text: name ? stored((storage) => storage.getItem(name)) : null }), [name]);
  function setText(text) {
    draft.text = text === initial ? null : text;
    if (name) stored((storage) => (text === initial ? storage.removeItem(name) : storage.setItem(name, text)));
    render();
  }
  return [draft.text ?? initial, setText];
}
