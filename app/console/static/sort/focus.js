// Moving the focus among cards. A card has `data-episode`, and `data-done` once it can no longer be sorted.

import { useLayoutEffect, useState } from "../core/preact.js";

const CARD = "[data-episode]";

let byKey = false; // whether the latest input came from the keyboard
addEventListener("keydown", () => (byKey = true), true);
addEventListener("pointerdown", () => (byKey = false), true);

/** Gives a function that has its callback run once the next render is in the page. */
export function useAfterRender() {
  const [waiting, setWaiting] = useState(null);
  useLayoutEffect(() => void waiting?.callback(), [waiting]);
  return (callback) => setWaiting({ callback });
}

export const cardOf = (element) => element?.closest(CARD);
export const idOf = (card) => Number(card.dataset.episode);
export const cardsIn = (element) => [...element.querySelectorAll(CARD)];
export const isOpen = (card) => !card.matches('[data-done="true"], [aria-busy="true"]');

/** Take the keyboard to a list's first card that can be sorted: one that is on screen, if there is any. */
export function enter(element) {
  const open = byKey ? cardsIn(element).filter(isOpen) : [];
  (open.find(onScreen) ?? open[0])?.focus();
}

/** Whether the middle of a card can be seen, with nothing over it but a toast. */
export function onScreen(card) {
  const { x, y, width, height } = card.getBoundingClientRect();
  return document.elementsFromPoint(x + width / 2, y + height / 2).includes(card);
}

/** As the episodes `ids` leave, the keyboard goes on to the next card. A pointer leaves the focus where it is. */
export function passOn(card, ids) {
  const cards = cardsIn(card.parentElement);
  const from = cards.indexOf(card);
  const onward = [...cards.slice(from), ...cards.slice(0, from).reverse()];
  const next = byKey && onward.find((each) => isOpen(each) && !ids.includes(idOf(each)));
  (next || card).focus({ preventScroll: !next });
}

/** The card to which an arrow key, Home or End leads, if any. */
export function neighbour(cards, card, key) {
  const index = cards.indexOf(card);
  const along = { Home: 0, End: cards.length - 1, ArrowLeft: index - 1, ArrowRight: index + 1 }[key];
  if (along !== undefined) return cards[along];
  const onward = key === "ArrowDown" ? cards.slice(index + 1) : cards.slice(0, index).reverse();
  const left = (each) => Math.round(each.getBoundingClientRect().left);
  return onward.find((each) => left(each) === left(card));
}
