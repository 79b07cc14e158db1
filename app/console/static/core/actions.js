// Changing something. An action runs once, even across a lost connection, and ends when the page shows its result.

import { confirm } from "../parts/confirm.js";
import { toast } from "../parts/toasts.js";
import { useCallback, useState } from "./preact.js";
import { answered } from "./service.js";
import { ask, failure, live } from "./socket.js";
import { sentence } from "./words.js";

const RETRY_FOR_MS = 10_000;
const RETRY_MS = 250;
const SHOWN_WITHIN_MS = 3000;

const running = new Set();
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Only the same run of the service remembers a request_id, so only that is asked again. */
async function askOnce(op, args) {
  const { instance, link } = live.value;
  if (link !== "up") throw failure("gone", "Nothing was changed, since the service does not answer.");
  const request = { ...args, request_id: randomId() };
  let deadline = Infinity;
  while (performance.now() < deadline && [instance, null].includes(live.value.instance)) {
    try {
      return await ask(op, request);
    } catch (error) {
      if (error.code !== "gone") throw error;
    }
    deadline = Math.min(deadline, performance.now() + RETRY_FOR_MS);
    await pause(RETRY_MS);
  }
  throw failure("lost", "The connection was lost before the service answered. Look whether the change was made.");
}

function announce(reply, done) {
  const text = typeof done === "function" ? done(reply) : done;
  if (reply.step === null) toast(reply.message ?? "Nothing changed.");
  else if (text) toast(text, { step: reply.step });
}

/**
 * The reply to a change, or null if it was refused, declined, or is under way already.
 *
 * `confirm` is a question to ask first. `done` is the text of its toast, or a function of the reply that gives it.
 * `fail` takes an error in place of a toast. Actions with the same `key` run one at a time.
 */
export async function act(op, args = {}, { confirm: question, done, fail, key = JSON.stringify([op, args]), onStart } = {}) {
  if (running.has(key)) return null;
  running.add(key);
  try {
    if (question && !(await confirm(question))) return null;
    onStart?.();
    const reply = await askOnce(op, args);
    await Promise.race([answered(), pause(SHOWN_WITHIN_MS)]);
    if (done) announce(reply, done);
    return reply;
  } catch (error) {
    if (fail) fail(error);
    else toast(sentence(error.message), { error: true });
    return null;
  } finally {
    running.delete(key);
  }
}

/** `[run, working]`, where `run` is as `act`. */
export function useAction() {
  const [working, setWorking] = useState(0);
  const run = useCallback(async (op, args, options) => {
    let started = false;
    const onStart = () => {
      started = true;
      setWorking((count) => count + 1);
    };
    const reply = await act(op, args, { ...options, onStart });
    if (started) setWorking((count) => count - 1);
    return reply;
  }, []);
  return [run, working > 0];
}
