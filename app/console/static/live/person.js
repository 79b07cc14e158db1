// The card of someone in view.

import { headline } from "../alarms/words.js";
import { html } from "../core/preact.js";
import { duration, hueOf, personOf, sentence, titleOf } from "../core/words.js";
import { Figure } from "../parts/figure.js";

const NOVELTY_SHOWN = 2; // thresholds, so that the threshold lies half way

export const keyOf = ({ sensor, body }) => JSON.stringify([sensor, body]);

const unseen = ({ novelty, cluster, guess }) => novelty === 0 && cluster == null && guess == null;
const percent = (share) => `${100 * Math.min(share, 1)}%`;

/** A heading and its remark. An alarm comes first, and only an open episode is stated as a fact. */
function doing(person) {
  const guess = person.guess != null && titleOf({ cluster: person.guess, name: person.guess_name });
  const unfamiliar = ["Something unfamiliar", guess && html`the nearest is <bdi>${guess}</bdi>`];
  if (person.alarm) return person.alarm === "unfamiliar" ? unfamiliar : [sentence(headline(person.alarm, true))];
  if (person.cluster != null) return [titleOf(person), `for ${duration(person.seconds)}`];
  if (unseen(person)) return ["Hard to see", "too few joints to judge"];
  return person.novelty > 1 ? unfamiliar : ["Not sure yet", guess && html`perhaps <bdi>${guess}</bdi>`];
}

function Novelty({ value }) {
  const verdict = value > 1 ? "Unfamiliar" : "Familiar";
  return html`
    <div class="live-novelty small ${value > 1 ? "over" : ""}">
      <div role="meter" aria-label="Novelty" aria-valuemin="0" aria-valuemax=${NOVELTY_SHOWN}
        aria-valuenow=${Math.min(value, NOVELTY_SHOWN).toFixed(1)} aria-valuetext=${verdict}
        title="How unlike all that it knows this is. Past the mark, it is unfamiliar.">
        <i style=${{ width: percent(value / NOVELTY_SHOWN) }} />
      </div>
      <span aria-hidden="true">${verdict}</span>
    </div>`;
}

function Timeline({ person, lately }) {
  const stretch = (each) => {
    const words = `${titleOf(each)}, for ${duration(each.began - each.ended)}`;
    const place = { right: percent(each.ended / lately), width: percent((Math.min(each.began, lately) - each.ended) / lately) };
    return html`
      <li class="hued" style=${{ "--hue": hueOf(each.cluster), ...place }} title=${words}>
        <bdi aria-hidden="true">${titleOf(each)}</bdi><span class="visually-hidden">${words}</span>
      </li>`;
  };
  return html`
    <div class="live-timeline">
      <ol aria-label="The last ${duration(lately)}">${person.timeline.map(stretch)}</ol>
      <div class="spread muted" aria-hidden="true"><span>${duration(lately)} ago</span><span>now</span></div>
    </div>`;
}

/** `person` is from the op `people`, and `several` says whether there is more than one sensor. */
export function PersonCard({ person, several, lately }) {
  const [who, [what, remark]] = [personOf(person, several), doing(person)];
  const hued = person.cluster != null && !person.alarm;
  return html`
    <article class="card live-person ${hued ? "hued" : ""} ${person.alarm ? "alarmed" : ""}" aria-label=${who}
      style=${hued ? { "--hue": hueOf(person.cluster) } : {}}>
      <div class="live-stage"><${Figure} person=${keyOf(person)} size=${180} label="${who} as a stick figure" /></div>
      <div class="live-about">
        <p class="live-who small"><bdi>${who}</bdi></p>
        <h3 title=${what} class=${what === person.name ? "" : "own"}><bdi>${what}</bdi></h3>
        <p class="live-remark muted">${remark}</p>
        ${person.alarm ? html`<span class="chip bad">Alarm</span>` : !unseen(person) && html`<${Novelty} value=${person.novelty} />`}
      </div>
      <p class="live-words">${!unseen(person) && sentence(person.description)}</p>
      <${Timeline} ...${{ person, lately }} />
    </article>`;
}
