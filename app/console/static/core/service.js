// What the page knows of the service. It gathers nothing from events, so it can always get all of it again.

import { useLayoutEffect, useRef } from "./preact.js";
import { ask, live } from "./socket.js";
import { useRender, useStore } from "./store.js";

const LEAST_REST_MS = 1000; // between two askings that no person caused
const REST_FACTOR = 5; // a slow question is asked once in this many times as long as it took
const HIDDEN_REST_MS = 10_000; // so that forgotten tabs cost the service little
const PASSING = ["gone", "lost", "busy"];

const queries = new Map();
const urgent = ({ instance, edits, status }) => `${instance} ${edits} ${status?.unacknowledged}`;

export { ask };

/** The fast state, or what `select` takes from it: the link, the status, who is in view, and what is open. */
export const useLive = (select) => useStore(live, select);

/** One question with its latest answer, shared by the components that ask it. */
class Query {
  watchers = new Set();
  answer = null;
  asking = null;
  askedAt = 0;
  took = 0;

  constructor(op, args) {
    Object.assign(this, { op, args });
  }

  /** Asks now, or as soon as the asking that is under way has ended. */
  refresh() {
    this.again = true;
    return (this.asking ??= this.askUntilCurrent().finally(() => (this.asking = null)));
  }

  async askUntilCurrent() {
    while (this.again && this.watchers.size && live.value.link === "up") {
      const { instance, revision } = live.value;
      Object.assign(this, { again: false, revision, askedAt: performance.now() });
      const answer = await ask(this.op, this.args).then((data) => ({ data }), (error) => ({ error }));
      this.took = performance.now() - this.askedAt;
      if (PASSING.includes(answer.error?.code)) this.revision = NaN;
      else if (instance === live.value.instance) this.tell({ ...answer, stale: false });
    }
  }

  /** Asks unless that was done within so many milliseconds. */
  refreshAfter(ms) {
    const rest = document.hidden ? Math.max(ms, HIDDEN_REST_MS) : ms;
    if (!this.asking && performance.now() - this.askedAt >= rest) this.refresh();
  }

  tell(answer) {
    this.answer = answer;
    for (const watcher of this.watchers) watcher();
  }

  /** A person's edit or an alarm is followed at once, and whatever else the service sees at a gentler pace. */
  follow(now, before) {
    if (this.answer && now.instance !== before.instance) this.tell({ ...this.answer, stale: true });
    if (urgent(now) !== urgent(before)) this.refresh();
    else if (this.again || now.revision !== this.revision) this.refreshAfter(Math.max(LEAST_REST_MS, REST_FACTOR * this.took));
  }
}

let followed = live.value;
live.watch((now) => {
  const before = followed;
  followed = now;
  for (const query of queries.values()) query.follow(now, before);
});

/** Resolves when no query is being asked. */
export const answered = () => Promise.all([...queries.values()].map((query) => query.asking));

/**
 * The reply to a question, kept up to date: `{ data, error, stale, refresh }`. A null `op` asks nothing.
 *
 * It is `stale` while the link is down, and while `data` is still that of earlier arguments (unless `keep` is false).
 * With `every`, it is also asked after so many milliseconds.
 */
export function useQuery(op, args = {}, { every, keep = true } = {}) {
  const key = op ? JSON.stringify([op, args]) : null;
  const render = useRender();
  const last = useRef(null);
  useLayoutEffect(() => {
    if (!key) return;
    if (!queries.has(key)) queries.set(key, new Query(op, args));
    const query = queries.get(key);
    const watcher = () => render();
    if (query.watchers.add(watcher).size === 1) query.refresh();
    const timer = every && setInterval(() => query.refreshAfter(0), every);
    return () => {
      clearInterval(timer);
      query.watchers.delete(watcher);
      if (!query.watchers.size) queries.delete(key);
    };
  }, [key, every]);
  const answer = queries.get(key)?.answer;
  if (answer || !keep || !key) last.current = answer;
  const { data, error, stale } = answer ?? { data: last.current?.data, stale: Boolean(key) };
  return { data, error, stale, refresh: () => queries.get(key)?.refresh() };
}
