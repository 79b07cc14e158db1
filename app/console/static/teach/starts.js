// The latest starts of names, each of which can be marked as wrong.

import { html, useState } from "../core/preact.js";
import { useSteady } from "../core/steady.js";
import { clock, duration, hueOf } from "../core/words.js";
import { ActionButton } from "../parts/action-button.js";
import { Figure, Replay } from "../parts/figure.js";

const FEW = 5;

export function Starts({ starts, choice: { people, titleFor } }) {
  const [all, setAll] = useState(false);
  const steady = useSteady(starts, { reset: all });
  return html`
    <section class="card stack teach-starts" aria-labelledby="teach-starts-title" tabindex="-1">
      <div class="spread">
        <h2 id="teach-starts-title">Latest starts</h2>
        ${steady.waiting > 0 && html`<button type="button" onClick=${steady.show}>Show ${steady.waiting} new</button>`}
      </div>
      ${starts?.length === 0 && html`<p class="muted">No name has started lately. When one starts that should not have, mark it here, and it learns from that.</p>`}
      <ul ...${steady.props}>
        ${steady.items.slice(0, all ? undefined : FEW).map(({ id, cluster, name, utc, seconds, wrong, ...person }) => html`
          <li key=${id} class="hued" style=${{ "--hue": hueOf(cluster) }} tabindex="-1">
            ${seconds === null
              ? html`<${Figure} person=${people.find(({ sensor, body }) => sensor === person.sensor && body === person.body)?.key} size=${56} />`
              : html`<${Replay} episode=${id} version=${wrong} size=${56} label=${`Replay of “${name}”`} />`}
            <div>
              <b><bdi>${name}</bdi></b>
              <p class="muted small"><bdi>${titleFor(person)}</bdi> · ${clock(utc)} · ${seconds === null ? "going on" : duration(seconds)}</p>
            </div>
            ${wrong
              ? html`<span class="chip">Marked wrong</span>`
              : html`<${ActionButton} op="wrong" args=${{ episode: id }} aria-label=${`Wrong start of “${name}” at ${clock(utc)}`}
                  done=${`Marked a start of “${name}” as wrong.`}>Wrong start<//>`}
          </li>
        `)}
      </ul>
      ${steady.items.length > FEW && html`<button type="button" class="quiet" onClick=${() => setAll(!all)}>${all ? "Show fewer" : `Show all ${steady.items.length}`}</button>`}
    </section>
  `;
}
