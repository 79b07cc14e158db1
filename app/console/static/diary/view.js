// The Diary view: one day, which the address names along with any chosen activity and open stretch.

import { useAddress } from "../core/address.js";
import { html, useMemo } from "../core/preact.js";
import { useQuery } from "../core/service.js";
import { count, duration, sentence, titleOf } from "../core/words.js";
import { Alarms } from "./alarms.js";
import { FIRST_DAY, ZONE, dayOf, daysAfter, hourOf, isDay, longDay, today } from "./days.js";
import { Stretch } from "./stretch.js";
import { Overview, People, keyOf, peopleOf } from "./timeline.js";
import { Totals, Usual } from "./totals.js";

const REFRESH = 5000; // milliseconds; a stretch that goes on grows without any word from the service
const CLOSED = { person: null, at: null };

function summaryOf({ in_view: seconds, alarms }) {
  const waiting = alarms.filter((alarm) => alarm.acknowledged === null).length;
  const seen = seconds ? `People were in view for ${duration(seconds)}.` : "Nobody was seen.";
  return `${seen} ${alarms.length ? count(alarms.length, "alarm") : "No alarms"}${waiting ? `, ${waiting} not acknowledged` : ""}.`;
}

function Day({ diary, day, stale, address, go }) {
  const titles = useMemo(() => new Map(diary.activities.map((each) => [each.cluster, titleOf(each)])), [diary]);
  const activity = titles.has(Number(address.activity)) ? Number(address.activity) : null;
  const people = useMemo(() => peopleOf(diary, activity), [diary, activity]);
  const person = people.find((each) => each.key === address.person && each.stretches.length);
  const onOpen = (stretch) => {
    const at = (stretch.start + Math.min((stretch.end - stretch.start) / 2, 1)).toFixed(3);
    go({ person: keyOf(stretch), at }, { replace: Boolean(person) });
  };
  return html`
    <${Overview} ...${{ diary, day, activity, onOpen }} />
    ${people.length > 0
      ? html`<div class="diary-columns">
          <${People} ...${{ people, activity, titles, onOpen }} onAll=${() => go({ activity: null })} />
          <div class="stack">
            <${Usual} diary=${diary} />
            <${Totals} ...${{ diary, activity }} onChoose=${(id) => go({ activity: id })} />
          </div>
        </div>`
      : diary.usual_days > 0 && html`<${Usual} diary=${diary} />`}
    ${diary.alarms.length > 0 && html`<${Alarms} alarms=${diary.alarms} stale=${stale} />`}
    ${person &&
    html`<${Stretch} ...${{ person, onOpen }} at=${Number(address.at) || 0} activities=${diary.activities} onClose=${() => go(CLOSED)} />`}
  `;
}

export default function Diary() {
  const [address, go] = useAddress();
  const day = isDay(address.day) ? address.day : today();
  const span = { since: hourOf(day, 0), until: hourOf(day, 24), zone: ZONE };
  const { data, error, stale } = useQuery("diary", span, { every: day === today() ? REFRESH : undefined, keep: false });
  const turn = (to, options) => isDay(to) && go({ day: to === today() ? null : to, activity: null, ...CLOSED }, options);
  const last = data && !data.people.length && data.seen_before && dayOf(data.seen_before);
  return html`<div class="diary stack" aria-busy=${!data && !error}>
    <div class="spread diary-top">
      <div>
        <h2>${longDay(day)}</h2>
        <p class="muted">${data ? summaryOf(data) : error ? sentence(error.message) : "Reading the diary…"}</p>
      </div>
      <div class="row" role="group" aria-label="Choose a day">
        <button aria-label="Earlier day" onClick=${() => turn(daysAfter(day, -1))}>‹</button>
        <input type="date" aria-label="Day" min=${FIRST_DAY} value=${day} onChange=${(event) => turn(event.target.value, { replace: true })} />
        <button aria-label="Later day" onClick=${() => turn(daysAfter(day, 1))}>›</button>
        <button aria-disabled=${day === today()} onClick=${() => turn(today())}>Today</button>
      </div>
    </div>
    ${data && html`<div class="stack ${stale ? "stale" : ""}"><${Day} key=${day} diary=${data} ...${{ day, stale, address, go }} /></div>`}
    ${data?.people.length === 0 &&
    html`<div class="empty">
      <p>The diary tells who did what, when and for how long. It fills by itself while someone is in view.</p>
      ${last && html`<button onClick=${() => turn(last)}>Go to ${longDay(last)}, when someone was last seen</button>`}
    </div>`}
  </div>`;
}
