import { useQuery } from "../core/service.js";
import { useSteady } from "../core/steady.js";

/**
 * A list of episodes in which every card keeps its place while the hand is on it.
 *
 * An episode may leave the service's list because it was moved, or only because others now come before it. So those
 * that left are looked up by id, and `outcomeOf(card)` says what became of each, or nothing if it can still be sorted.
 * The looking up begins when one of them is `moving`, so that the answer is there when the move ends.
 */
export function useHeld(list, { reset, moving, likely, outcomeOf }) {
  const steady = useSteady(list, { hold: true, reset });
  const doubtful = steady.items.some((card) => steady.gone(card) || moving.has(card.id));
  const ids = steady.items.map(({ id }) => id);
  const { data, stale } = useQuery(doubtful ? "episodes" : null, { ids, likely }, { keep: false });
  const cards = steady.items.map((card) => {
    if (!steady.gone(card) || !data || stale) return card;
    const now = data.episodes.find(({ id }) => id === card.id);
    return { ...card, ...now, outcome: now ? outcomeOf(now) : "No longer stored" };
  });
  return { ...steady, cards };
}
