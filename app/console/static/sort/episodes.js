// The page of episodes: the unsorted ones, a group's examples, or the odds and ends.

import { html, useLayoutEffect, useRef, useState } from "../core/preact.js";
import { useLive } from "../core/service.js";
import { ago, duration, hueOf, personOf, sentence } from "../core/words.js";
import { Replay } from "../parts/figure.js";
import { Pager } from "../parts/pager.js";
import { SearchField } from "../parts/search-field.js";
import { carrying } from "./dragging.js";
import { percent } from "./moves.js";

/** The groups in which an episode might be placed, without the one that it is in. */
const choicesOf = (card) => card.likely.filter(({ cluster }) => card.state !== "placed" || cluster !== card.cluster);

export function Episodes({ listing, begun, sorting }) {
  const { title, source, held, total, page, pages, stale, loading, error, text } = listing;
  const [focused, setFocused] = useState();
  const section = useRef();
  // The cards of the previous page or search are inert until the new ones come, so they cannot keep the focus.
  useLayoutEffect(() => void (loading && section.current.querySelector("[inert] :focus") && section.current.focus()), [loading]);
  const stop = held.cards.find(({ id }) => id === focused) ?? held.cards[0]; // Tab stops once in the list
  const slots = Math.max(0, ...held.cards.map((each) => choicesOf(each).length));
  const card = (each) =>
    html`<${Episode} key=${each.id} card=${each} slots=${slots} stop=${each === stop} onFocus=${() => setFocused(each.id)} sorting=${sorting} />`;
  // Episodes have come up from the next page in place of those that were sorted, and Next must not pass over them.
  const refilled = held.waiting > 0 && held.cards.some(({ outcome }) => outcome);
  const turn = (to) => (refilled && to > page ? sorting.more() : sorting.turn(to));
  const inside = source.state !== "unsorted" || source.like || text;
  return html`<section class="sort-episodes" aria-label="Episodes" ref=${section} data-keys tabindex="-1">
    <header class="sort-head">
      <div class="sort-title">
        ${inside && html`<button class="quiet" aria-label="Back to the unsorted" data-key="Escape" onClick=${() => sorting.open({})}>←</button>`}
        <h2><bdi>${title}</bdi></h2>
        <span class="muted sort-total">${total?.toLocaleString("en")}</span>
        ${held.waiting > 0 && html`<button class="quiet sort-more" data-key="m" onClick=${sorting.more}>Show ${held.waiting} more</button>`}
      </div>
      <${SearchField} label="Search episodes" placeholder="Search, as in: hand raised" value=${text}
        onSearch=${sorting.search} onEnter=${() => sorting.visit("episodes")} />
    </header>
    ${error && html`<p class="notice warn" role="alert">${sentence(error.message)}</p>`}
    <ul class="sort-grid ${stale ? "stale" : ""}" inert=${loading} aria-label="Episodes" ...${held.props}>
      ${held.cards.map(card)}
    </ul>
    ${total === 0 && !stale && !held.cards.length && html`<${Nothing} source=${source} begun=${begun} />`}
    <${Pager} label="Pages of episodes" page=${page} pages=${Math.max(pages, refilled ? page + 1 : 1)} onTurn=${turn} />
  </section>`;
}

/** Its buttons have keys, so Tab passes them by. */
function Episode({ card, slots, stop, onFocus, sorting }) {
  const { id, outcome } = card;
  const element = useRef();
  const busy = sorting.moving.has(id);
  const open = !outcome && !busy;
  const selected = sorting.selected.includes(id);
  const choices = useSlots(choicesOf(card), element.current?.matches(":hover, :focus-within"));
  const choice = ({ cluster, name, confidence }, index) =>
    html`<button class="hued ${confidence >= 0.5 ? "sure" : ""}" style=${{ "--hue": hueOf(cluster) }} tabindex="-1"
      data-key=${index + 1} title="Place in ${name}" onClick=${(event) => onChoose(event, cluster)}>
      <kbd aria-hidden="true">${index + 1}</kbd><bdi>${name}</bdi><span class="muted">${percent(confidence)}</span>
    </button>`;
  function onChoose({ detail: clicks }, cluster) {
    const all = selected || (clicks === 0 && sorting.selected.length > 0); // a key always acts on the selection
    if (all || open) sorting.move("place", all ? sorting.selected : [id], cluster);
  }
  function onClick({ target, shiftKey }) {
    if (open && !target.closest("button")) sorting.select(id, shiftKey);
  }
  return html`<li class="sort-episode card" ref=${element} data-episode=${id} data-done=${!!outcome} aria-busy=${busy} data-keys
    tabindex=${stop ? 0 : -1} onFocus=${onFocus} onClick=${onClick} ...${open && carrying(selected ? sorting.selected : [id])}>
    <input type="checkbox" tabindex="-1" aria-label="Select episode ${id}" checked=${selected} disabled=${!open} />
    <span class="sort-number muted" aria-hidden="true">${id}</span>
    <${Replay} episode=${id} size=${104} label="Episode ${id}" />
    <div class="sort-words">
      <p>${sentence(card.description)}</p>
      <p class="muted" title=${personOf(card, true)}>${duration(card.seconds)} · ${ago(card.utc)}</p>
    </div>
    <div class="sort-likely" style=${{ "--slots": slots }}>${!outcome && choices.map(choice)}</div>
    ${outcome && html`<p class="sort-outcome"><span>${outcome}</span></p>`}
  </li>`;
}

/** The likely groups are learned anew after each move. While `held`, those that stay keep their buttons and keys. */
function useSlots(likely, held) {
  const shown = useRef([]);
  const staying = held ? shown.current.map((old) => likely.find(({ cluster }) => cluster === old.cluster)) : [];
  const coming = likely.filter((each) => !staying.includes(each));
  shown.current = [...staying.map((each) => each ?? coming.shift()), ...coming].filter(Boolean);
  return shown.current;
}

function Nothing({ source, begun }) {
  const frames = useLive((live) => live.frames);
  const next = frames ? "New episodes appear here as people move." : "This model file holds no unsorted episode.";
  const [title, advice] = source.words
    ? ["Nothing here matches", "Try fewer words, such as “sitting” or “hand raised”."]
    : {
        aside: ["No odds and ends", "Put episodes here that should get no name at all."],
        placed: ["No examples", "Place an unsorted episode in this group."],
        unsorted: [begun ? "Everything is sorted" : "Nothing to sort yet", next],
      }[source.state];
  return html`<div class="empty"><h3>${title}</h3><p>${advice}</p></div>`;
}
