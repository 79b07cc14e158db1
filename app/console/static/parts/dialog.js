// A modal dialog, which is open for as long as it is rendered.

import { html, useId, useLayoutEffect, useRef } from "../core/preact.js";
import { createStore, useStore } from "../core/store.js";
import { Toasts } from "./toasts.js";

const open = createStore([]);

/** All that is outside the topmost dialog is inert, so the toasts are shown `within` that one, if there is any. */
export function TopToasts({ within }) {
  return useStore(open, (ids) => ids.at(-1) === within) && html`<${Toasts} />`;
}

export function Dialog({ title, onClose, class: kind = "", children, ...attributes }) {
  const id = useId();
  const element = useRef(null);
  useLayoutEffect(() => {
    const [dialog, opener] = [element.current, document.activeElement];
    dialog.showModal();
    open.set([...open.value, id]);
    return () => {
      open.set(open.value.filter((other) => other !== id));
      dialog.close();
      opener.focus({ preventScroll: true });
    };
  }, []);

  function onCancel(event) {
    event.preventDefault();
    onClose();
  }

  // A browser closes it at a second Escape, whatever was done about the first.
  const onClosed = ({ target }) => target.isConnected && target.showModal();
  return html`
    <dialog ref=${element} class="card ${kind}" aria-labelledby=${id} onCancel=${onCancel} onClose=${onClosed} ...${attributes}>
      <h2 id=${id}>${title}</h2>
      ${children}
      <button type="button" class="quiet close" aria-label="Close" onClick=${() => onClose()}>×</button>
      <${TopToasts} within=${id} />
    </dialog>
  `;
}
