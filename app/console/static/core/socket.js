// The page's one WebSocket: the service's state comes in, and commands go out.

import { createStore } from "./store.js";

const RETRY_MS = 500;
const SILENCE_MS = 5000; // the console speaks at least once a second
const TRY_AGAIN_LATER = 1013;
const UNKNOWN = { link: "connecting", frames: true, instance: null, status: null, episodes: [], alarms: [], names: [] };

/** The service's state. While the link is down, `trouble` says why in a sentence. */
export const live = createStore({ ...UNKNOWN, people: [] });

const pending = new Map();
let socket = null;
let asked = 0;

export const failure = (code, message) => Object.assign(new Error(message), { code });
const gone = () => failure("gone", "The service does not answer.");

/** The reply to a command. A refusal throws an Error with the service's message and `code`. */
export function ask(op, args = {}) {
  if (live.value.link !== "up") return Promise.reject(gone());
  return new Promise((resolve, reject) => {
    pending.set(++asked, { resolve, reject });
    socket.send(JSON.stringify({ id: asked, request: { ...args, op } }, wellFormed));
  });
}

// Half of an emoji, as cutting a text can leave, is not valid in the JSON that the console reads.
const wellFormed = (_, value) => (typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value);

function answer({ id, reply }) {
  const { resolve, reject } = pending.get(id);
  pending.delete(id);
  if (reply.ok) resolve(reply);
  else reject(failure(reply.code, reply.error));
}

function show({ bodies = [], ...state }) {
  const people = bodies.map((body) => ({ key: JSON.stringify([body.sensor, body.body]), ...body }));
  const trouble = state.link === "down" ? "The service does not answer." : null;
  live.set({ ...UNKNOWN, trouble, ...state, people });
}

/** A browser does not tell why a WebSocket was refused, but an ordinary request does. */
async function explain() {
  const response = await fetch(".", { method: "HEAD", signal: AbortSignal.timeout(SILENCE_MS) }).catch(() => null);
  return response?.status === 403 ? "The console has a new token. Open the whole address that posewords printed." : null;
}

function connect() {
  const state = {};
  let watchdog = setTimeout(lose, SILENCE_MS, {});
  socket = new WebSocket(new URL("api/socket", location).href.replace(/^http/, "ws"));
  socket.onclose = lose;
  socket.onmessage = ({ data }) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(lose, SILENCE_MS, {});
    const message = JSON.parse(data);
    if (message.reply) return answer(message);
    for (const key of message.removed) delete state[key];
    show(Object.assign(state, message.changed));
  };

  async function lose({ code, reason }) {
    clearTimeout(watchdog);
    socket.onclose = socket.onmessage = null;
    socket.close();
    const down = (trouble) => show({ link: "down", frames: live.value.frames, trouble });
    const unreachable = "The console cannot be reached.";
    if (live.value.link !== "down") down(unreachable);
    for (const { reject } of pending.values()) reject(gone());
    pending.clear();
    down(code === TRY_AGAIN_LATER ? reason : ((await explain()) ?? unreachable));
    setTimeout(connect, RETRY_MS);
  }
}

connect();
