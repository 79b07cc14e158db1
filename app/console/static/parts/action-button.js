// A button that runs one action.

import { useAction } from "../core/actions.js";
import { html } from "../core/preact.js";
import { useLive } from "../core/service.js";

const SLIP_MS = 500;
const SLIP_PIXELS = 12;
let last = { at: -Infinity };

/** Whether a click only repeats the one before it, which may have been meant for what has since gone from there. */
function isSlip({ detail, clientX: x, clientY: y, timeStamp: at, currentTarget: button }, target) {
  if (detail === 0) return false; // it came from the keyboard
  const near = at - last.at < SLIP_MS && Math.hypot(x - last.x, y - last.y) < SLIP_PIXELS;
  if (detail > 1 || (near && (button !== last.button || target !== last.target))) return true;
  last = { at, x, y, button, target };
  return false;
}

/** `confirm`, `done` and `fail` are as for `act`. It is never `disabled` in the browser's sense, which would drop the focus. */
export function ActionButton({ op, args, confirm, done, fail, onDone, disabled, children, ...attributes }) {
  const [run, working] = useAction();
  const off = useLive((live) => live.link !== "up") || Boolean(disabled);

  async function onClick(event) {
    if (off || working || isSlip(event, JSON.stringify([op, args]))) return;
    const reply = await run(op, args, { confirm, done, fail });
    if (reply) onDone?.(reply);
  }

  const onKeyDown = (event) => event.repeat && event.key === "Enter" && event.preventDefault();
  return html`
    <button type="button" aria-disabled=${off || working} aria-busy=${working} ...${{ onKeyDown, ...attributes, onClick }}>${children}</button>
  `;
}
