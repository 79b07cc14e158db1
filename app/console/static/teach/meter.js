// One name's meter: its level over the last seconds, against the line above which it starts.

import { html } from "../core/preact.js";

const TOP = 2; // the highest level that is drawn, so that the line is in the middle
const heightOf = (level) => Math.min(level, TOP);

/** Of several people, the highest level in each step. */
export function highest(series) {
  return series[0]?.map((_, step) => Math.max(...series.map((levels) => levels[step] ?? 0))) ?? [];
}

/** `spans` are those of its episodes, in steps before now. */
export function Meter({ name, levels, spans }) {
  const width = levels.length || 1;
  const steps = (least) => levels.map((level, step) => `V${TOP - Math.max(heightOf(level), least)}H${step + 1}`).join("");
  const now = Math.max(0, ...levels.slice(-2)); // the last step has only begun
  return html`
    <span class="teach-meter" role="meter" aria-label=${`Nearness to “${name}”`} aria-valuemin="0" aria-valuemax=${100 * TOP}
      aria-valuenow=${Math.round(100 * heightOf(now))} aria-valuetext=${levels.length ? `${Math.round(100 * now)}% of the line` : "not measured"}>
      <svg viewBox=${`0 0 ${width} ${TOP}`} preserveAspectRatio="none" aria-hidden="true">
        <path class="below" d=${`M0 ${TOP}${steps(0)}V${TOP}Z`} />
        <path class="above" d=${`M0 ${TOP - 1}${steps(1)}V${TOP - 1}Z`} />
        ${spans.map(([from, to]) => html`<rect x=${width - from} width=${Math.max(from - to, 0.5)} y=${TOP - 0.16} height="0.16" />`)}
      </svg>
      <span class=${`teach-level ${now > 1 ? "over" : ""}`}><i style=${{ height: `${(100 * heightOf(now)) / TOP}%` }} /></span>
    </span>
  `;
}
