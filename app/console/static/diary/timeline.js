// The day as each sensor saw it, and each person's time in view. A click on either opens the stretch under it.

import { html, useMemo, useState } from "../core/preact.js";
import { useSteady } from "../core/steady.js";
import { duration, hueOf, personOf } from "../core/words.js";
import { hourOf, timeOf } from "./days.js";
import { Strip, momentAt, nearest, placed } from "./strip.js";

const HOURS = [0, 3, 6, 9, 12, 15, 18, 21, 24];
const AT_A_TIME = 6; // people
const MOST_MARKS = 200; // alarms on one strip

export const keyOf = ({ sensor, body }) => JSON.stringify([sensor, body]);

/** The diary's people, the last to arrive first, each with their stretches of `activity` or of any. */
export function peopleOf(diary, activity) {
  const people = new Map(diary.people.map((each) => [keyOf(each), { ...each, key: keyOf(each), all: [], alarms: [] }]));
  for (const stretch of diary.timeline) people.get(keyOf(stretch)).all.push(stretch);
  for (const alarm of diary.alarms) people.get(keyOf(alarm))?.alarms.push(alarm);
  return [...people.values()]
    .map((person) => ({
      ...person,
      span: person.all.length ? [person.all[0].start, person.all.at(-1).end] : [0, 0],
      stretches: activity ? person.all.filter((stretch) => stretch.cluster === activity) : person.all,
    }))
    .filter((person) => !activity || person.stretches.length)
    .sort((one, other) => other.span[0] - one.span[0]);
}

function Marks({ alarms, span }) {
  const places = new Set(alarms.map((alarm) => Math.round(parseFloat(placed(span, alarm.utc).left) * (MOST_MARKS / 100))));
  return [...places].map((place) => html`<i class="diary-mark" style=${{ left: `${(100 * place) / MOST_MARKS}%` }} />`);
}

/** A button, if there is any stretch to open. */
function Track({ label, stretches, span, onOpen, children }) {
  if (!stretches.length) return html`<div class="diary-track">${children}</div>`;
  const open = (event) => onOpen(stretches[nearest(stretches, momentAt(event, span))]);
  return html`<button class="diary-track" aria-label=${label} onClick=${open}>${children}</button>`;
}

function Sensor({ sensor, diary, activity, onOpen }) {
  const span = [diary.since, diary.until];
  const [all, empty, silent, alarms] = useMemo(
    () => [diary.timeline, diary.empty, diary.silent, diary.alarms].map((list) => list.filter((each) => each.sensor === sensor)),
    [diary, sensor],
  );
  const stretches = useMemo(() => all.filter((each) => !activity || each.cluster === activity), [all, activity]);
  const lasted = (list) => duration(list.reduce((sum, { start, end }) => sum + end - start, 0));
  return html`<div>
    <p class="spread small">
      <b><bdi>${sensor}</bdi></b>
      <span class="muted">Nobody in view for ${lasted(empty)}, no frames for ${lasted(silent)}</span>
    </p>
    <${Track} label="Replay the day on ${sensor}" stretches=${stretches} span=${span} onOpen=${onOpen}>
      <${Strip} kind="silent" stretches=${silent} span=${span} />
      <${Strip} kind="nobody" stretches=${empty} span=${span} />
      <${Strip} stretches=${stretches} span=${span} />
      <${Marks} alarms=${alarms} span=${span} />
    <//>
  </div>`;
}

export function Overview({ diary, day, activity, onOpen }) {
  const sensors = [...new Set([...diary.people, ...diary.empty, ...diary.silent].map((each) => each.sensor))].sort();
  const span = [diary.since, diary.until];
  if (!sensors.length) return null;
  return html`<section class="card diary-day" aria-label="The whole day">
    ${sensors.map((sensor) => html`<${Sensor} key=${sensor} ...${{ sensor, diary, activity, onOpen }} />`)}
    <div class="diary-hours muted small" aria-hidden="true">
      ${HOURS.map((hour) => html`<span style=${placed(span, hourOf(day, hour))}>${timeOf(hourOf(day, hour))}</span>`)}
    </div>
    <p class="row muted small diary-legend">
      <span><i class="someone" />An activity</span><span><i class="nobody" />Nobody in view</span>
      <span><i class="silent" />No frames</span><span><i class="diary-mark" />Alarm</span>
    </p>
  </section>`;
}

function Person({ person, withSensor, titles, onOpen }) {
  const { span, stretches, alarms } = person;
  const [name, style] = [personOf(person, withSensor), span[1] - span[0] < 600 ? "medium" : "short"];
  const most = person.activities.slice(0, 3);
  return html`<li>
    <div class="spread">
      <h3><bdi>${name}</bdi></h3>
      <span class="muted small">
        ${person.all.length > 0 && `${timeOf(span[0], style)} to ${timeOf(span[1], style)} · `}${duration(person.seconds)} in view
      </span>
    </div>
    ${stretches.length > 0 &&
    html`<${Track} label="Replay ${name}" stretches=${stretches} span=${span} onOpen=${onOpen}>
      <${Strip} stretches=${stretches} span=${span} />
      <${Marks} alarms=${alarms} span=${span} />
    <//>`}
    <p class="row muted small diary-legend">
      ${most.map(
        ({ cluster, seconds }) => html`<span class="hued" style=${{ "--hue": hueOf(cluster) }}>
          <i /><bdi>${titles.get(cluster)}</bdi>: ${duration(seconds)}
        </span>`,
      )}
      ${person.activities.length > most.length && html`<span>and ${person.activities.length - most.length} more</span>`}
      ${!most.length && "Nothing was recognised."}
    </p>
  </li>`;
}

export function People({ people, activity, titles, onOpen, onAll }) {
  const [shown, setShown] = useState(AT_A_TIME);
  const steady = useSteady(people, { key: (person) => person.key, reset: activity });
  const withSensor = new Set(people.map((person) => person.sensor)).size > 1;
  const rest = steady.items.length - shown;
  return html`<section class="card stack" tabindex="-1" aria-labelledby="diary-people">
    <div class="spread diary-heading">
      <h2 id="diary-people">People</h2>
      ${steady.waiting > 0 && html`<button onClick=${steady.show}>Show ${steady.waiting} new</button>`}
    </div>
    <p class="muted small">Choose a moment to replay it. Someone who leaves and comes back counts as a new person.</p>
    ${activity &&
    html`<p class="notice spread"><span>Only <bdi>${titles.get(activity)}</bdi></span><button onClick=${onAll}>Show everything</button></p>`}
    <ul class="diary-list" ...${steady.props}>
      ${steady.items.slice(0, shown).map((person) => html`<${Person} key=${person.key} ...${{ person, withSensor, titles, onOpen }} />`)}
    </ul>
    ${rest > 0 && html`<button onClick=${() => setShown(3 * shown)}>Show earlier people (${rest})</button>`}
  </section>`;
}
