import { act } from "../core/actions.js";
import { useRef } from "../core/preact.js";
import { ask } from "../core/service.js";
import { useRender } from "../core/store.js";
import { toast } from "../parts/toasts.js";

export const CONFIDENT = 0.8;

export const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

/** The changes that sorting makes. `moving` has the episodes whose move the lists do not show yet. */
export function useMoves() {
  const render = useRender();
  const { moving, underWay, steps } = useRef({ moving: new Set(), underWay: new Set(), steps: new Set() }).current;

  async function move(op, episodes, group) {
    if (episodes.some((id) => moving.has(id))) return;
    for (const id of episodes) moving.add(id);
    render();
    const running = act(op, { episodes, group }, { done: (reply) => reply.message });
    underWay.add(running);
    steps.add((await running)?.step);
    underWay.delete(running);
    for (const id of episodes) moving.delete(id);
    render();
  }

  /** Takes back the latest step once the moves before it are made. It asks first unless that was one of them. */
  async function undo() {
    await Promise.all(underWay);
    const latest = await ask("steps").then((reply) => reply.steps.findLast(({ undone }) => !undone), () => null);
    if (latest === undefined) toast("There is nothing to undo.");
    if (!latest) return;
    const question = { title: `Undo ${latest.description}?`, text: "It is the latest change, and may be someone else’s.", yes: "Undo" };
    const confirm = steps.has(latest.id) ? undefined : question;
    await act("undo", { step: latest.id }, { confirm, done: ({ undone }) => `Undid ${undone}.` });
  }

  return { moving, move, undo };
}
