// The Live view: who is there and what they do, what is new, and how the sensors are.

import { demonstrate } from "./demonstrate.js";
import { ago, colour, count, duration, empty, h, keyed, say, toast } from "./dom.js";
import { replay } from "./figure.js";
import { contrast, example, known, nameForm, sentence, title, watch } from "./known.js";
import { personCard, who } from "./person.js";
import { filmOf, now, present, scene } from "./scene.js";
import { command } from "./service.js";

const UPDATE_MS = 100;
const PEOPLE_SHOWN = 12;
const MOMENT_SECONDS = 3;
const HEALTH = { live: "good", ended: "idle", starting: "warn", silent: "warn", reconnecting: "bad" };

function newsCard(item) {
  const frame = h("div", { class: "stage" });
  const when = h("span", { class: "muted" });
  const description = h("p");
  const difference = h("p", { class: "muted" });
  const drop = () => (item.dismissed = true);
  const dismiss = h("button", { class: "quiet", "aria-label": `Dismiss ${title(item.id)}`, onclick: drop }, "×");
  const head = h("header", {}, h("h3", {}, title(item.id)), when, dismiss);
  const props = { class: "card novel", "data-cluster": item.id, style: { "--tint": colour(item.id) } };
  const element = h("article", props, frame, h("div", {}, head, description, difference), nameForm(item.id, drop));
  let reel = null;

  function update() {
    say(when, ago(item.utc));
    say(description, sentence(item.description));
    say(difference, contrast(item) || "The first activity that it has seen.");
    // The replay begins with what there is, and is cut again as the film grows.
    const latest = item.filming ? item.frames.length >> 4 : "whole";
    if (latest !== reel) frame.replaceChildren(replay(async () => filmOf(item.id) ?? example(item.id), { size: 104 }));
    reel = latest;
  }
  return { element, update };
}

function sensorRow({ id }) {
  const name = h("strong", { class: "state" }, id);
  const detail = h("span", { class: "muted" });
  function update({ state, rate, bodies, age, dropped, error }) {
    const flow = state === "live" ? [`${Math.round(rate)} frames a second`, count(bodies, "person", "people")] : [];
    const lead = state === "silent" ? `Silent for ${duration(age)}` : sentence(state);
    name.dataset.state = HEALTH[state];
    say(detail, [lead, ...flow, dropped && `${dropped} dropped`, error].filter(Boolean).join(" · "));
  }
  return { element: h("li", {}, name, detail), update };
}

function noticeRow(notice) {
  const fall = notice.kind !== "motion";
  const what = { fall: "may have fallen", down: "has not got up" }[notice.kind] ?? "moved oddly";
  const when = h("span", { class: "muted" });
  const name = h("strong", { class: "state", "data-state": fall ? "bad" : "warn" }, `${who(notice)} ${what}`);
  const element = h("li", { role: fall ? "alert" : null }, name, when);
  return { element, update: () => say(when, `${sentence(notice.description)} · ${ago(notice.utc)}`) };
}

function troubles({ save_error, learn_error, rejected, last_error, recording }) {
  return [
    save_error && `The model is not being saved: ${save_error}`,
    learn_error && `The taught names could not be learned: ${learn_error}`,
    recording?.error && `Frames are not being recorded: ${recording.error}`,
    rejected && last_error && `${count(rejected, "message")} rejected. The last: ${last_error}`,
  ].filter(Boolean).join("\n");
}

async function toggleLearning() {
  try {
    const { frozen } = await command("freeze", { frozen: !scene.status.frozen });
    if (scene.status) scene.status.frozen = frozen;
    toast(frozen ? "Learning is paused: it answers with what it knows." : "It is learning again.");
  } catch (error) {
    toast(sentence(error.message));
  }
}

export function mount(root) {
  const [people, news] = [h("div", { class: "stack" }), h("div", { class: "stack news" })];
  const [sensors, notices] = [h("ul", { class: "rows" }), h("ul", { class: "rows" })];
  const [showPeople, showNews] = [keyed(people, personCard), keyed(news, newsCard)];
  const [showSensors, showNotices] = [keyed(sensors, sensorRow), keyed(notices, noticeRow)];
  const heading = h("h2");
  const freeze = h("button", { onclick: toggleLearning });
  const record = h("button", { class: "primary", onclick: demonstrate }, "Record a demonstration");
  const nobody = empty("Nobody is in view", "People appear here as soon as a sensor sees them.");
  const noSensor = h("p", { class: "muted" }, "None yet. Start the service with ", h("code", {}, "--source"), ", or send it frames.");
  const noNews = empty("Nothing new", "When someone does what it has not seen before, it appears here for you to name.");
  const unnamed = h("a", { href: "#activities" });
  const trouble = h("p", { class: "problem" });
  const unusual = h("section", { class: "card" }, h("h2", {}, "Unusual"), notices);
  const health = h("section", { class: "card" }, h("h2", {}, "Sensors"), sensors, noSensor, trouble);
  const page = h(
    "div",
    { class: "live" },
    h("section", { class: "watching" }, h("div", { class: "heading" }, heading, freeze, record), people, nobody),
    h("section", { class: "finding" }, h("div", { class: "heading" }, h("h2", {}, "New activities"), unnamed), news, noNews),
    h("div", { class: "health" }, health, unusual),
  );
  const fileOnly = empty(
    "A model file is open, so nothing is live",
    ["Look through its ", h("a", { href: "#activities" }, "activities"), " or ", h("a", { href: "#sort" }, "sort"), " its episodes. "],
    ["To watch people, run ", h("code", {}, "posewords serve --console"), "."],
  );
  root.append(page, fileOnly);

  function update() {
    const { link, status } = scene;
    page.hidden = link?.live === false;
    fileOnly.hidden = !page.hidden;
    // Someone lost keeps their place for a moment, in case they return, and then only if nobody else is there.
    const tracked = [...scene.people.values()].filter((person) => person.activity);
    const here = tracked.filter(present).length;
    const shown = tracked.filter((person) => !here || present(person) || now() - person.at < MOMENT_SECONDS);
    showPeople(shown.slice(0, PEOPLE_SHOWN));
    nobody.hidden = shown.length > 0;
    say(heading, here ? `${count(here, "person", "people")} in view` : "In view");
    say(freeze, status?.frozen ? "Resume learning" : "Pause learning");
    freeze.disabled = record.disabled = !status;

    const fresh = [...scene.news.values()].filter((item) => !item.dismissed && !known.clusters.get(item.id)?.name);
    showNews(fresh.reverse());
    noNews.hidden = fresh.length > 0;
    const nameless = [...known.clusters.values()].filter(({ name }) => !name).length;
    say(unnamed, `${nameless} without a name`);
    unnamed.hidden = !nameless;

    showSensors(Object.entries(status?.sensors ?? {}).map(([id, sensor]) => ({ ...sensor, id })));
    noSensor.hidden = sensors.hasChildNodes();
    health.hidden = !status;
    say(trouble, troubles(status ?? {}));
    showNotices(scene.notices);
    unusual.hidden = !scene.notices.length;
  }

  const timer = setInterval(() => document.hidden || update(), UPDATE_MS);
  const unwatch = watch(update);
  update();
  return () => {
    clearInterval(timer);
    unwatch();
  };
}
