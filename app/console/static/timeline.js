// One person's last minute: their activities as a band, above their novelty and its threshold.

import { colour, h } from "./dom.js";
import { title } from "./known.js";
import { HISTORY_SECONDS, now } from "./scene.js";

export const NOVELTY_SHOWN = 2; // thresholds, so that the threshold lies half way
const [BAND, TOP, BOTTOM, HEIGHT] = [24, 32, 68, 86]; // pixels down the canvas
const TICK_SECONDS = 15;
const INK = "#10141c"; // on a cluster's colour, in either theme

function band(pen, spans, x) {
  for (const { cluster, from, to } of spans) {
    if (cluster == null) continue;
    const left = Math.max(0, x(from));
    const width = Math.max(1, x(to) - left - 1);
    pen.fillStyle = colour(cluster);
    pen.beginPath();
    pen.roundRect(left, 0, width, BAND, 4);
    pen.fill();
    const label = [title(cluster), `${cluster}`].find((text) => pen.measureText(text).width < width - 10);
    pen.fillStyle = INK;
    if (label) pen.fillText(label, left + 6, BAND / 2 + 1);
  }
}

function novelty(pen, trace, x, width) {
  const y = (value) => BOTTOM - (Math.min(value, NOVELTY_SHOWN) / NOVELTY_SHOWN) * (BOTTOM - TOP);
  pen.globalAlpha = 0.5;
  for (let dash = 0; dash < width; dash += 7) pen.fillRect(dash, y(1), 3, 1);
  pen.globalAlpha = 1;
  pen.beginPath();
  for (const point of trace) pen[point.joined ? "lineTo" : "moveTo"](x(point.at), y(point.novelty));
  pen.stroke();
  pen.fillText("novelty threshold", 0, y(1) - 8);
}

/** A `canvas`, and `paint()` to bring it up to date. */
export function timeline(person) {
  const style = { height: `${HEIGHT}px` };
  const canvas = h("canvas", { class: "timeline", role: "img", "aria-label": "Activities and novelty in the last minute", style });
  function paint() {
    const { width, top, bottom } = canvas.getBoundingClientRect();
    if (!width || bottom < 0 || top > innerHeight) return;
    const theme = getComputedStyle(canvas);
    const end = now();
    const x = (at) => width * (1 - (end - at) / HISTORY_SECONDS);
    [canvas.width, canvas.height] = [width * devicePixelRatio, HEIGHT * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { textBaseline: "middle", lineJoin: "round", lineWidth: 1.25, font: `600 12px ${theme.fontFamily}` });
    pen.fillStyle = theme.getPropertyValue("--bg");
    pen.roundRect(0, 0, width, BAND, 4);
    pen.fill();
    band(pen, person.spans, x);
    pen.font = `11px ${theme.fontFamily}`;
    pen.fillStyle = pen.strokeStyle = theme.getPropertyValue("--muted");
    novelty(pen, person.trace, x, width);
    for (let back = 0; back <= HISTORY_SECONDS; back += TICK_SECONDS) {
      pen.textAlign = back === 0 ? "right" : back === HISTORY_SECONDS ? "left" : "center";
      pen.fillText(back ? `${back} s ago` : "now", x(end - back), HEIGHT - 7);
    }
  }
  return { canvas, paint };
}
