// The clusters that the service knows, kept fresh while a view watches them, and changes to them.

import { h, toast } from "./dom.js";
import { clip, command, on } from "./service.js";

const REFRESH_MS = 1000;
const EXAMPLE_SECONDS = 5;
const watchers = new Set();
let stale = true;
let asking = false;

/** `clusters` maps each id to its entry, once `loaded`. `error` says why the last look failed. */
export const known = { clusters: new Map(), loaded: false, error: null };

async function fetchClusters() {
  if (asking || !stale || !watchers.size || document.hidden) return;
  [asking, stale] = [true, false];
  try {
    const { clusters } = await command("clusters");
    Object.assign(known, { clusters: new Map(clusters.map((entry) => [entry.id, entry])), loaded: true, error: null });
  } catch (error) {
    [known.error, stale] = [error.message, true];
  }
  asking = false;
  for (const watcher of watchers) watcher();
}

function refresh() {
  stale = true;
  return fetchClusters();
}

setInterval(fetchClusters, REFRESH_MS);
for (const topic of ["novel", "cluster", "episode", "restart", "gap", "link"]) on(topic, () => (stale = true));

/** Calls back whenever `known` changes, until the returned function is called. */
export function watch(callback) {
  watchers.add(callback);
  refresh();
  return () => watchers.delete(callback);
}

export const title = (id) => known.clusters.get(id)?.name ?? `Activity ${id}`;
export const sentence = (words) => (words ? words[0].toUpperCase() + words.slice(1) : "");
export const contrast = ({ nearest, difference }) => (difference ? `Unlike ${title(nearest)}: ${difference}` : "");

/** The clip of one of a cluster's recent episodes: a taught one if there is any, and neither a glimpse nor an age. */
export async function example(cluster) {
  const state = known.clusters.get(cluster)?.examples ? "placed" : null;
  const { episodes } = await command("episodes", { cluster, state, count: 8 });
  if (!episodes.length) throw new Error("No episode is stored yet.");
  const oddness = ({ seconds }) => Math.abs(Math.log(seconds / EXAMPLE_SECONDS));
  return clip(episodes.sort((a, b) => oddness(a) - oddness(b))[0].id);
}

export async function undo() {
  const told = await command("undo").then(({ undone }) => `Undone: ${undone}`, (error) => sentence(error.message));
  toast(told);
  refresh();
}

/** Runs a command, and says `done` with an offer to undo it, or why it failed. Answers whether it worked. */
export async function change(op, args, done) {
  try {
    await command(op, args);
    toast(done, { undo });
    return true;
  } catch (error) {
    toast(sentence(error.message));
    return false;
  } finally {
    await refresh();
  }
}

/** A field that names a cluster, or unnames it if emptied. `saved` is called afterwards. */
export function nameForm(cluster, saved) {
  const before = known.clusters.get(cluster)?.name ?? "";
  const label = `Name for ${title(cluster)}`;
  const input = h("input", { value: before, placeholder: "Give it a name", "aria-label": label, autocomplete: "off", required: !before });
  const button = h("button", { class: "primary" }, "Save");
  async function onsubmit(event) {
    event.preventDefault();
    const name = input.value.trim() || null;
    if ((name ?? "") === before) return name && saved();
    const twin = [...known.clusters.values()].find((other) => other.id !== cluster && other.name?.toLowerCase() === name?.toLowerCase());
    const done = !name ? `Unnamed “${before}”` : twin ? `Joined with “${twin.name}”` : `Named “${name}”`;
    button.disabled = true;
    if (await change("name", { cluster, name }, done)) saved();
    button.disabled = false;
  }
  return h("form", { class: "naming", onsubmit }, input, button);
}
