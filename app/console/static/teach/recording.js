// The course of a demonstration. Only the countdown is the page's own: the service records, and holds the take.

import { act } from "../core/actions.js";
import { useDraft } from "../core/draft.js";
import { useEffect, useRef, useState } from "../core/preact.js";
import { useLive, useQuery } from "../core/service.js";
import { sentence } from "../core/words.js";

const COUNTDOWN_SECONDS = 3;
const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** `current` is what is being counted down to or recorded, `waiting` the takes to review, and `latest` this page's. */
export function useRecording(choice) {
  const frames = useLive((live) => live.frames);
  const [length, setLength] = useDraft("teach-seconds");
  const [own, setOwn] = useState(null); // {take, name, seconds, countdown}
  const [problem, setProblem] = useState("");
  const latest = useRef(null);
  const seconds = Number(length) || 5;
  const { data, stale } = useQuery(frames ? "takes" : null, {}, { every: 250 });
  const takes = data?.takes ?? [];
  const underWay = stale ? [] : takes.filter((take) => !take.kept);
  const waiting = takes.filter((take) => take.kept).reverse();
  const current = own ? { left: own.seconds, ...own, ...takes.find(({ take }) => take === own.take) } : underWay[0];

  async function record({ take, name, seconds }) {
    if (!choice.whom) return setProblem(`Nothing was recorded. ${choice.says}`);
    const fail = ({ code, message }) => code === "cancelled" || setProblem(sentence(message));
    const reply = await act("demonstrate", { name, seconds, take, keep: false, ...choice.whom }, { fail });
    if (reply && latest.current !== take) await act("cancel", { take }); // the first cancel overtook it
  }

  useEffect(() => {
    if (!own) return;
    if (!own.countdown) return void record(own).then(() => setOwn((now) => (now === own ? null : now)));
    const timer = setTimeout(() => setOwn((now) => (now === own ? { ...own, countdown: own.countdown - 1 } : now)), 1000);
    return () => clearTimeout(timer);
  }, [own]);

  function start(name) {
    if (current) return;
    latest.current = newId();
    setProblem("");
    setOwn({ take: latest.current, name, seconds, countdown: COUNTDOWN_SECONDS });
  }

  function cancel() {
    if (!current) return;
    if (!current.countdown) act("cancel", { take: current.take });
    latest.current = null;
    setOwn(null);
  }

  return { current, waiting, latest: latest.current, problem, seconds, setLength, start, cancel };
}
