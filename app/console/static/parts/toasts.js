// Brief word of what an action did, or why it failed.

import { html, useEffect, useState } from "../core/preact.js";
import { live } from "../core/socket.js";
import { createStore, useStore } from "../core/store.js";
import { StepButton, useSteps } from "./undo.js";

const [SHOWN_MS, ERROR_SHOWN_MS] = [8000, 15_000];

const shown = createStore([]);
let made = 0;

/** A new toast replaces the last one, but only an error replaces an error. `step` adds an Undo, and `link` has `text` and `href`. */
export function toast(text, { error = false, step, link } = {}) {
  const kept = shown.value.filter((other) => other.error && !error);
  shown.set([...kept, { id: ++made, instance: live.value.instance, text, error, step, link }]);
}

/** Steps are undone in order, so it is offered only while this one is the latest. */
function Undo({ step, instance }) {
  const { undo } = useSteps();
  return undo?.id === step && instance === live.value.instance && html`<${StepButton} op="undo" step=${undo}>Undo<//>`;
}

function Toast({ id, instance, text, error, step, link }) {
  const [inUse, setInUse] = useState(false);
  const dismiss = () => shown.set(shown.value.filter((other) => other.id !== id));
  useEffect(() => {
    const timer = inUse ? null : setTimeout(dismiss, error ? ERROR_SHOWN_MS : SHOWN_MS);
    return () => clearTimeout(timer);
  }, [inUse]);
  const [enter, leave] = [() => setInUse(true), () => setInUse(false)];
  return html`
    <div class="toast ${error ? "failed" : ""}" role=${error ? "alert" : null}
      onpointerenter=${enter} onpointerleave=${leave} onfocusin=${enter} onfocusout=${leave}>
      <p>${text}</p>
      ${link && html`<a href=${link.href} onClick=${dismiss}>${link.text}</a>`}
      ${step != null && html`<${Undo} step=${step} instance=${instance} />`}
      <button type="button" class="dismiss" aria-label="Dismiss this message" onClick=${dismiss}>×</button>
    </div>
  `;
}

export function Toasts() {
  const toasts = useStore(shown);
  return html`
    <section id="toasts" aria-label="Messages" aria-live="polite">
      ${toasts.map((each) => html`<${Toast} key=${each.id} ...${each} />`)}
    </section>
  `;
}
