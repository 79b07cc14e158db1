// Above every view: the alarms that nobody has acknowledged. It also keeps the tab's title.

import { useAddress } from "../core/address.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "../core/preact.js";
import { useLive, useQuery } from "../core/service.js";
import { useSteady } from "../core/steady.js";
import { count, personOf, sentence } from "../core/words.js";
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

function useTitle(data) {
  const [address] = useAddress();
  const down = useLive((live) => live.link === "down");
  const alarms = data?.total > 0 && data.alarms[0] && `(${data.total}) ${label(data.alarms[0].kind)}`;
  const title = [alarms, down && "No connection", sentence(address.view), "posewords"].filter(Boolean).join(" · ");
  useLayoutEffect(() => void (document.title = title), [title]); // a hidden tab puts off other effects
}

export default function Bar() {
  const { data, error, stale } = useQuery("alarms", WAITING);
  const [listing, setListing] = useState(false);
  useAnnouncements(data);
  useTitle(data);

  // The alarm under the hand keeps its place, even if it is answered elsewhere. A more urgent one appears below it.
  const steady = useSteady(data?.alarms, { hold: true });
  const [urgent, held] = [data?.alarms[0], steady.items[0]];
  const displaced = useQuery(urgent && held && steady.gone(held) ? "alarms" : null, { ids: [held?.id] }, { keep: false });
  const shown = held && held.id !== urgent?.id ? [displaced.data?.alarms[0] ?? held, urgent] : [urgent];

  const list = () => setListing(true);
  const row = (alarm) => html`
    <div key=${alarm.id} class="alarm-bar ${alarm.kind}">
      <${Alarm} ...${{ alarm, stale }} onReplay=${list} onAnswer=${steady.show} />
      <button class="alarm-all" onClick=${list}>${data.total > 1 ? `All ${data.total}` : "More"}</button>
    </div>`;
  return html`
    <section class="alarms" aria-label="Alarms" tabindex="-1">
      ${error && html`<p class="notice bad" role="alert">The alarms could not be read: ${error.message}</p>`}
      ${urgent && html`<div ...${steady.props}>${shown.map(row)}</div>`}
      ${listing && html`<${AlarmList} onClose=${() => setListing(false)} />`}
    </section>`;
}
