// What to do next: with no sensor, with nobody in view, with nothing named, and with a model file.

import { addressOf } from "../core/address.js";
import { html } from "../core/preact.js";
import { useLive } from "../core/service.js";
import { count } from "../core/words.js";

const DEFAULT_PORT = 5577;

const link = (view, text) => html`<a href=${addressOf({ view })}>${text}</a>`;

const way = (title, text, command) => html`
  <li><h4>${title}</h4><p class="muted">${text}</p><code>${command}</code></li>`;

const panel = (title, ...parts) => html`<div class="card live-guide stack"><h3>${title}</h3>${parts}</div>`;

function Sources() {
  const port = useLive((live) => live.port);
  const send = (source) => `posewords send ${source}${port === DEFAULT_PORT ? "" : ` --port ${port}`}`;
  return html`
    <ul class="live-ways">
      ${way("With a camera", "For an Azure Kinect, write kinect instead of webcam.", send("webcam"))}
      ${way("With a recording", "A video, or a file of skeletons.", send("FILE"))}
      ${way("With neither", "The demo prints the address of a page of its own, with two synthetic people.", "posewords demo")}
    </ul>`;
}

/** Why no card is shown. Unless it is `known` who is in view, it does not claim that nobody is. */
export function Nobody({ known }) {
  const { link: state, states } = useLive(({ link, status }) => ({
    link, states: Object.values(status?.sensors ?? {}).map((sensor) => sensor.state),
  }));
  const say = (text) => html`<p class="muted">${text}</p>`;
  if (state === "down") return panel("It is not known who is in view", say("This page carries on by itself when the service is back."));
  if (!known) return null;
  if (states.includes("live")) return panel("Nobody is in view", say("Step in front of the sensor, far enough back that it sees all of you."));
  if (states.includes("starting")) return panel("The camera is starting", say("People appear here as soon as it sees them."));
  if (states.some((each) => each !== "ended")) {
    return panel("No frames are arriving", say(html`So it is not known who is there, and no alarm can be raised. Check the sensor and
      the program that sends its frames. For a camera, stop that program and run <code>posewords doctor</code>.`));
  }
  const [title, text] = states.length
    ? ["The stream has ended", html`Look through the ${link("activities", "activities")} or the ${link("diary", "diary")}, or send more from a terminal.`]
    : ["Show it someone", "The service is running, and waits for a sensor. Run one of these in another terminal on its machine."];
  return panel(title, say(text), html`<${Sources} />`);
}

/** Shown from the first activity until the first name. */
export function FirstSteps({ known }) {
  if (!known?.clusters.length || known.clusters.some(({ name }) => name)) return null;
  return html`
    <p class="notice live-first">
      It finds activities by itself. Name one below, and it uses your word from then on. Or ${link("teach", "teach it a gesture")} by showing it.
    </p>`;
}

export function ModelFile({ known }) {
  if (!known) return null;
  const total = known.clusters.length;
  const holds = html`It knows ${count(total, "activity", "activities")}. Look through the ${link("activities", "activities")}, ${link("sort", "sort")} their episodes, or read the ${link("diary", "diary")}.`;
  return html`
    <section class="live-file stack">
      <h2>A model file is open, so nothing is live</h2>
      ${panel(
        total ? "What it holds" : "This model is empty",
        html`<p class="muted">${total ? holds : "It learns from recordings or from a camera."}</p>`,
        html`<p class="muted">To show it ${total ? "more" : "something"}, stop this console with Ctrl-C and run one of these, with this file as MODEL.</p>`,
        html`<ul class="live-ways">
          ${way("With a camera", "It learns as it watches, and this page shows it.", "posewords serve --source webcam --model MODEL --console")}
          ${way("With a recording", "Open the console again afterwards.", "posewords fit FILE --model MODEL")}
        </ul>`,
      )}
    </section>`;
}
