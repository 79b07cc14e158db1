// The Activities view: a card for each activity. The address holds the search (q), the order and the page.

import { addressOf, useAddress } from "../core/address.js";
import { html, useLayoutEffect, useRef, useState } from "../core/preact.js";
import { useLive, useQuery } from "../core/service.js";
import { useSteady } from "../core/steady.js";
import { count, sentence } from "../core/words.js";
import { lastPage, pageOf, Pager } from "../parts/pager.js";
import { SearchField } from "../parts/search-field.js";
import { Card } from "./card.js";

const PAGE = 24;
const ORDERS = { time: "Most time", often: "Most often", recent: "Last seen", newest: "Newest", name: "Name" };

export default function Activities() {
  const [address, go] = useAddress();
  const words = address.q?.trim() || undefined;
  const order = Object.hasOwn(ORDERS, address.order) ? address.order : "time";
  const { data, error, stale } = useQuery("clusters", { words, order }, { every: 60_000 }); // for "seen 5 min ago"
  const steady = useSteady(stale ? undefined : data?.clusters, { hold: true, reset: [words, order] });
  const pages = lastPage(steady.items.length, PAGE);
  const page = Math.min(pageOf(address.page), pages);
  const top = useRef();
  const [open, setOpen] = useState(null); // a dialog, and the activity as it was when that was opened
  const opened = open && (data?.clusters.find(({ id }) => id === open.activity.id) ?? open.activity);

  // A dialog gives the focus back to its button, but a merge has removed that.
  useLayoutEffect(() => {
    const card = open && document.querySelector(`[data-activity="${open.activity.id}"]`);
    return () => card?.contains(document.activeElement) || card?.focus({ preventScroll: true });
  }, [open]);

  function turn(to) {
    go({ page: String(to) });
    top.current.focus();
  }

  const card = (activity) =>
    html`<${Card} key=${activity.id} activity=${activity} gone=${steady.gone(activity)} alone=${data?.total < 2} onOpen=${setOpen} />`;
  return html`<section class="activities stack">
    <header class="activities-head">
      <div class="row">
        <h2 tabindex="-1" ref=${top}>${headingOf(data, words)}</h2>
        ${steady.waiting > 0 && html`<button class="quiet" onClick=${steady.show}>Show ${steady.waiting} new</button>`}
      </div>
      <${SearchField}
        label="Find activities"
        placeholder="Search"
        value=${address.q}
        onSearch=${(q) => go({ q, page: null }, { replace: true })}
      />
      <select aria-label="Order" value=${order} onChange=${({ target }) => go({ order: target.value, page: null })}>
        ${Object.entries(ORDERS).map(([value, label]) => html`<option value=${value}>${label}</option>`)}
      </select>
    </header>
    ${error && html`<p class="notice bad" role="alert">${sentence(error.message)}</p>`}
    <div ...${steady.props}>
      <ul class="activities-list grid ${stale || error ? "stale" : ""}" aria-label="Activities" tabindex="-1">
        ${steady.items.slice((page - 1) * PAGE, page * PAGE).map(card)}
      </ul>
      ${open && html`<${open.dialog} activity=${opened} onClose=${() => setOpen(null)} />`}
    </div>
    ${data && !stale && !steady.items.length && html`<${Nothing} known=${data.total} />`}
    <${Pager} label="Pages of activities" page=${page} pages=${pages} onTurn=${turn} />
  </section>`;
}

function headingOf(data, words) {
  if (!data?.total) return "Activities";
  const all = count(data.total, "activity", "activities");
  return words ? `${data.clusters.length} of ${all}` : `${all}, ${data.named || "none"} named`;
}

function Nothing({ known }) {
  const frames = useLive((live) => live.frames);
  const advice = known
    ? "Try fewer words, such as “sitting” or “hand raised”."
    : frames
      ? html`They appear as people move. You can also <a href=${addressOf({ view: "teach" })}>teach one</a>.`
      : "This model file has not seen anyone move.";
  return html`<div class="empty">
    <h3>${known ? "No activity matches" : "No activities yet"}</h3>
    <p>${advice}</p>
  </div>`;
}
