// Episodes' skeletons, fetched a few at a time. The latest are kept, until anything might have changed them.

import { ask, live } from "../core/socket.js";

const MOST_KEPT = 100;
const lanes = Array(4).fill(Promise.resolve());
const kept = new Map();
let keptFor = null;

/** An episode's or alarm's `times` and `joints`. Another `version` is fetched anew. */
export function clipOf(episode, version) {
  const edition = `${live.value.instance} ${live.value.edits}`;
  if (edition !== keptFor) kept.clear();
  keptFor = edition;
  const key = JSON.stringify([episode, version]);
  if (!kept.has(key)) {
    const clip = lanes.shift().then(() => ask("clip", { episode }));
    lanes.push(clip.catch(() => kept.delete(key)));
    kept.set(key, clip);
    if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  }
  return kept.get(key);
}
