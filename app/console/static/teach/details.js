// What can be changed about one name: its sensitivity, and its examples.

import { act } from "../core/actions.js";
import { html, useId, useRef, useState } from "../core/preact.js";
import { useLive, useQuery } from "../core/service.js";
import { useSteady } from "../core/steady.js";
import { duration, sentence } from "../core/words.js";
import { ActionButton } from "../parts/action-button.js";
import { Replay } from "../parts/figure.js";

const SENSITIVITIES = [0.25, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1, 1.05, 1.1, 1.2, 1.35, 1.5, 2, 3, 4];
const SETTLING_MS = 400; // so that several presses of an arrow key are one change
const PAGE = 12;
const MOST = 500; // that the service lists at a time
const ENOUGH = 3;
const KINDS = { gesture: "A gesture", lasting: "A lasting activity" };
const STARTS = { auto: "as its examples suggest", gesture: "each time that it is done", lasting: "once, and goes on" };

export function Details({ cluster, canRecord, record }) {
  const { name, kind, parts, settings, examples } = cluster;
  const waits = [
    settings.hold > 0 && `It must be held for ${settings.hold} s before it starts.`,
    settings.cooldown > 0 && `It does not start again within ${settings.cooldown} s.`,
  ];
  return html`
    <div class="teach-details stack" tabindex="-1">
      <p class="muted small">
        ${[`${sentence(cluster.description)}.`, kind && `${KINDS[kind]}, recognised by ${new Intl.ListFormat("en").format(parts)}.`, ...waits].filter(Boolean).join(" ")}
      </p>
      <${Sensitivity} cluster=${cluster} />
      <${Kind} cluster=${cluster} />
      <div class="spread">
        <h3>Examples</h3>
        <button type="button" disabled=${!canRecord} onClick=${record}>Record another</button>
      </div>
      ${examples < ENOUGH && html`<p class="muted small">${examples ? "Three examples do much better than one." : html`“<bdi>${name}</bdi>” has no meter until it has an example.`}</p>`}
      <${Examples} cluster=${cluster} />
    </div>
  `;
}

function Sensitivity({ cluster: { id, name, settings } }) {
  const up = useLive((live) => live.link === "up");
  const [moved, setMoved] = useState(null); // where the slider is, until the service has that value
  const timer = useRef();
  const input = useId();
  const value = moved ?? settings.sensitivity;
  const gaps = SENSITIVITIES.map((each) => Math.abs(each - value));
  const valueOf = (event) => SENSITIVITIES[event.target.value];

  function onChange(event) {
    const sensitivity = valueOf(event);
    clearTimeout(timer.current);
    timer.current = setTimeout(async () => {
      await act("configure", { group: id, sensitivity }, { done: `The sensitivity of “${name}” is now ${sensitivity}.` });
      setMoved((now) => (now === sensitivity ? null : now));
    }, SETTLING_MS);
  }

  return html`
    <div class="teach-sensitivity">
      <label for=${input}>Sensitivity <b>${value}</b></label>
      <input id=${input} type="range" min="0" max=${SENSITIVITIES.length - 1} value=${gaps.indexOf(Math.min(...gaps))} disabled=${!up}
        aria-valuetext=${value} onInput=${(event) => setMoved(valueOf(event))} onChange=${onChange} />
      <span class="spread muted small" aria-hidden="true"><span>Fewer wrong starts</span><span>Fewer misses</span></span>
    </div>
  `;
}

function Kind({ cluster: { id, name, settings } }) {
  const [picked, setPicked] = useState(null); // until the service has it

  async function onChange({ target: { value: kind } }) {
    setPicked(kind);
    await act("configure", { group: id, kind }, { done: `“${name}” now starts ${STARTS[kind]}.` });
    setPicked((now) => (now === kind ? null : now));
  }

  return html`
    <label class="teach-choice">
      Starts
      <select value=${picked ?? settings.kind ?? "auto"} onChange=${onChange}>
        ${Object.entries(STARTS).map(([kind, words]) => html`<option value=${kind}>${words}</option>`)}
      </select>
    </label>
  `;
}

function Examples({ cluster: { id, name } }) {
  const [shown, setShown] = useState(PAGE);
  const { data, stale } = useQuery("episodes", { cluster: id, state: "placed", count: shown, likely: false });
  const steady = useSteady(stale ? undefined : data?.episodes, { reset: shown });
  const last = { title: "Remove the last example?", text: `“${name}” is learned from its examples.`, yes: "Remove", danger: true };
  return html`
    <ul class="teach-examples" ...${steady.props}>
      ${steady.items.map((example) => html`
        <li key=${example.id} title=${sentence(example.description)}>
          <${Replay} episode=${example.id} size=${96} label=${example.description} />
          <span class="muted small">${duration(example.seconds)}</span>
          <${ActionButton} op="unplace" args=${{ episodes: [example.id] }} class="quiet" aria-label=${`Remove example ${example.id}`}
            confirm=${data?.total === 1 ? last : undefined} done=${`Removed an example of “${name}”.`}>Remove<//>
        </li>
      `)}
    </ul>
    ${steady.waiting > 0 && html`<button type="button" onClick=${steady.show}>Show ${steady.waiting} new</button>`}
    ${Math.min(data?.total, MOST) > shown && html`<button type="button" onClick=${() => setShown(Math.min(2 * shown, MOST))}>Show more</button>`}
  `;
}
