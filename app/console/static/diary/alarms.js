// The day's alarms, answered or not, the newest first.

import { Alarm } from "../alarms/alarm.js";
import { html, useMemo, useState } from "../core/preact.js";
import { useSteady } from "../core/steady.js";

const AT_A_TIME = 4;

export function Alarms({ alarms, stale }) {
  const [shown, setShown] = useState(AT_A_TIME);
  const steady = useSteady(useMemo(() => [...alarms].reverse(), [alarms]));
  const rest = steady.items.length - shown;
  return html`<section class="card stack" tabindex="-1" aria-labelledby="diary-alarms">
    <div class="spread diary-heading">
      <h2 id="diary-alarms">The day's alarms</h2>
      ${steady.waiting > 0 && html`<button onClick=${steady.show}>Show ${steady.waiting} new</button>`}
    </div>
    <div class="alarm-list" ...${steady.props}>
      ${steady.items.slice(0, shown).map((alarm) => html`<${Alarm} key=${alarm.id} ...${{ alarm, stale }} />`)}
    </div>
    ${rest > 0 && html`<button onClick=${() => setShown(3 * shown)}>Show earlier alarms (${rest})</button>`}
  </section>`;
}
