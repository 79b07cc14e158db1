// The Sort view's keys. Most of them press a button, which says so with `data-key`.

import { html, useLayoutEffect } from "../core/preact.js";
import { cardOf, cardsIn, enter, idOf, isOpen, neighbour, onScreen } from "./focus.js";

const LEGEND = [
  ["← ↑ ↓ →", "Move among the cards"],
  ["Space", "Select; with Shift, all up to here"],
  ["1 2 3", "Place in a likely group"],
  ["G", "Place in any group"],
  ["O", "Put with the odds and ends"],
  ["U", "Make unsorted"],
  ["L", "More like it"],
  ["S", "Go to the suggestions, and back"],
  ["Y N", "Accept or reject a suggestion"],
  ["A", "Accept the confident suggestions"],
  ["E", "Open the suggestion’s group"],
  ["M", "Show more"],
  ["[ ]", "Turn the page"],
  ["/", "Search"],
  ["Esc", "Select none, or go back to the unsorted"],
  ["Z", "Undo"],
  ["?", "Show these keys"],
];

export function Legend() {
  const entry = ([keys, meaning]) =>
    html`<dt>${keys.split(" ").map((key) => html`<kbd>${key}</kbd> `)}</dt><dd>${meaning}</dd>`;
  return html`<p class="muted">Keys that move episodes act on the selected ones, or else on the one in focus.</p>
    <dl class="sort-keys">${LEGEND.map(entry)}</dl>`;
}

/** The button for a key: in the card that has the focus, or else in the nearest `data-keys` around it that has one. */
function buttonFor(key, from) {
  const scope = from?.closest("[data-keys]");
  if (!scope) return undefined;
  const own = (button) => button.dataset.key === key && button.closest("[data-keys]") === scope;
  return [...scope.querySelectorAll("[data-key]")].find(own) ?? buttonFor(key, scope.parentElement);
}

function actionFor(key, { target, shiftKey }, root, sorting) {
  const [episodes, groups] = [root.querySelector(".sort-episodes"), root.querySelector(".sort-groups")];
  const pane = groups.contains(target) || !episodes.offsetParent ? groups : episodes;
  const card = cardOf(target);
  if (key.startsWith("Arrow") && !card) return () => enter(pane);
  if (card && /^(Arrow|Home|End)/.test(key)) return () => neighbour(cardsIn(pane), card, key)?.focus();

  const own = card && isOpen(card) ? [idOf(card)] : [];
  const ids = sorting.selected.length ? sorting.selected : own;
  const onCards = {
    g: () => sorting.pick(ids),
    o: () => sorting.move("reject", ids),
    u: () => sorting.move("unplace", ids),
    l: () => sorting.open({ like: String(ids[0]) }),
  };
  const actions = {
    "/": () => pane.querySelector("[type=search]")?.select(),
    z: sorting.undo,
    s: () => sorting.visit(pane === groups ? "episodes" : "groups"),
    Escape: sorting.selected.length ? sorting.deselect : undefined,
    ...(ids.length ? onCards : {}),
    ...(card === target && pane === episodes ? { " ": () => own.length && sorting.select(own[0], shiftKey) } : {}),
  };
  const button = buttonFor(key, pane.contains(target) ? target : pane);
  const action = actions[key] ?? (button && (() => button.click()));
  // A card that was scrolled away is shown first, so that no key sorts what cannot be seen.
  const unseen = action && card && !sorting.selected.length && /^[123gouyn]$/.test(key) && !onScreen(card);
  return unseen ? () => card.scrollIntoView({ block: "center" }) : action;
}

export function useKeys(root, sorting) {
  useLayoutEffect(() => {
    function onKeyDown(event) {
      const modified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
      if (modified || event.target.closest("input:not([type=checkbox]), select, textarea, dialog")) return;
      const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
      const action = actionFor(key, event, root.current, sorting);
      if (!action) return;
      event.preventDefault();
      if (!event.repeat || key.startsWith("Arrow")) action();
    }
    document.addEventListener("keydown", onKeyDown);
    return () => document.removeEventListener("keydown", onKeyDown);
  });
}
