// One alarm with its answers, and the dialog that lists all that nobody has acknowledged.

import { useAction } from "../core/actions.js";
import { html, useEffect, useState } from "../core/preact.js";
import { ask, useLive, useQuery } from "../core/service.js";
import { useSteady } from "../core/steady.js";
import { clock, count, duration, personOf, sentence } from "../core/words.js";
import { ActionButton } from "../parts/action-button.js";
import { Dialog } from "../parts/dialog.js";
import { Replay } from "../parts/figure.js";
import { Pager } from "../parts/pager.js";
import { toast } from "../parts/toasts.js";
import { headline } from "./words.js";

const PAGE = 20;
export const WAITING = { unacknowledged: true, falls_first: true, count: PAGE, offset: 0 };
const MOST_IN_A_REPLY = 500;

function when({ utc, open, seconds, sensor }, stale) {
  const length = open ? !stale && "going on" : seconds >= 1 && `lasted ${duration(seconds)}`;
  return html`${clock(utc)}${length && ` · ${length}`} · <bdi>${sensor}</bdi>`;
}

/** With `onReplay` it is the bar's short form, whose figure is a button. */
export function Alarm({ alarm, stale, onReplay, onAnswer }) {
  const { id, kind, description, difference, name } = alarm;
  const who = personOf(alarm);
  const seen = `Acknowledged: ${who} ${headline(kind, false)}.`;
  const learned = kind === "unfamiliar" ? "Learned as normal." : "Marked as normal. Falls are still reported.";
  const replay = html`
    <${Replay} episode=${id} version=${alarm.open ? Math.floor(Math.log2(alarm.seconds + 1)) : "whole"} label="What ${who} did"
      size=${onReplay ? 44 : 180} controls=${!onReplay} />`;
  return html`
    <div class="alarm ${kind}" data-alarm=${id}>
      ${onReplay
        ? html`<button class="alarm-replay" aria-label="Replay" title="Replay" onClick=${onReplay}>${replay}</button>`
        : html`<div class="alarm-replay">${replay}</div>`}
      <div class="alarm-words">
        <strong><bdi>${who}</bdi> ${headline(kind, alarm.open && !stale)}</strong>
        <p class="small">${when(alarm, stale)}</p>
        ${!onReplay && html`<p>${sentence(description)}</p>`}
        ${!onReplay && kind === "unfamiliar" && difference && html`
          <p class="muted small">Unlike <bdi>${name ?? "the nearest activity"}</bdi>: ${difference}</p>`}
      </div>
      <div class="alarm-answers">
        ${alarm.acknowledged == null
          ? html`<${ActionButton} op="acknowledge" args=${{ ids: [id] }} class="primary" done=${seen} onDone=${onAnswer}>Acknowledge<//>`
          : html`<span class="chip">${alarm.named ? html`Named “<bdi>${alarm.named}</bdi>”` : alarm.normal ? "Called normal" : "Acknowledged"}</span>`}
        ${alarm.has_clip && !alarm.normal && html`<${ActionButton} op="normal" args=${{ id }} done=${learned} onDone=${onAnswer}>This is normal<//>`}
      </div>
    </div>`;
}

/** It names the alarms before it asks, so that one which starts during the question is not acknowledged unseen. */
function AcknowledgeAll({ total }) {
  const [run, working] = useAction();
  const up = useLive((live) => live.link === "up");
  async function acknowledge() {
    const found = new Map();
    try {
      for (let offset = 0; offset < total; offset += MOST_IN_A_REPLY) {
        const { alarms } = await ask("alarms", { ...WAITING, offset, count: MOST_IN_A_REPLY });
        for (const { id, kind } of alarms) found.set(id, kind);
      }
    } catch (error) {
      return toast(sentence(error.message), { error: true });
    }
    const [all, falls] = [count(found.size, "alarm"), [...found.values()].filter((kind) => kind !== "unfamiliar").length];
    const text = `${falls ? `Those about a fall: ${falls}.` : "None is about a fall."} They stay in the diary.`;
    const confirm = { title: `Acknowledge ${all}?`, text, yes: "Acknowledge" };
    if (found.size) await run("acknowledge", { ids: [...found.keys()] }, { confirm, done: `Acknowledged ${all}.`, key: "all alarms" });
  }
  return html`<button disabled=${!up} aria-busy=${working} onClick=${acknowledge}>Acknowledge all</button>`;
}

export function AlarmList({ onClose }) {
  const [offset, setOffset] = useState(0);
  const { data, stale } = useQuery("alarms", { ...WAITING, offset });
  const steady = useSteady(stale ? undefined : data?.alarms, { reset: offset });
  const total = data?.total ?? 0;
  useEffect(() => {
    if (data && !total) onClose();
    else if (offset >= total) setOffset(Math.max(offset - PAGE, 0));
  }, [data]);
  return html`
    <${Dialog} title="${count(total, "alarm")} to acknowledge" class="wide" onClose=${onClose}>
      <div class="spread alarm-tools">
        <span class="muted">Falls come first, and then the newest.</span>
        <span class="row">
          ${steady.waiting > 0 && html`<button onClick=${steady.show}>Show ${steady.waiting} more</button>`}
          ${total > 1 && html`<${AcknowledgeAll} total=${total} />`}
        </span>
      </div>
      <div class="alarm-list" tabindex="-1" ...${steady.props}>
        ${steady.items.map((alarm) => html`<${Alarm} key=${alarm.id} ...${{ alarm, stale }} />`)}
      </div>
      <${Pager} label="Pages of alarms" page=${offset / PAGE + 1} pages=${Math.ceil(total / PAGE)} onTurn=${(page) => setOffset((page - 1) * PAGE)} />
    <//>`;
}
