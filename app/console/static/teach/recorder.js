// The card in which a demonstration is recorded: who is in view, the name, the countdown and the time that is left.

import { useAddress } from "../core/address.js";
import { html, useEffect, useLayoutEffect, useRef } from "../core/preact.js";
import { useLive } from "../core/service.js";
import { useSteady } from "../core/steady.js";
import { Figure } from "../parts/figure.js";
import { NamePicker } from "../parts/name-picker.js";

const LENGTHS = [3, 5, 10, 15];

/** To its button, since its field would bring up a phone's keyboard. */
export const toForm = () => document.querySelector(".teach-form button")?.focus();

export function Recorder({ choice, recording }) {
  const frames = useLive((live) => live.frames);
  const [address] = useAddress();
  const { current, problem } = recording;
  const returning = useRef(false);

  // The form gets the focus back after a countdown that was cancelled or failed. A new take's review takes it from there.
  useLayoutEffect(() => {
    if (!current && returning.current) toForm();
    returning.current = Boolean(current) && current.take === recording.latest;
  }, [current?.take]);

  function onPick(name) {
    recording.start(name);
    return false; // the name stays, for the next take
  }

  return html`
    <section class="card stack" aria-labelledby="teach-record-title">
      <h2 id="teach-record-title">Record a demonstration</h2>
      ${frames
        ? html`
            <${People} choice=${choice} locked=${Boolean(current) && !current.countdown} />
            <p class="teach-whom state" data-state=${choice.whom ? "good" : "warn"} role="status">${choice.says}</p>
            <div class="teach-controls">
              <div class="teach-form" inert=${Boolean(current)}>
                <${NamePicker} label="What will you show?" placeholder="such as waving" submit="Record" draft="teach-name"
                  initial=${address.name ?? ""} onPick=${onPick} />
                <label class="teach-choice">
                  For
                  <select value=${recording.seconds} onChange=${(event) => recording.setLength(event.target.value)}>
                    ${LENGTHS.map((seconds) => html`<option value=${seconds}>${seconds} seconds</option>`)}
                  </select>
                </label>
                <p class="muted small">After a countdown of three, show it once or a few times, and rest before and after. Nothing is learned until you keep it.</p>
              </div>
              ${current && html`<${Progress} current=${current} own=${current.take === recording.latest} cancel=${recording.cancel} />`}
            </div>
            ${problem && html`<p class="notice bad" role="alert">${problem}</p>`}
          `
        : html`<p class="muted">This console shows a model file, which no sensor feeds. To record, start <code>posewords serve</code> on that file, and open its console.</p>`}
    </section>
  `;
}

function People({ choice, locked }) {
  const { people, person, chosen, titleFor, choose } = choice;
  const steady = useSteady(people, { key: ({ key }) => key, hold: true });
  if (people.length < 2 && !chosen && steady.items.length < 2) {
    const [only] = people;
    return html`<div class="teach-stage">${only && html`<${Figure} key=${only.key} person=${only.key} size=${190} label=${titleFor(only)} />`}</div>`;
  }
  // Those who come are shown at once, but after the others, and nobody's place is given up under the hand.
  const shown = [...steady.items, ...people.filter(({ key }) => !steady.items.some((each) => each.key === key))];
  return html`
    <fieldset class="teach-stage" disabled=${locked} ...${steady.props}>
      <legend class="visually-hidden">Whom to record</legend>
      <div class="teach-people">
        ${shown.map((one) => html`
          <label key=${one.key} class="teach-person" inert=${!people.some(({ key }) => key === one.key)}>
            <${Figure} person=${one.key} size=${shown.length > 3 ? 84 : 108} />
            <span><input type="radio" name="teach-person" checked=${one.key === person?.key} onChange=${() => choose(one)} /> <bdi>${titleFor(one)}</bdi></span>
          </label>
        `)}
      </div>
      <label class="teach-anyone"><input type="radio" name="teach-person" checked=${!chosen} onChange=${() => choose(null)} /> Whoever moves most</label>
    </fieldset>
  `;
}

// The focus goes to the panel and not to its button, so that a second Enter does nothing.
function Progress({ current: { name, countdown, left, seconds }, own, cancel }) {
  const panel = useRef();
  useLayoutEffect(() => void ((own || document.activeElement.closest(".teach-form")) && panel.current.focus()), []);
  useEffect(() => {
    const onKey = (event) => event.key === "Escape" && own && !document.querySelector("dialog[open]") && cancel();
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
  return html`
    <div class=${`teach-progress ${countdown ? "" : "recording"}`} ref=${panel} tabindex="-1">
      <strong aria-hidden="true">${countdown || Math.ceil(left) || "…"}</strong>
      <div class="stack">
        <p role="status">${countdown ? "Get ready for" : "Recording"} “<bdi>${name}</bdi>”</p>
        <progress max=${seconds} value=${seconds - left} aria-label="Seconds recorded" />
        <button type="button" onClick=${(event) => event.detail > 1 || cancel()}>Cancel</button>
      </div>
    </div>
  `;
}
