// Asking before something is destroyed or merged.

import { html } from "../core/preact.js";
import { createStore, useStore } from "../core/store.js";
import { Dialog } from "./dialog.js";

const asked = createStore(null);

/** Whether the person agrees to `{ title, text, yes, danger }`. While one question is open, another is declined. */
export function confirm(question) {
  return new Promise((resolve) => (asked.value ? resolve(false) : asked.set({ ...question, resolve })));
}

/** The focus begins on Cancel and the second click of a double click is ignored, so that no slip answers it. */
export function Confirm() {
  const question = useStore(asked);
  if (!question) return null;
  const { title, text, yes = "Yes", danger, resolve } = question;

  const answer = (agreed) => (event) => {
    if (event?.detail > 1) return;
    asked.set(null);
    resolve(agreed);
  };

  return html`
    <${Dialog} title=${title} onClose=${answer(false)}>
      ${text && html`<p>${text}</p>`}
      <div class="row answers">
        <button type="button" autofocus onClick=${answer(false)}>Cancel</button>
        <button type="button" class=${danger ? "danger" : "primary"} onClick=${answer(true)}>${yes}</button>
      </div>
    <//>
  `;
}
