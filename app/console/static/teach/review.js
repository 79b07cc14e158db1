// A take that waits: its replay, the seconds that would be learned, what may be wrong with it, and what to do with it.

import { useAddress } from "../core/address.js";
import { html, useEffect, useId, useRef, useState } from "../core/preact.js";
import { ask, useLive } from "../core/service.js";
import { sentence } from "../core/words.js";
import { ActionButton } from "../parts/action-button.js";
import { Replay } from "../parts/figure.js";
import { toForm } from "./recorder.js";

const KINDS = {
  gesture: "A gesture: it starts each time that it is done.",
  lasting: "A lasting activity: it starts once, and goes on. For a gesture, rest before, between and after.",
};

export function Review({ take, choice, recording }) {
  const { name, seconds, kept, warnings } = take;
  const args = { take: take.take };
  const up = useLive((live) => live.link === "up");
  const [clip, setClip] = useState(null);
  useEffect(() => void (up && !clip && ask("clip", args).then(setClip, () => {})), [up]); // once, so that the replay runs on
  const [span, setSpan] = useState(null);
  const [, go] = useAddress();
  const [card, title] = [useRef(), useId()];
  const ready = take.take === recording.latest && !recording.current;
  useEffect(() => {
    if (!ready) return;
    card.current.focus({ preventScroll: true });
    card.current.scrollIntoView({ block: "nearest" });
  }, [ready]);

  const percent = (time) => `${(100 * time) / seconds}%`;
  return html`
    <section class="card stack teach-review" ref=${card} tabindex="-1" aria-labelledby=${title}>
      <h2 id=${title}>Keep this as “<bdi>${name}</bdi>”?</h2>
      <div class="teach-seen">
        <div>${clip && html`<${Replay} clip=${clip} span=${kept[span]} size=${200} label="Replay of the demonstration" controls />`}</div>
        <div class="stack">
          <p><b><bdi>${choice.titleFor(take)}</bdi>:</b> ${sentence(take.description)}.</p>
          <p class="muted small">${KINDS[take.kind]}</p>
          <div class="teach-kept" aria-hidden="true">
            ${kept.map(([from, to]) => html`<i style=${{ left: percent(from), width: percent(to - from) }} />`)}
          </div>
          <div class="row small" role="group" aria-label="Play only what is learned">
            <span class="muted">Learned from</span>
            ${kept.map(([from, to], index) => html`
              <button type="button" aria-pressed=${index === span} onClick=${() => setSpan(index === span ? null : index)}>
                ${from.toFixed(1)}–${to.toFixed(1)} s
              </button>
            `)}
          </div>
        </div>
      </div>
      ${warnings.map((warning) => html`<p class="notice warn">${warning}</p>`)}
      <div class="row">
        <${ActionButton} op="keep" args=${args} class=${warnings.length ? "" : "primary"}
          done=${(reply) => `Kept as an example of “${reply.name}”.`}
          onDone=${(reply) => (go({ name: reply.name }, { replace: true }), toForm())}>${warnings.length ? "Keep anyway" : "Keep"}<//>
        <${ActionButton} op="cancel" args=${args} class=${warnings.length ? "primary" : ""} disabled=${Boolean(recording.current)}
          onDone=${() => recording.start(name)}>Record it again<//>
        <${ActionButton} op="cancel" args=${args} class="quiet" onDone=${toForm}>Throw away<//>
      </div>
    </section>
  `;
}
