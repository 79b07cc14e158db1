// Stretches drawn along a span of time. However many there are, the drawing has one path for each activity.

import { html, useMemo } from "../core/preact.js";
import { hueOf } from "../core/words.js";

const COLUMNS = 1000;

/** The index of the stretch that holds a moment, or else is nearest to it. */
export function nearest(stretches, utc) {
  let [found, least] = [-1, Infinity];
  stretches.forEach(({ start, end }, index) => {
    const distance = start <= utc && utc < end ? -1 : Math.max(start - utc, utc - end);
    if (distance < least) [found, least] = [index, distance];
  });
  return found;
}

/** The moment under a click on a strip, or its start if a key made the click. */
export function momentAt(event, [since, until]) {
  const { left, width } = event.currentTarget.getBoundingClientRect();
  return event.detail ? since + ((event.clientX - left) / width) * (until - since) : since;
}

/** Each column goes to the stretch that fills most of it. Gives [cluster, path] pairs. */
function paths(stretches, since, until) {
  const scale = COLUMNS / Math.max(until - since, 0.001);
  const [owners, shares] = [new Array(COLUMNS), new Float32Array(COLUMNS)];
  for (const { start, end, cluster = 0 } of stretches) {
    const [left, right] = [(start - since) * scale, Math.min((end - since) * scale, COLUMNS)];
    for (let column = Math.max(Math.floor(left), 0); column < right; column++) {
      const share = Math.min(right, column + 1) - Math.max(left, column);
      if (share > shares[column]) [owners[column], shares[column]] = [cluster, share];
    }
  }
  const found = new Map();
  for (let first = 0, next = 1; first < COLUMNS; first = next++) {
    while (next < COLUMNS && owners[next] === owners[first]) next++;
    if (shares[first]) found.set(owners[first], `${found.get(owners[first]) ?? ""}M${first} 0H${next}V1H${first}z`);
  }
  return [...found];
}

/** Stretches without a `cluster` are drawn in the text's colour. An edge shows those that are thinner than a pixel. */
export function Strip({ stretches, span: [since, until], kind = "" }) {
  const drawn = useMemo(() => paths(stretches, since, until), [stretches, since, until]);
  return html`<svg class="diary-strip ${kind}" viewBox="0 0 ${COLUMNS} 1" preserveAspectRatio="none" aria-hidden="true">
    <path class="diary-edge" d=${drawn.map(([, d]) => d).join("")} />
    ${drawn.map(([id, d]) => html`<path key=${id} d=${d} class=${id ? "hued" : ""} style=${{ "--hue": hueOf(id) }} />`)}
  </svg>`;
}

const percent = (utc, [since, until]) => Math.min(Math.max((100 * (utc - since)) / (until - since), 0), 100);

/** The style that puts something at a moment of a span, or over a stretch of it. */
export function placed(span, start, end) {
  const left = percent(start, span);
  return { left: `${left}%`, width: end === undefined ? undefined : `${percent(end, span) - left}%` };
}
