// What stands above every view: the views' links, undo and redo, the link's state, and troubles that last.

import { html } from "../core/preact.js";
import { useLive } from "../core/service.js";
import { sentence } from "../core/words.js";
import { ActionButton } from "./action-button.js";
import { StepButton, useSteps } from "./undo.js";

const LINKS = { connecting: ["warn", "Connecting"], up: ["good", "Connected"], down: ["bad", "Not connected"] };
const ARROW = "M8 4 4 8l4 4M4 8h8a4 4 0 0 1 0 8H9";

function Step({ op, step }) {
  const label = step ? `${sentence(op)} ${step.description}` : `Nothing to ${op}`;
  return html`
    <${StepButton} op=${op} step=${step} class="quiet step ${op}" title=${label} aria-label=${label}>
      <svg viewBox="0 0 20 20" aria-hidden="true"><path d=${ARROW} /></svg>
      <span>${step ? label : sentence(op)}</span>
    <//>
  `;
}

export function Header({ views, current }) {
  const { undo, redo } = useSteps();
  const [state, words] = useLive(({ link, frames }) => (link === "up" && !frames ? ["good", "Model file"] : LINKS[link]));
  return html`
    <header id="bar">
      <span class="brand"><img src="static/icon.svg" alt="" width="26" height="26" /><span>posewords</span></span>
      <nav aria-label="Views">
        ${views.map((view) => html`<a href="#${view}" aria-current=${view === current ? "page" : null}>${sentence(view)}</a>`)}
      </nav>
      <div class="steps"><${Step} op="undo" step=${undo} /><${Step} op="redo" step=${redo} /></div>
      <span id="link" class="state" data-state=${state} role="status"><span>${words}</span></span>
    </header>
  `;
}

function troublesOf({ trouble, status }) {
  return [
    trouble && `${trouble} What is shown may be out of date, and no alarm can reach this page. It keeps trying.`,
    status?.save_error && `Changes are not being saved: ${status.save_error}`,
    status?.learn_error && `The taught names could not be learned: ${status.learn_error}`,
    status?.recording?.error && `The recording is failing: ${status.recording.error}`,
  ].filter(Boolean);
}

/** Each stays for as long as it is true. */
export function Troubles() {
  const troubles = useLive(troublesOf);
  const paused = useLive(({ status, frames }) => frames && status?.frozen);
  return html`
    ${troubles.map((text) => html`<p key=${text} class="notice bad" role="alert">${text}</p>`)}
    ${paused && html`
      <div class="notice warn spread">
        <p role="status"><strong>Learning is paused.</strong> No new activity is discovered.</p>
        <${ActionButton} op="freeze" args=${{ frozen: false }}>Resume<//>
      </div>
    `}
  `;
}
