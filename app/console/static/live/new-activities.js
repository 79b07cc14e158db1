// The activities that wait for a name, the newest first. A name is typed in a dialog, which nothing on the page can push.

import { act } from "../core/actions.js";
import { addressOf, useAddress } from "../core/address.js";
import { html, useRef } from "../core/preact.js";
import { useSteady } from "../core/steady.js";
import { ago, count, duration, hueOf, personOf, sentence, titleOf } from "../core/words.js";
import { Dialog } from "../parts/dialog.js";
import { Figure, Replay } from "../parts/figure.js";
import { NamePicker } from "../parts/name-picker.js";
import { keyOf } from "./person.js";

const SHOWN = 4;

/** Until an episode of it has ended there is no replay, so it shows whoever is doing it. */
function Example({ activity, doer, ...rest }) {
  const label = `An example of ${titleOf(activity)}`;
  return html`
    <div class="live-stage hued" style=${{ "--hue": hueOf(activity.id) }}>
      ${activity.example == null && doer
        ? html`<${Figure} person=${keyOf(doer)} size=${rest.size} label=${label} />`
        : html`<${Replay} episode=${activity.example} label=${label} ...${rest} />`}
    </div>`;
}

function seen({ episodes, seconds, last_seen }, doer, several) {
  if (doer) return `${personOf(doer, several)} is doing it now`;
  return [episodes > 0 && `${episodes === 1 ? "Once" : count(episodes, "time")}, for ${duration(seconds)}`, last_seen && ago(last_seen)].filter(Boolean).join(" · ");
}

function Naming({ activity, doer, close }) {
  const { description, difference, nearest_title } = useRef(activity).current; // new words would move the field
  async function save(name, existing) {
    const confirm = existing && {
      title: `Merge ${titleOf(activity)} into “${existing.name}”?`,
      text: "That name is in use. The two will be one activity, until you undo it.",
      yes: "Merge",
    };
    const reply = await act("name", { cluster: activity.id, name }, { confirm, done: ({ message }) => message });
    if (reply) close();
    return reply;
  }
  return html`
    <${Dialog} title="Name ${titleOf({ id: activity.id })}" class="live-dialog" onClose=${close}>
      <div class="live-naming">
        <${Example} ...${{ activity, doer }} size=${130} />
        <div>
          <p>${sentence(description)}</p>
          ${difference && html`<p class="muted small">Unlike <bdi>${nearest_title}</bdi>: ${difference}</p>`}
        </div>
      </div>
      <${NamePicker} label="Name" onPick=${save} draft="live-name-${activity.id}" exclude=${activity.id} prefer="new" autofocus />
      ${activity.name && html`<p class="muted">It is now called “<bdi>${activity.name}</bdi>”.</p>`}
    <//>`;
}

/** `known` is the query of all activities, the newest first. */
export function NewActivities({ known, people, several }) {
  const [address, go] = useAddress();
  const all = known.data?.clusters;
  const unnamed = all?.filter(({ name }) => name == null);
  const steady = useSteady(unnamed);
  const doerOf = ({ id }) => people.find(({ cluster }) => cluster === id);

  // If it is merged or forgotten while its name is being typed, the dialog stays, and the service answers for it.
  const open = useRef();
  const asked = (activity) => String(activity?.id) === address.name;
  open.current = all?.find(asked) ?? [open.current].find(asked);

  const card = (activity) => html`
    <li key=${activity.id} class="card live-activity" data-activity=${activity.id}>
      <${Example} activity=${activity} doer=${doerOf(activity)} size=${76} />
      <div>
        <div class="spread">
          <h3>${titleOf(activity)}</h3>
          <button aria-label="Name ${titleOf(activity)}" onClick=${() => go({ name: activity.id }, { replace: true })}>Name</button>
        </div>
        <p>${sentence(activity.description)}</p>
        <p class="muted small">${seen(activity, doerOf(activity), several)}</p>
      </div>
    </li>`;
  return html`
    <section class="live-new stack" aria-labelledby="live-new" tabindex="-1">
      <div class="spread">
        <h2 id="live-new">Waiting for a name</h2>
        ${steady.waiting > 0
          ? html`<button class="quiet" onClick=${steady.show}>Show ${steady.waiting} new</button>`
          : unnamed?.length > SHOWN && html`<a class="button quiet" href=${addressOf({ view: "activities", order: "newest" })}>All ${unnamed.length}</a>`}
      </div>
      <ul class="stack ${known.stale ? "stale" : ""}" inert=${known.stale} ...${steady.props}>${steady.items.slice(0, SHOWN).map(card)}</ul>
      ${unnamed?.length === 0 && html`
        <p class="muted">${all.length ? "Every activity has a name." : "None yet."} While it is learning, whatever is new appears here.</p>`}
      ${open.current && html`
        <${Naming} key=${open.current.id} activity=${open.current} doer=${doerOf(open.current)} close=${() => go({ name: null }, { replace: true })} />`}
    </section>`;
}
