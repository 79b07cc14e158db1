// The groups, the newest first, each with the unsorted episodes that it suggests.

import { html, useRef } from "../core/preact.js";
import { useQuery } from "../core/service.js";
import { useSteady } from "../core/steady.js";
import { count, fold, hueOf, sentence } from "../core/words.js";
import { ActionButton } from "../parts/action-button.js";
import { Replay } from "../parts/figure.js";
import { lastPage, pageOf, Pager } from "../parts/pager.js";
import { SearchField } from "../parts/search-field.js";
import { toast } from "../parts/toasts.js";
import { carrying, receiving } from "./dragging.js";
import { enter, useAfterRender } from "./focus.js";
import { useHeld } from "./held.js";
import { CONFIDENT, percent } from "./moves.js";

const PAGE = 8;

export function Groups({ groups, basis, stale, address, go, sorting }) {
  const aside = useQuery("episodes", { state: "aside", count: 0, likely: false }).data?.total;
  const wanted = fold(address.find?.trim() ?? "");
  const found = groups?.filter(({ name }) => fold(name).includes(wanted)).reverse();
  const steady = useSteady(found, { key: ({ cluster }) => cluster, hold: true, reset: wanted });
  const pages = lastPage(steady.items.length, PAGE);
  const page = Math.min(pageOf(address.groups), pages);
  const list = useRef();
  const { selected } = sorting;

  function turn(to) {
    go({ groups: String(to) });
    list.current.scrollTop = 0;
    sorting.visit("groups");
  }
  const onNew = () => (selected.length ? sorting.pick(selected) : toast("First select the episodes that will begin the group."));
  const group = (each) =>
    html`<${Group} key=${each.cluster} group=${each} gone=${steady.gone(each)} open=${address.group === String(each.cluster)} sorting=${sorting} />`;
  return html`<section class="sort-groups" aria-label="Groups" data-keys tabindex="-1">
    <header class="sort-head">
      <div class="sort-title">
        <h2>Groups</h2>
        <span class="muted sort-total">${groups?.length}</span>
        ${steady.waiting > 0 && html`<button class="quiet sort-more" data-key="m" onClick=${steady.show}>Show ${steady.waiting} new</button>`}
      </div>
      <${SearchField} label="Find a group" value=${address.find} onSearch=${(find) => go({ find, groups: null }, { replace: true })}
        onEnter=${() => sorting.visit("groups")} />
    </header>
    <div class="sort-trays">
      <button onClick=${onNew} ...${receiving("new", sorting.pick)}>New group<span class="muted">Select or drop</span></button>
      <button onClick=${() => sorting.open({ group: "aside" })} ...${receiving("aside", (ids) => sorting.move("reject", ids))}>
        Odds and ends<span class="muted">${count(aside ?? 0, "episode")}</span>
      </button>
    </div>
    <div class="sort-shelf" ref=${list}>
      <ul class=${stale ? "stale" : ""} aria-label="Groups" ...${steady.props}>
        ${steady.items.slice((page - 1) * PAGE, page * PAGE).map(group)}
      </ul>
      ${groups && !steady.items.length && html`<div class="empty">
        <h3>${groups.length ? "No group has that name" : "No groups yet"}</h3>
        <p>${groups.length ? "Try a part of it." : "Select an episode and place it in a new group. Others like it are then suggested here."}</p>
      </div>`}
      <${Pager} label="Pages of groups" page=${page} pages=${pages} onTurn=${turn} />
      ${basis && html`<p class="sort-basis muted small">${sentence(basis)}.</p>`}
    </div>
  </section>`;
}

/** Accepts the confident suggestions of one group, or of all. It asks first, since most of them are not on screen. */
export function AcceptConfident({ groups, only, children, ...props }) {
  const any = groups.some(({ episodes }) => episodes.some(({ confidence }) => confidence >= CONFIDENT));
  const question = {
    title: "Accept the confident suggestions?",
    text: `Every unsorted episode that is at least ${percent(CONFIDENT)} sure to belong in ${only ? `“${only.name}”` : "a group"} is placed there, whether it is shown or not.`,
    yes: "Accept",
  };
  return html`<${ActionButton} op="accept" args=${{ group: only?.cluster, confidence: CONFIDENT }} confirm=${question}
    done=${(reply) => reply.message} disabled=${!any} data-key="a" ...${props}>${children}<//>`;
}

function Group({ group, gone, open, sorting }) {
  const { cluster, name, examples } = group;
  const element = useRef();
  const face = useQuery(gone ? null : "episodes", { cluster, state: "placed", count: 1, likely: false }).data?.episodes[0];
  function outcomeOf(card) {
    if (card.state !== "unsorted") return card.cluster === cluster ? "Accepted" : "Sorted";
    return card.rejected.includes(cluster) ? "Rejected" : undefined;
  }
  const held = useHeld(group.episodes, { moving: sorting.moving, likely: false, outcomeOf });
  const place = (ids) => sorting.move("place", ids, cluster);
  const later = useAfterRender();
  function more() {
    held.show();
    later(() => enter(element.current));
  }
  const suggestion = (card, index) =>
    html`<${Suggestion} key=${card.id} card=${card} cluster=${cluster} stop=${index === 0} sorting=${sorting} />`;
  const none = examples ? "Nothing more to suggest." : "Place an episode here to get suggestions.";
  return html`<li class="sort-group card hued ${gone ? "stale" : ""}" style=${{ "--hue": hueOf(cluster) }} ref=${element} inert=${gone}
    aria-current=${open} data-keys tabindex="-1" ...${receiving(cluster, place)}>
    <header>
      <button class="sort-open" data-key="e" title="Show its examples" onClick=${() => sorting.open({ group: String(cluster) })}>
        <span class="sort-face" aria-hidden="true">${face && html`<${Replay} episode=${face.id} size=${44} label=${name} />`}</span>
        <span><bdi>${name}</bdi> <span class="muted">${gone ? "No longer a group" : count(examples, "example")}</span></span>
      </button>
      ${sorting.selected.length
        ? html`<button onClick=${() => place(sorting.selected)}>Place here</button>`
        : html`<${AcceptConfident} class="quiet" groups=${[group]} only=${group}>Accept confident<//>`}
    </header>
    <div ...${held.props}>
      <p class="sort-caption muted">
        ${held.cards.length ? "Do these belong here?" : none}
        ${held.waiting > 0 && html`<button class="quiet sort-more" data-key="m" onClick=${more}>Show more</button>`}
      </p>
      <ul class="sort-suggestions" aria-label="Suggestions for ${name}">${held.cards.map(suggestion)}</ul>
    </div>
  </li>`;
}

function Suggestion({ card, cluster, stop, sorting }) {
  const { id, outcome, description, confidence } = card;
  const busy = sorting.moving.has(id);
  const verdict = (op, label, key, sign) =>
    html`<button class="quiet" tabindex="-1" data-key=${key} aria-label=${label} title="${label} (${key.toUpperCase()})"
      onClick=${() => sorting.move(op, [id], cluster)}>${sign}</button>`;
  return html`<li class="sort-suggestion" data-episode=${id} data-done=${!!outcome} aria-busy=${busy} data-keys
    tabindex=${stop ? 0 : -1} title=${description} ...${!outcome && !busy && carrying([id], cluster)}>
    <span class="sort-sure muted">${percent(confidence)}</span>
    <${Replay} episode=${id} size=${76} label=${description} />
    ${outcome
      ? html`<p class="sort-verdict">${outcome}</p>`
      : html`<div class="sort-verdict">${verdict("place", "Accept", "y", "✓")}${verdict("reject", "Reject", "n", "✕")}</div>`}
  </li>`;
}
