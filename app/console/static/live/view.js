// The Live view: who is there and what they do, what waits for a name, and how the sensors are.

import { html } from "../core/preact.js";
import { useLive, useQuery } from "../core/service.js";
import { count } from "../core/words.js";
import { ActionButton } from "../parts/action-button.js";
import { FirstSteps, ModelFile, Nobody } from "./guidance.js";
import { Health, OddMovements, Unheard } from "./health.js";
import { NewActivities } from "./new-activities.js";
import { PersonCard, keyOf } from "./person.js";

const EVERY_MS = 500; // words that change faster than this cannot be read
const CROWD = 3; // people, above which their cards are smaller

function Pause() {
  const frozen = useLive((live) => Boolean(live.status?.frozen));
  return html`<${ActionButton} op="freeze" args=${{ frozen: !frozen }}>${frozen ? "Resume learning" : "Pause learning"}<//>`;
}

function People({ scene, people, several }) {
  const furniture = scene ? scene.people.length - people.length : 0;
  const total = scene ? scene.total - furniture : 0;
  return html`
    <section class="live-people stack" aria-labelledby="live-people">
      <div class="spread">
        <h2 id="live-people">${total ? `${count(total, "person", "people")} in view` : "In view"}</h2>
        <${Pause} />
      </div>
      ${total === 0 && html`<${Nobody} known=${Boolean(scene)} />`}
      ${total > 0 && html`
        <${Unheard} />
        <div class="live-cards ${total > CROWD ? "crowd" : ""}">
          ${people.map((person) => html`<${PersonCard} key=${keyOf(person)} ...${{ person, several }} lately=${scene.lately} />`)}
        </div>`}
      ${total > people.length && html`<p class="muted">The first ${people.length} are shown. The others are watched too, and raise alarms.</p>`}
      ${furniture > 0 && html`<p class="muted">Taken for furniture, and ignored until it moves: ${count(furniture, "figure")}.</p>`}
    </section>`;
}

function Watching({ known }) {
  const { data, stale } = useQuery("people", {}, { every: EVERY_MS });
  const several = useLive((live) => Object.keys(live.status?.sensors ?? {}).length > 1);
  const scene = stale ? undefined : data;
  const people = scene?.people.filter((person) => !person.furniture) ?? [];
  return html`
    <div class="live">
      <${People} ...${{ scene, people, several }} />
      <div class="live-side stack">
        <${FirstSteps} known=${known.data} />
        <${NewActivities} ...${{ known, people, several }} />
      </div>
      <div class="stack"><${Health} /><${OddMovements} /></div>
    </div>`;
}

export default function Live() {
  const frames = useLive((live) => live.frames);
  const known = useQuery("clusters", { order: "newest" });
  return frames === false ? html`<${ModelFile} known=${known.data} />` : html`<${Watching} known=${known} />`;
}
