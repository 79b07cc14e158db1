// One stretch of one person, with its replay and the way to those before and after it.

import { html, useMemo } from "../core/preact.js";
import { useQuery } from "../core/service.js";
import { duration, hueOf, personOf, sentence, titleOf } from "../core/words.js";
import { Dialog } from "../parts/dialog.js";
import { Replay } from "../parts/figure.js";
import { timeOf } from "./days.js";
import { Strip, momentAt, nearest, placed } from "./strip.js";

const AROUND = 8; // stretches on either side, in the close view

function Kept({ stretch, title }) {
  const { episodes, start: since, end: until } = stretch;
  const { data, error } = useQuery("stretch", { episodes, since, until });
  const parts = data?.parts ?? [];
  if (!parts.length) {
    const why = data?.open
      ? "This is still going on. Skeletons are kept when it ends, unless learning is paused."
      : "There is no replay: its skeletons were not kept. None are while learning is paused, and old ones make room for new.";
    return html`<div class="diary-stage"><p class="muted">${error ? sentence(error.message) : data && why}</p></div>`;
  }
  const seconds = parts.reduce((sum, { first, last }) => sum + last - first, 0);
  const span = [Math.min(...parts.map((part) => part.first)), Math.max(...parts.map((part) => part.last))];
  return html`<div class="diary-stage">
    <${Replay} episode=${parts.map((part) => part.episode)} span=${span} size=${200} label="Replay of ${title}" controls />
    ${until - since - seconds > 1 &&
    html`<p class="muted small">Skeletons were kept of ${duration(seconds)} only, from ${timeOf(parts[0].utc, "medium")}.</p>`}
  </div>`;
}

export function Stretch({ person, at, activities, onOpen, onClose }) {
  const { stretches } = person;
  const index = useMemo(() => nearest(stretches, at), [stretches, at]);
  const stretch = stretches[index];
  const activity = activities.find((each) => each.cluster === stretch.cluster);
  const near = stretches.slice(Math.max(index - AROUND, 0), index + AROUND + 1);
  const span = [near[0].start, near.at(-1).end];
  const [title, began] = [titleOf(activity), timeOf(stretch.start, "medium")];
  const step = (by, label, sign) => {
    const next = stretches[index + by];
    return html`<button aria-label=${label} title=${label} aria-disabled=${!next} onClick=${() => next && onOpen(next)}>${sign}</button>`;
  };
  return html`<${Dialog} title=${personOf(person)} onClose=${onClose} class="diary-stretch hued" style=${{ "--hue": hueOf(stretch.cluster) }}>
    <div class="diary-what" aria-live="polite">
      <div class="spread"><h3 title=${title}><bdi>${title}</bdi></h3><span class="muted small">${index + 1} of ${stretches.length}</span></div>
      <p class="small">${began} to ${timeOf(stretch.end, "medium")} · ${duration(stretch.end - stretch.start)}</p>
      <p class="muted small">${activity.description && `Typically ${activity.description}`}</p>
    </div>
    <${Kept} key=${stretch.episodes[0] + " " + Math.round(stretch.start)} stretch=${stretch} title=${title} />
    <div class="diary-track" onClick=${(event) => onOpen(near[nearest(near, momentAt(event, span))])}>
      <${Strip} stretches=${near} span=${span} />
      <i class="diary-chosen" style=${placed(span, stretch.start, stretch.end)} />
    </div>
    <div class="diary-steps">
      ${step(-1, "Earlier", "‹")}
      <input
        type="range" min="0" max=${stretches.length - 1} value=${index} autofocus
        aria-label="Stretch" aria-valuetext="${title}, at ${began}"
        onInput=${(event) => onOpen(stretches[event.target.value])}
      />
      ${step(1, "Later", "›")}
    </div>
  <//>`;
}
