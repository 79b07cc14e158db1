// One activity: its example, what tells it apart, and what can be done with it.

import { html } from "../core/preact.js";
import { useLive } from "../core/service.js";
import { ago, count, duration, hueOf, sentence } from "../core/words.js";
import { ActionButton } from "../parts/action-button.js";
import { Example, Merge, Rename, Split } from "./dialogs.js";

const FEATURES = 4;

/** A card that is `gone` keeps its place and size, so that no other slides under the hand. */
export function Card({ activity, gone, alone, onOpen }) {
  const { id, title, name, difference } = activity;
  const opener = (dialog, text, whyNot) =>
    html`<button class="quiet" aria-label="${text} ${title}" disabled=${!!whyNot} title=${whyNot || null}
      onClick=${() => onOpen({ dialog, activity })}>${text}</button>`;
  const question = {
    title: `Forget ${name ? `“${name}”` : title}?`,
    text: "It will no longer be recognised. Its episodes stay, unsorted.",
    yes: "Forget",
    danger: true,
  };
  return html`<li class="activity card hued" style=${{ "--hue": hueOf(id) }} data-activity=${id} data-gone=${gone} tabindex="-1">
    <header>
      <${Example} activity=${activity} size=${104} />
      <div>
        <h3><bdi>${title}</bdi></h3>
        <${Facts} activity=${activity} />
      </div>
    </header>
    <p>${sentence(activity.description)}</p>
    <div class="activity-features small">${Object.entries(activity.features).slice(0, FEATURES).map(feature)}</div>
    ${difference && html`<p class="muted small">Unlike <bdi>${activity.nearest_title}</bdi>: ${difference}</p>`}
    <footer>
      ${!gone && html`
        ${opener(Rename, name ? "Rename" : "Name")}
        ${opener(Merge, "Merge", alone && "There is no other activity")}
        ${opener(Split, "Split", activity.stored < 2 && "It takes two stored episodes")}
        <${ActionButton} class="quiet" op="forget" args=${{ cluster: id }} aria-label="Forget ${title}"
          confirm=${question} done=${(reply) => reply.message}>Forget<//>`}
    </footer>
    ${gone && html`<p class="activity-gone muted"><span><bdi>${title}</bdi> is no longer in this list.</span></p>`}
  </li>`;
}

function Facts({ activity: { id, seconds, episodes, examples, last_seen } }) {
  const now = useLive((live) => live.people.some((person) => person.cluster === id));
  return html`<p class="muted small">${duration(seconds)} in ${count(episodes, "episode")}</p>
    ${examples > 0 && html`<p class="muted small">${count(examples, "example")}</p>`}
    <p class="muted small">
      ${now ? html`<span class="state" data-state="good">Happening now</span>` : last_seen ? `Seen ${ago(last_seen)}` : "Not seen yet"}
    </p>`;
}

const feature = ([name, relevance]) =>
  html`<span>${name}</span>
    <span class="activity-meter" role="meter" aria-label=${name} aria-valuemin="0" aria-valuemax="1" aria-valuenow=${relevance}>
      <i style=${{ width: `${100 * relevance}%` }}></i>
    </span>`;
