// The questions that come before renaming, merging and splitting an activity.

import { act } from "../core/actions.js";
import { html, useRef, useState } from "../core/preact.js";
import { useQuery } from "../core/service.js";
import { count, hueOf, sentence } from "../core/words.js";
import { ActionButton } from "../parts/action-button.js";
import { Dialog } from "../parts/dialog.js";
import { Replay } from "../parts/figure.js";
import { NamePicker } from "../parts/name-picker.js";

const done = (reply) => reply.message;

export function Example({ activity, size }) {
  return html`<div class="activity-example">
    <${Replay} episode=${activity.example} size=${size} label="An example of ${activity.title}" />
  </div>`;
}

function Pair({ activities }) {
  const side = (activity) =>
    html`<div key=${activity.id} class="hued" style=${{ "--hue": hueOf(activity.id) }}>
      <${Example} activity=${activity} size=${150} />
      <h3><bdi>${activity.title}</bdi></h3>
      <p class="muted small">${count(activity.episodes, "episode")}</p>
      <p class="small">${sentence(activity.description)}</p>
    </div>`;
  return html`<div class="activity-pair">${activities.filter(Boolean).map(side)}</div>`;
}

export function Rename({ activity: { id, name, title }, onClose }) {
  async function onPick(wanted, existing) {
    const reply = await (existing
      ? act("combine", { cluster: id, into: existing.id }, { done, confirm: merging(existing.name) })
      : act("name", { cluster: id, name: wanted }, { done }));
    if (reply) onClose();
    return reply;
  }
  const merging = (other) => ({
    title: `Merge with “${other}”?`,
    text: `Another activity has that name. ${name ? `“${name}”` : title} would become a part of it.`,
    yes: "Merge",
  });
  return html`<${Dialog} title="${name ? "Rename" : "Name"} ${title}" onClose=${onClose}>
    <${NamePicker} label="Name" prefer="new" initial=${name ?? ""} draft="rename/${id}" exclude=${id} autofocus
      onPick=${onPick} onCancel=${onClose} />
    ${name && html`<div class="row">
      <${ActionButton} class="quiet" op="name" args=${{ cluster: id, name: null }} done=${done} onDone=${onClose}
        confirm=${{ title: `Remove the name “${name}”?`, text: "Programs that wait for this name will no longer hear it.", yes: "Remove", danger: true }}
      >Remove its name<//>
    </div>`}
  <//>`;
}

export function Merge({ activity, onClose }) {
  const others = useQuery("clusters", { order: "name" }).data?.clusters.filter(({ id }) => id !== activity.id) ?? [];
  const [alike] = useState(activity.nearest);
  const [chosen, choose] = useState(alike);
  const into = others.find(({ id }) => id === chosen);
  const name = into && (into.name ?? activity.name ?? into.title);
  return html`<${Dialog} title="Merge ${activity.title}" onClose=${onClose}>
    <div class="stack">
      <label class="activity-into">
        Into
        <select autofocus value=${into?.id ?? ""} onChange=${({ target }) => choose(Number(target.value))}>
          <option value="" disabled>Choose an activity</option>
          ${others.map(({ id, title }) => html`<option key=${id} value=${id}>${title}${id === alike ? " (the most alike)" : ""}</option>`)}
        </select>
      </label>
      <${Pair} activities=${[activity, into]} />
      ${into && html`<p>They become one activity, called <strong><bdi>${name}</bdi></strong>.</p>`}
      <div class="row answers">
        <button onClick=${onClose}>Cancel</button>
        <${ActionButton} class="primary" op="combine" args=${{ cluster: activity.id, into: chosen }} disabled=${!into}
          done=${done} onDone=${onClose}>Merge<//>
      </div>
    </div>
  <//>`;
}

/** It asks, and then shows both halves, since the new one may belong on another page of the list. */
export function Split({ activity, onClose }) {
  const [split, setSplit] = useState(null);
  const half = useQuery(split && "clusters").data?.clusters.find(({ id }) => id === split?.cluster);
  const closer = useRef();
  function finish(reply) {
    closer.current?.focus();
    setSplit(reply);
  }
  return html`<${Dialog} title="Split ${activity.title}" onClose=${onClose}>
    <div class="stack">
      <p role="status">${split?.message ?? "Its episodes are divided in two by how they look. The smaller part becomes a new activity."}</p>
      <${Pair} activities=${[activity, half]} />
      <div class="row answers">
        ${split
          ? html`<${ActionButton} key="undo" op="undo" args=${{ step: split.step }} onDone=${onClose}>Undo the split<//>`
          : html`<${ActionButton} key="split" class="primary" op="split" args=${{ cluster: activity.id }} done=${done} onDone=${finish}>Split in two<//>`}
        <button key="close" ref=${closer} class=${split ? "primary" : ""} onClick=${onClose}>${split ? "Keep both" : "Cancel"}</button>
      </div>
    </div>
  <//>`;
}
