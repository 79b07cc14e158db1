import { useEffect, useRef } from "../core/preact.js";
import { useQuery } from "../core/service.js";
import { lastPage, pageOf } from "../parts/pager.js";
import { useHeld } from "./held.js";

const PAGE = 24;

const idIn = (text) => (/^\d{1,15}$/.test(text) ? Number(text) : undefined);

const whereabouts = ({ state, name }) =>
  ({ unsorted: "Unsorted", aside: "With the odds and ends", placed: `Placed in “${name}”` })[state];

/** The page of episodes that the address asks for, by its `group` (an id, or "aside"), `like`, `q` and `page`. */
export function useListing(address, go, groups, moving) {
  const cluster = idIn(address.group);
  const state = address.group === "aside" ? "aside" : cluster === undefined ? "unsorted" : "placed";
  const source = { state, cluster, like: idIn(address.like), words: address.q?.trim() || undefined };
  const page = pageOf(address.page);
  const key = JSON.stringify([source, page]);
  const args = { ...source, offset: (page - 1) * PAGE, count: PAGE };
  const { data, error, stale } = useQuery("episodes", args, { every: 60_000 }); // for "5 min ago"
  const answered = useRef();
  if (!stale) answered.current = key;
  const outcomeOf = (card) =>
    card.state === state && (state !== "placed" || card.cluster === cluster) ? undefined : whereabouts(card);
  const held = useHeld(error ? [] : stale ? undefined : data?.episodes, { reset: [key, !error], moving, likely: true, outcomeOf });

  const pages = data ? lastPage(data.total, PAGE) : 1;
  const beyond = data && !stale && page > pages && !held.cards.length;
  useEffect(() => void (beyond && go({ page: String(pages) }, { replace: true })), [beyond]);

  const title = {
    unsorted: source.like === undefined ? "Unsorted" : "Most alike first",
    aside: "Odds and ends",
    placed: groups?.find((group) => group.cluster === cluster)?.name ?? "Group",
  }[state];
  return { key, title, source, text: address.q, held, total: data?.total, page, pages, stale, error, loading: answered.current !== key };
}
