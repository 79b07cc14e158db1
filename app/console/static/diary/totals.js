// The time spent on each activity, and how the day differs from the usual.

import { html, useState } from "../core/preact.js";
import { useSteady } from "../core/steady.js";
import { count, duration, hueOf, titleOf } from "../core/words.js";

const AT_FIRST = 8; // activities, and differences

function Total({ activity, longest, chosen, onChoose }) {
  const { cluster, name, description, seconds, usual_seconds: usual } = activity;
  const share = (part) => `${(100 * part) / longest}%`;
  return html`<li>
    <button
      class="diary-total hued" style=${{ "--hue": hueOf(cluster) }}
      aria-pressed=${chosen} onClick=${() => onChoose(chosen ? null : cluster)}
    >
      <span class="spread"><b><bdi>${titleOf(activity)}</bdi></b><span>${duration(seconds)}</span></span>
      <span class="diary-bar">
        <i style=${{ width: share(seconds) }} />${usual != null && html`<i class="usual" style=${{ left: share(usual) }} />`}
      </span>
      <span class="muted small">
        ${[count(activity.count, "episode"), usual != null && `usually ${duration(usual)}`, !name && description].filter(Boolean).join(" · ")}
      </span>
    </button>
  </li>`;
}

export function Totals({ diary, activity, onChoose }) {
  const [all, setAll] = useState(false);
  const steady = useSteady(diary.activities, { key: (each) => each.cluster });
  const longest = Math.max(0.001, ...diary.activities.flatMap((each) => [each.seconds, each.usual_seconds ?? 0]));
  return html`<section class="card stack" tabindex="-1" aria-labelledby="diary-totals">
    <div class="spread diary-heading">
      <h2 id="diary-totals">Time spent</h2>
      ${steady.waiting > 0 && html`<button onClick=${steady.show}>Show ${steady.waiting} new</button>`}
    </div>
    <p class="muted small">Choose an activity to see when it took place.</p>
    <ul class="diary-totals" ...${steady.props}>
      ${steady.items.slice(0, all ? undefined : AT_FIRST).map(
        (each) => html`<${Total} key=${each.cluster} activity=${each} chosen=${each.cluster === activity} ...${{ longest, onChoose }} />`,
      )}
    </ul>
    ${steady.items.length > AT_FIRST &&
    html`<button onClick=${() => setAll(!all)}>${all ? "Show fewer" : `Show all ${steady.items.length} activities`}</button>`}
    <p class="spread muted small"><span>In view, but not recognised</span><span>${duration(diary.unrecognised)}</span></p>
  </section>`;
}

export function Usual({ diary: { differences, note, usual_days: days } }) {
  const lines = (list) => html`<ul class="diary-differences">${list.map(({ text }) => html`<li><bdi>${text}</bdi></li>`)}</ul>`;
  const rest = differences.slice(AT_FIRST);
  const compared = `${differences.length ? "Compared with" : "Nothing differs much from"} the same hours of ${days} earlier days.`;
  return html`<section class="card stack" aria-labelledby="diary-usual">
    <h2 id="diary-usual">Against the usual day</h2>
    ${differences.length > 0 && lines(differences.slice(0, AT_FIRST))}
    ${rest.length > 0 && html`<details><summary>${rest.length} more</summary>${lines(rest)}</details>`}
    <p class="muted small">${note ?? compared}</p>
  </section>`;
}
