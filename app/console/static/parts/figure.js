// Stick figures: a person now, and the replay of what someone did. One loop paints those that are on screen.

import { html, useLayoutEffect, useMemo, useRef, useState } from "../core/preact.js";
import { useLive } from "../core/service.js";
import { live } from "../core/socket.js";
import { useRender } from "../core/store.js";
import { duration } from "../core/words.js";
import { clipOf } from "./clips.js";
import { draw, filmOf, pointsAt, still } from "./drawing.js";

const FRAME_MS = 30;
const LONGEST_STEP = 0.2; // seconds that a replay goes on between two paintings, so that a hidden one waits
const REST_SECONDS = 0.4; // at the end of each clip
const RETRY_MS = 2000;
const EASING = 0.15; // the share of the way to its new framing that a live figure goes in each painting

const calm = matchMedia("(prefers-reduced-motion: reduce)");
const painters = new WeakMap();
const visible = new Set();
let running = false;
let painted = 0;

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) visible[isIntersecting && painters.has(target) ? "add" : "delete"](target);
  if (!running) tick(performance.now());
});

function tick(now) {
  running = visible.size > 0;
  if (running) requestAnimationFrame(tick);
  if (now - painted < FRAME_MS) return;
  const step = Math.min((now - painted) / 1000, LONGEST_STEP);
  painted = now;
  for (const canvas of visible) painters.get(canvas)(canvas, step);
}

/** A square canvas, for which `paint(canvas, seconds since the last)` is called while it is on screen. */
function Stage({ size, label, paint, class: kind = "" }) {
  const element = useRef(null);
  useLayoutEffect(() => void painters.set(element.current, paint));
  useLayoutEffect(() => {
    const canvas = element.current;
    watcher.observe(canvas);
    return () => {
      watcher.unobserve(canvas);
      visible.delete(canvas);
      painters.delete(canvas);
    };
  }, []);
  const pixels = Math.round(size * Math.min(devicePixelRatio, 2));
  const style = { "--size": `${size}px` };
  return html`<canvas ref=${element} class="figure ${kind}" role="img" aria-label=${label} width=${pixels} height=${pixels} style=${style} />`;
}

/** The `person` with this key as they move. */
export function Figure({ person, size = 160, label = "A stick figure", class: kind }) {
  const own = useMemo(() => ({ view: null }), [person]);

  function paint(canvas) {
    const skeleton = live.value.people.find(({ key }) => key === person)?.joints;
    if (!skeleton) return;
    const { points, view } = still(skeleton);
    if (!Number.isFinite(view.floor)) return;
    const ease = (key) => own.view[key] + (view[key] - own.view[key]) * EASING;
    own.view = own.view ? { x: ease("x"), floor: ease("floor"), span: ease("span") } : view;
    draw(canvas, points, own.view);
  }

  return html`<${Stage} size=${size} label=${label} paint=${paint} class=${kind} />`;
}

function within({ times, joints }, [from, to] = [-Infinity, Infinity]) {
  const inside = (_, index) => times[index] >= from && times[index] <= to;
  return { times: times.filter(inside), joints: joints.filter(inside) };
}

/** The films of those episodes that still have their skeletons. */
async function filmsOf({ episode, clip, span, version }) {
  const ifKept = (error) => (error.code === "bad_request" ? null : Promise.reject(error));
  const clips = clip ? [clip] : await Promise.all([episode ?? []].flat().map((id) => clipOf(id, version).catch(ifKept)));
  return clips.filter(Boolean).map((each) => within(each, span ?? undefined)).filter(({ times }) => times.length).map(filmOf);
}

function paintAt(canvas, films, time) {
  for (const film of films) {
    if (time <= film.seconds + REST_SECONDS) return draw(canvas, pointsAt(film, time), film.view);
    time -= film.seconds + REST_SECONDS;
  }
}

/**
 * Loops an `episode`, a list of them or a `clip`, or only its `span` of seconds. It is loaded when it comes on screen,
 * and again for another `version`. With reduced motion, it plays only under the pointer or by its `controls`.
 */
export function Replay({ episode, clip, span, version, controls, size = 96, label = "A replay as a stick figure", class: kind = "" }) {
  const render = useRender();
  const slider = useRef(null);
  const [playing, setPlaying] = useState(!calm.matches);
  const instance = useLive((state) => state.instance);
  const reel = useMemo(() => ({ films: null, time: null }), [JSON.stringify([episode, span]), clip]);
  const loading = useMemo(() => ({ due: 0 }), [reel, version, instance]);
  const seconds = reel.films?.reduce((sum, film) => sum + film.seconds + REST_SECONDS, 0);

  function load() {
    loading.due = Infinity;
    filmsOf({ episode, clip, span, version }).then(
      (films) => render((reel.films = films)),
      () => (loading.due = performance.now() + RETRY_MS),
    );
  }

  function paint(canvas, step) {
    if (performance.now() >= loading.due) load();
    if (!seconds) return canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
    reel.time ??= playing ? 0 : reel.films[0].seconds / 2;
    if (playing || (!controls && canvas.matches(":hover"))) reel.time = (reel.time + step) % seconds;
    if (slider.current) slider.current.value = reel.time;
    paintAt(canvas, reel.films, reel.time);
  }

  function seek({ target }) {
    reel.time = target.valueAsNumber;
    setPlaying(false);
  }

  return html`
    <div class="replay ${kind}" style=${{ "--size": `${size}px` }}>
      <${Stage} size=${size} label=${label} paint=${paint} />
      ${seconds === 0 && html`<span class="replay-none muted small">No replay</span>`}
      ${controls && seconds !== 0 && html`
        <div class="replay-controls">
          <button type="button" class="quiet" onClick=${() => setPlaying(!playing)}>${playing ? "Pause" : "Play"}</button>
          <input ref=${slider} type="range" aria-label="Seconds into the replay" min="0" max=${seconds ?? 0} step="0.1"
            onInput=${seek} onFocus=${() => setPlaying(false)} />
          <span class="muted small">${seconds && duration(seconds - REST_SECONDS * reel.films.length)}</span>
        </div>
      `}
    </div>
  `;
}
