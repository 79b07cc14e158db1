import { act } from "../core/actions.js";
import { useRef, useState } from "../core/preact.js";
import { ask } from "../core/service.js";
import { toast } from "../parts/toasts.js";

export const CONFIDENT = 0.8;

export const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

/** The changes that sorting makes. `moving` has the episodes whose move the lists do not show yet. */
export function useMoves() {
  const [, render] = useState();
  const { moving, underWay, steps } = useRef({ moving: new Set(), underWay: new Set(), steps: new Set() }).current;

  async function change(op, args) {
    const running = act(op, args, { done: (reply) => reply.message });
    underWay.add(running);
    const reply = await running;
    underWay.delete(running);
    if (reply) steps.add(reply.step);
    return reply;
  }

  async function move(op, episodes, group) {
    if (episodes.some((id) => moving.has(id))) return null;
    for (const id of episodes) moving.add(id);
    render({});
    const reply = await change(op, { episodes, group });
    for (const id of episodes) moving.delete(id);
    render({});
    return reply;
  }

  /** Takes back the latest step once the moves before it are made. It asks first if that was not made here. */
  async function undo() {
    await Promise.all(underWay);
    const latest = await ask("steps").then((reply) => reply.steps.findLast(({ undone }) => !undone), () => null);
    if (latest === undefined) toast("There is nothing to undo.");
    if (!latest) return;
    const question = { title: `Undo ${latest.description}?`, text: "That was not done on this page.", yes: "Undo" };
    const confirm = steps.has(latest.id) ? undefined : question;
    await act("undo", { step: latest.id }, { confirm, done: ({ undone }) => `Undid ${undone}.` });
  }

  return { moving, move, undo };
}
