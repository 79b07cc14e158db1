import { html, useEffect, useRef, useState } from "../core/preact.js";

const PAUSE_MS = 250;

/** A field for words that live in the address. It calls `onSearch` after a pause in the typing, or on Enter. */
export function SearchField({ label, placeholder = label, value = "", onSearch, onEnter }) {
  const [typed, setTyped] = useState(null); // until the address has it
  const timer = useRef();
  useEffect(() => () => clearTimeout(timer.current), []);

  function search(text) {
    clearTimeout(timer.current);
    onSearch(text);
    setTyped(null);
  }
  function onInput({ target }) {
    setTyped(target.value);
    clearTimeout(timer.current);
    timer.current = setTimeout(search, PAUSE_MS, target.value);
  }
  function onKeyDown({ key, target, isComposing }) {
    if (key !== "Enter" || isComposing) return;
    search(target.value);
    onEnter?.();
  }
  const onBlur = ({ target }) => typed !== null && search(target.value);
  const props = { value: typed ?? value, placeholder, onInput, onKeyDown, onBlur };
  return html`<input type="search" maxlength="500" dir="auto" aria-label=${label} ...${props} />`;
}
