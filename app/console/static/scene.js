// What has lately happened before the sensors, gathered from events. `at`, `from` and `to` are on the page's clock.

import { on } from "./service.js";

export const HISTORY_SECONDS = 60;
const QUIET_SECONDS = 4; // a little longer than the service waits, in case its word of a loss is missed
const LINGER_SECONDS = 20;
const TRACE_STEP = 0.1;
const [FILM_BEFORE, FILM_AFTER] = [0.7, 3.3]; // seconds of the sensor's clock around a discovery
const FILM_FRAMES = 120;
const NEWS_KEPT = 30;
const NOTICES_KEPT = 5;

export const scene = { link: null, status: null, people: new Map(), news: new Map(), notices: [] };
export const now = () => performance.now() / 1000;
export const present = (person) => !person.lost && now() - person.at < QUIET_SECONDS;

const keyOf = ({ sensor, body }) => JSON.stringify([sensor, body]);
let noticed = 0;

function personOf(event) {
  const id = keyOf(event);
  if (!scene.people.has(id)) {
    scene.people.set(id, { id, sensor: event.sensor, body: event.body, at: now(), recent: [], spans: [], trace: [] });
  }
  return scene.people.get(id);
}

on("activity", (activity) => {
  const person = personOf(activity);
  const at = now();
  const span = person.spans.at(-1);
  const unbroken = span && present(person);
  if (unbroken) span.to = at;
  if (!unbroken || span.cluster !== activity.cluster) person.spans.push({ cluster: activity.cluster, from: at, to: at });
  const point = person.trace.at(-1);
  if (point && at - point.at < TRACE_STEP) point.novelty = Math.max(point.novelty, activity.novelty);
  else person.trace.push({ at, novelty: activity.novelty, joined: unbroken });
  Object.assign(person, { activity, at, lost: Boolean(activity.furniture) });
});

on("skeleton", (skeleton) => {
  const person = personOf(skeleton);
  const near = ({ time }) => time < skeleton.time && time >= skeleton.time - FILM_BEFORE;
  person.recent = [...person.recent.filter(near).slice(-FILM_FRAMES), skeleton];
  for (const item of scene.news.values()) {
    if (!item.filming || item.person !== person) continue;
    const since = skeleton.time - item.time;
    const movedOn = since > FILM_BEFORE && person.activity?.cluster !== item.id;
    item.filming = since >= 0 && since < FILM_AFTER && !movedOn && item.frames.length < FILM_FRAMES;
    if (item.filming) item.frames.push(skeleton);
  }
});

on("novel", (novel) => {
  const person = personOf(novel);
  const frames = person.recent.filter(({ time }) => time < novel.time && time >= novel.time - FILM_BEFORE);
  scene.news.set(novel.cluster, { ...novel, id: novel.cluster, utc: Date.now() / 1000, person, frames, filming: true });
  if (scene.news.size > NEWS_KEPT) scene.news.delete(scene.news.keys().next().value);
});

on("cluster", ({ cluster, change, name, into }) => {
  if (name || change === "merged" || change === "forgotten") scene.news.delete(cluster);
  if (change !== "merged") return;
  for (const { spans } of scene.people.values()) {
    for (const span of spans) if (span.cluster === cluster) span.cluster = into;
  }
});

on("unusual", (event) => {
  scene.notices.unshift({ ...event, id: ++noticed, utc: Date.now() / 1000 });
  // Neither odd motions nor reminders crowd out a fall.
  const spare = scene.notices.findLastIndex(({ kind }) => kind !== "fall");
  if (scene.notices.length > NOTICES_KEPT) scene.notices.splice(spare, 1);
});

on("body", (event) => (personOf(event).lost = event.state === "lost"));
on("status", (status) => (scene.status = status));

on("link", (link) => {
  scene.link = link;
  if (link.connected) return;
  scene.status = null;
  for (const person of scene.people.values()) person.lost = true;
});

// Another model may give the same ids to other activities.
on("restart", () => {
  scene.people.clear();
  scene.news.clear();
});

setInterval(() => {
  const oldest = now() - HISTORY_SECONDS;
  for (const person of scene.people.values()) {
    if (now() - person.at > LINGER_SECONDS) scene.people.delete(person.id);
    person.spans = person.spans.filter(({ to }) => to > oldest);
    person.trace = person.trace.filter(({ at }) => at > oldest);
  }
  for (const item of scene.news.values()) item.filming &&= present(item.person);
}, 1000);

/** The skeletons seen around a cluster's discovery as a clip, or null if too few reached this page. */
export function filmOf(cluster) {
  const frames = scene.news.get(cluster)?.frames ?? [];
  return frames.length < 4 ? null : { times: frames.map(({ time }) => time), joints: frames.map(({ joints }) => joints) };
}
