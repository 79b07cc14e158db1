// The Sort view: a page of episodes beside the groups. A narrow window shows one of them, the address's `pane`.

import { useAddress } from "../core/address.js";
import { html, useLayoutEffect, useRef, useState } from "../core/preact.js";
import { useQuery } from "../core/service.js";
import { count, sentence } from "../core/words.js";
import { Dialog } from "../parts/dialog.js";
import { NamePicker } from "../parts/name-picker.js";
import { Episodes } from "./episodes.js";
import { cardOf, enter, passOn, useAfterRender } from "./focus.js";
import { AcceptConfident, Groups } from "./groups.js";
import { Legend, useKeys } from "./keys.js";
import { useListing } from "./listing.js";
import { useMoves } from "./moves.js";

const SUGGESTIONS = 4;

export default function Sort() {
  const [address, go] = useAddress();
  const root = useRef();
  const suggested = useQuery("suggest", { count: SUGGESTIONS });
  const groups = suggested.data?.groups;
  const moves = useMoves();
  const listing = useListing(address, go, groups, moves.moving);
  const selection = useSelection(listing, moves.moving);
  const [picking, setPicking] = useState(null); // the episodes for which a group is being chosen
  const [helping, setHelping] = useState(false);
  const later = useAfterRender();
  const pane = address.pane === "groups" ? "groups" : "episodes";

  /** Show a pane from its top, and put the focus there. */
  function visit(name) {
    go({ pane: name === "groups" ? name : null }, { replace: true });
    later(() => {
      const section = root.current.querySelector(`.sort-${name}`);
      section.focus({ preventScroll: true });
      section.firstElementChild.scrollIntoView({ block: "nearest" });
      enter(section);
    });
  }

  function move(op, ids, group) {
    const card = cardOf(document.activeElement) ?? root.current.querySelector(`.sort-episode[data-episode="${ids.at(-1)}"]`);
    if (card) passOn(card, ids);
    moves.move(op, ids, group);
  }

  function change(keys) {
    go(keys);
    visit("episodes");
  }

  const sorting = {
    ...moves,
    ...selection,
    move,
    visit,
    pick: setPicking,
    open: (what) => change({ group: null, like: null, q: null, page: null, ...what }),
    turn: (page) => change({ page: String(page) }),
    search: (q) => go({ q, page: null }, { replace: true }),
    more() {
      listing.held.show();
      visit("episodes");
    },
  };
  useKeys(root, sorting);

  function onPick(name, existing) {
    setPicking(null);
    later(() => move("place", picking, existing?.id ?? name));
  }
  const tab = (name) =>
    html`<button aria-pressed=${pane === name} onClick=${() => visit(name)}>${sentence(name)}</button>`;
  return html`<div class="sort" data-pane=${pane} data-keys ref=${root} onClickCapture=${singleClicks}>
    <div class="sort-top">
      <${Progress} groups=${groups ?? []} />
      <button class="quiet sort-help" data-key="?" onClick=${() => setHelping(true)}>Keys <kbd>?</kbd></button>
      <${AcceptConfident} groups=${groups ?? []}>Accept confident suggestions<//>
    </div>
    <div class="sort-tabs">${tab("episodes")}${tab("groups")}</div>
    <${Episodes} listing=${listing} begun=${groups?.length > 0} sorting=${sorting} />
    <${Groups} groups=${groups} basis=${suggested.data?.sorted_by} stale=${suggested.stale} address=${address} go=${go} sorting=${sorting} />
    ${selection.selected.length > 0 && html`<${SelectionBar} state=${listing.source.state} sorting=${sorting} />`}
    ${picking && html`<${Dialog} title="Place ${count(picking.length, "episode")} in a group" onClose=${() => setPicking(null)}>
      <${NamePicker} label="Group" placeholder="A name, old or new" submit="Place" draft="sort/group" autofocus onPick=${onPick} />
    <//>`}
    ${helping && html`<${Dialog} title="Keys" onClose=${() => setHelping(false)}><${Legend} /><//>`}
  </div>`;
}

/** The second click of a double click may land on a button that the first one brought there. */
function singleClicks(event) {
  if (event.detail > 1 && event.target.closest("button")) event.stopPropagation();
}

/** Only what is listed and can be sorted is ever selected, so no move takes along an episode that is not shown. */
function useSelection({ key, held }, moving) {
  const [chosen, setChosen] = useState([]);
  const open = held.cards.filter(({ outcome }) => !outcome).map(({ id }) => id);
  const kept = chosen.filter((id) => open.includes(id));
  useLayoutEffect(() => void setChosen([]), [key]);
  useLayoutEffect(() => void (kept.length < chosen.length && setChosen(kept)));

  /** Toggle one episode, or with `extend` add all from the one that was selected last. */
  function select(id, extend) {
    const [first, last] = [open.indexOf(kept.at(-1)), open.indexOf(id)].sort((a, b) => a - b);
    if (extend && first >= 0) setChosen([...new Set([...kept, ...open.slice(first, last + 1)])]);
    else setChosen(kept.includes(id) ? kept.filter((each) => each !== id) : [...kept, id]);
  }
  return { selected: kept.filter((id) => !moving.has(id)), select, deselect: () => setChosen([]) };
}

function Progress({ groups }) {
  const left = useQuery("episodes", { state: "unsorted", count: 0, likely: false }).data?.total;
  const placed = groups.reduce((sum, { examples }) => sum + examples, 0).toLocaleString("en");
  const progress = `${placed} placed in ${count(groups.length, "group")}, ${left?.toLocaleString("en") ?? "…"} to go.`;
  return html`<p class="muted">${groups.length ? progress : "Put a few episodes in groups, and it suggests the rest."}</p>`;
}

function SelectionBar({ state, sorting }) {
  const { selected, move } = sorting;
  return html`<div class="sort-selection card" role="group" aria-label="Selected episodes">
    <strong role="status">${selected.length} selected</strong>
    <button class="primary" onClick=${() => sorting.pick(selected)}>Place in…</button>
    ${state !== "aside" && html`<button onClick=${() => move("reject", selected)}>Odds and ends</button>`}
    ${state !== "unsorted" && html`<button onClick=${() => move("unplace", selected)}>Unsort</button>`}
    ${selected.length === 1 && html`<button onClick=${() => sorting.open({ like: String(selected[0]) })}>More like it</button>`}
    <button class="quiet sort-none" aria-label="Select none" onClick=${sorting.deselect}>×</button>
  </div>`;
}
