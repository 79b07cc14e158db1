// Above every view: the alarms that nobody has acknowledged, what is failing, and whether learning is paused.

import { useAddress } from "../core/address.js";
import { html, useEffect, useRef, useState } from "../core/preact.js";
import { useLive, useQuery } from "../core/service.js";
import { useSteady } from "../core/steady.js";
import { count, personOf, sentence } from "../core/words.js";
import { ActionButton } from "../parts/action-button.js";
import { Alarm, AlarmList, WAITING } from "./alarm.js";
import { headline, label } from "./words.js";

const SPOKEN_MS = 10_000; // for which an announcement stays in the page

/** Tell a screen reader. A modal dialog silences all that is outside it, so the words then go inside. */
function announce(text) {
  const alert = Object.assign(document.createElement("p"), { className: "visually-hidden alarm-spoken", role: "alert", textContent: text });
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.querySelector("main")).append(alert);
  setTimeout(() => alert.remove(), SPOKEN_MS);
}

/** Each alarm is announced once. Ids rise, so those that only move up the list are not. */
function useAnnouncements(data) {
  const told = useRef(-1);
  useEffect(() => {
    if (!data) return;
    const fresh = data.alarms.filter(({ id }) => id > told.current);
    told.current = data.total ? Math.max(told.current, ...fresh.map(({ id }) => id)) : -1;
    if (!fresh.length) return;
    announce(`${personOf(fresh[0])} ${headline(fresh[0].kind, fresh[0].open)}. ${count(data.total, "alarm")} to acknowledge.`);
  }, [data]);
}

function troublesOf({ status }) {
  return [
    status?.save_error && `The model is not being saved: ${status.save_error}`,
    status?.learn_error && `The names could not be learned: ${status.learn_error}`,
    status?.recording?.error && `Frames are not being recorded: ${status.recording.error}`,
  ].filter(Boolean);
}

function useTitle(data, troubled) {
  const [{ view }] = useAddress();
  const down = useLive((live) => live.link === "down");
  const alarms = data?.total > 0 && data.alarms[0] && `(${data.total}) ${label(data.alarms[0].kind)}`;
  const title = [alarms, down && "No connection", troubled && "Trouble", sentence(view), "posewords"].filter(Boolean).join(" · ");
  useEffect(() => void (document.title = title), [title]);
}

export default function Bar() {
  const { data, stale } = useQuery("alarms", WAITING);
  const troubles = useLive(troublesOf);
  const paused = useLive((live) => Boolean(live.frames && live.status?.frozen));
  const [listing, setListing] = useState(false);
  const steady = useSteady(data?.alarms);
  useAnnouncements(data);
  useTitle(data, troubles.length > 0);

  // The alarm under the hand keeps its place. A more urgent one is named beside it.
  const urgent = data?.alarms[0];
  const shown = steady.items[0] ?? urgent;
  const list = () => setListing(true);
  return html`
    <section class="alarms" aria-label="Alarms" tabindex="-1">
      ${shown && urgent && html`
        <div class="alarm-bar ${urgent.kind}" ...${steady.props}>
          <${Alarm} key=${shown.id} alarm=${shown} stale=${stale} onReplay=${list} />
          <button class="alarm-all" onClick=${list}>
            ${urgent.id !== shown.id ? `New: ${label(urgent.kind)}` : data.total > 1 ? `All ${data.total}` : "Details"}
          </button>
        </div>`}
      ${troubles.map((text) => html`<p key=${text} class="alarm-note bad" role="alert">${text}</p>`)}
      ${paused && html`
        <div class="alarm-note">
          <span><strong>Learning is paused.</strong> It finds no new activities.</span>
          <${ActionButton} op="freeze" args=${{ frozen: false }} class="quiet">Resume<//>
        </div>`}
      ${listing && html`<${AlarmList} onClose=${() => setListing(false)} />`}
    </section>`;
}
