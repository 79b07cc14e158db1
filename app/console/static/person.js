// The card of someone in view.

import { colour, h, say } from "./dom.js";
import { draw, flatten, framing, inMetres, stage } from "./figure.js";
import { known, sentence, title } from "./known.js";
import { present, scene } from "./scene.js";
import { NOVELTY_SHOWN, timeline } from "./timeline.js";

const STANDING_SPAN = 1.95; // metres, with room for a raised hand

/** What to call someone. The sensor is named only if there are several. */
export function who({ sensor, body }) {
  return Object.keys(scene.status?.sensors ?? {}).length > 1 ? `Person ${body} · ${sensor}` : `Person ${body}`;
}

/** A canvas that follows someone as the sensor sees them. The view eases, so a noisy ankle does not shake it. */
export function mirror(person, size) {
  let view = null;
  return stage(size, `${who(person)} as a stick figure`, (canvas) => {
    const points = flatten(inMetres(person.recent.map(({ joints }) => joints)).at(-1) ?? [], 0);
    if (!points.some(Boolean)) return;
    const { floor, span } = framing(points);
    const wanted = { x: 0, floor, span: Math.max(span, STANDING_SPAN) };
    view ??= wanted;
    for (const key of ["floor", "span"]) view[key] += (wanted[key] - view[key]) * 0.12;
    view.floor = Math.min(view.floor, wanted.floor + 0.1);
    draw(canvas, points, view);
  });
}

function words(person) {
  const { cluster, name, novelty, familiar } = person.activity;
  if (person.activity.furniture) return ["Furniture", "It has never moved, so it is ignored."];
  if (!present(person)) return ["Out of view", ""];
  if (cluster != null) return [name ?? title(cluster), sentence((known.clusters.get(cluster) ?? scene.news.get(cluster))?.description)];
  if (!familiar && novelty === 0) return ["Hard to see", "Too few joints are in view to judge."];
  return familiar ? ["Between activities", ""] : ["Something unfamiliar", "Nothing that it knows fits."];
}

export function personCard(person) {
  const label = h("p", { class: "eyebrow" });
  const heading = h("h3");
  const description = h("p", { class: "muted description" });
  const fill = h("i");
  const range = { "aria-valuemin": 0, "aria-valuemax": NOVELTY_SHOWN };
  const meter = h("div", { class: "meter gauge", role: "meter", "aria-label": "Novelty, where 1 is the threshold", ...range }, fill);
  const verdict = h("span", { class: "verdict" });
  const history = timeline(person);
  const figure = h("div", { class: "stage" }, mirror(person, 220));
  const novelty = h("div", { class: "novelty muted" }, "Novelty", meter, verdict);
  const element = h("article", { class: "card person" }, figure, h("div", { class: "about" }, label, heading, description, novelty), history.canvas);

  function update() {
    const here = present(person);
    const { cluster, novelty: value } = person.activity;
    const [name, detail] = words(person);
    say(label, who(person));
    say(heading, name);
    say(description, detail);
    say(verdict, value === 0 && cluster == null ? "" : `${value.toFixed(1)} · ${value > 1 ? "unfamiliar" : "familiar"}`);
    meter.ariaValueNow = Math.min(value, NOVELTY_SHOWN).toFixed(1);
    fill.style.width = `${Math.min(value / NOVELTY_SHOWN, 1) * 100}%`;
    novelty.classList.toggle("over", value > 1);
    element.classList.toggle("away", !here);
    element.style.setProperty("--tint", colour(here ? cluster : null));
    history.paint();
  }
  return { element, update };
}
