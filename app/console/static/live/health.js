// How each sensor is, how far alarms can be trusted, and what was odd without being an alarm.

import { html } from "../core/preact.js";
import { useLive, useQuery } from "../core/service.js";
import { clock, count, duration, personOf, sentence } from "../core/words.js";

const ODD = { minutes: 5, shown: 3, every: 3000 };
const MOST_NAMED = 8; // sensors in a notice
const DOTS = { live: "good", starting: "warn", silent: "warn", suspended: "bad", reconnecting: "bad" };
const READINESS = {
  "not ready": "It reports falls, but has not yet seen enough to tell what is unfamiliar.",
  provisional: "It reports falls and what is unfamiliar. Until it has watched for longer, expect false alarms.",
  calibrated: "It reports falls and what is unfamiliar.",
};

function condition({ state, rate, bodies, age, dropped }) {
  const lead = {
    live: `${count(Math.round(rate), "frame")} a second · ${bodies} in view`,
    silent: `Silent for ${duration(age)}`,
  }[state] ?? sentence(state);
  return dropped ? `${lead} · ${count(dropped, "frame")} dropped` : lead;
}

/** The count of people leaves out whoever is before a sensor that has stopped, so that is said beside it. */
export function Unheard() {
  return html`
    <${Unwatched} states=${["silent", "reconnecting"]} why="No frames are arriving from" />
    <${Unwatched} states=${["suspended"]} why="The service is overloaded and has suspended" />`;
}

function Unwatched({ states, why }) {
  const stopped = ([, { state }]) => states.includes(state);
  const names = useLive(({ status }) => Object.entries(status?.sensors ?? {}).filter(stopped).map(([name]) => name));
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  const named = names.slice(0, MOST_NAMED).join(", ");
  return names.length > 0 && html`<p class="notice warn">${why} <bdi>${named}</bdi>${more}, so nobody there is watched.</p>`;
}

export function Health() {
  const status = useLive((live) => live.status);
  const sensors = Object.entries(status?.sensors ?? {});
  if (!sensors.length && !status?.rejected) return null;
  const row = ([name, sensor]) => html`
    <li key=${name}>
      <strong class="state" data-state=${DOTS[sensor.state]}><bdi>${name}</bdi></strong>
      <p class="muted small">${condition(sensor)}</p>
      ${sensor.error && sensor.error !== status.last_error && html`<p class="error small">${sentence(sensor.error)}</p>`}
    </li>`;
  return html`
    <section class="card live-health stack" aria-labelledby="live-sensors">
      <h2 id="live-sensors">Sensors</h2>
      <ul class="stack">${sensors.map(row)}</ul>
      ${status.rejected > 0 && html`<p class="error small">${count(status.rejected, "frame")} could not be read. The last: ${status.last_error}</p>`}
      <p class="muted small">${READINESS[status.readiness?.state]}</p>
    </section>`;
}

/** Brief, unfamiliar movements, which become neither an activity nor an alarm. */
export function OddMovements() {
  const since = 60 * (Math.floor(Date.now() / 60_000) - ODD.minutes);
  const { data } = useQuery("history", { topics: ["unusual"], since }, { every: ODD.every });
  const latest = data?.events.filter(({ kind }) => kind === "motion").slice(-ODD.shown).reverse() ?? [];
  const row = (event) => html`
    <li key=${event.number}>
      <strong><bdi>${personOf(event)}</bdi></strong> <span class="muted small">${clock(event.kept)}</span>
      <p class="muted small">${sentence(event.description)}</p>
    </li>`;
  return latest.length > 0 && html`
    <section class="card stack" aria-labelledby="live-odd">
      <h2 id="live-odd">Brief odd movements</h2>
      <ul class="stack">${latest.map(row)}</ul>
    </section>`;
}
