// Commands, clips and events, through the console's server.

const CLIPS_KEPT = 300;
const RETRY_MS = 1000;
const listeners = new Map();
const clips = new Map();
let link = null;

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw Object.assign(new Error("The service is gone."), { code: "gone" });
  });
  const reply = await response.json().catch(() => ({ ok: false }));
  if (response.ok && reply.ok !== false) return reply;
  throw Object.assign(new Error(reply.error ?? `The console answered ${response.status}.`), { code: reply.code });
}

/** The reply to a command. A refusal throws an Error with the service's message and `code`. */
export function command(op, args = {}) {
  const body = JSON.stringify({ ...args, op });
  return ask("/api/command", { method: "POST", headers: { "Content-Type": "application/json" }, body });
}

/** An episode's `times` and `joints`. */
export function clip(id) {
  const promise = clips.get(id) ?? ask(`/api/clip/${id}`);
  clips.delete(id);
  clips.set(id, promise);
  promise.catch(() => clips.delete(id));
  if (clips.size > CLIPS_KEPT) clips.delete(clips.keys().next().value);
  return promise;
}

/** Calls back for each event of a topic, until the returned function is called. The present `link` is told first. */
export function on(topic, callback) {
  if (!listeners.has(topic)) listeners.set(topic, new Set());
  const callbacks = listeners.get(topic).add(callback);
  if (topic === "link" && link) queueMicrotask(() => callbacks.has(callback) && callback(link));
  return () => callbacks.delete(callback);
}

function emit(event) {
  if (event.topic === "link") link = event;
  if (event.topic === "restart") clips.clear();
  for (const callback of listeners.get(event.topic) ?? []) {
    try {
      callback(event);
    } catch (error) {
      reportError(error);
    }
  }
}

function listen() {
  const source = new EventSource("/api/events");
  source.onmessage = ({ data }) => {
    // Anything may have happened while the console was out of reach, even another model.
    if (link?.unreachable) emit({ topic: "restart" });
    JSON.parse(data).forEach(emit);
  };
  // An EventSource gives up for good after a refusal, so the retrying is done here.
  source.onerror = () => {
    source.close();
    if (!link?.unreachable) emit({ topic: "link", connected: false, live: link?.live ?? true, unreachable: true });
    setTimeout(listen, RETRY_MS);
  };
}

listen();
