// Whom a demonstration records, and whose meters are shown. It follows who is in view.

import { useDraft } from "../core/draft.js";
import { useEffect } from "../core/preact.js";
import { useLive } from "../core/service.js";
import { personOf } from "../core/words.js";

const peopleOf = (live) => live.people.filter((each) => !each.furniture).map(({ key, sensor, body }) => ({ key, sensor, body }));

// Someone who is lost and found again has a new id. So the one person who has come since takes the chosen one's
// place, and those who were in view beside them never do.
function find(wanted, people) {
  const newcomers = people.filter(({ key }) => !wanted.others.includes(key));
  return people.find(({ key }) => key === wanted.key) ?? (newcomers.length === 1 ? newcomers[0] : null);
}

/** `person` is the one who was chosen, and `whom` the arguments of `demonstrate`, or null if nobody can be recorded. */
export function useChoice() {
  const people = useLive(peopleOf);
  const known = useLive((live) => live.link === "up");
  const [saved, save] = useDraft("teach-person");
  const wanted = saved ? JSON.parse(saved) : null;
  const person = wanted && find(wanted, people);
  const textOf = (one) => JSON.stringify({ ...one, others: people.map(({ key }) => key).filter((key) => key !== one.key) });
  const now = person ? textOf(person) : saved;
  useEffect(() => void save(now), [now]);

  const withSensor = new Set(people.map(({ sensor }) => sensor)).size > 1;
  const titleFor = (one) => personOf(one, withSensor);
  let whom = null;
  let says = "Nobody is in view. Step in front of the sensor to record.";
  if (!known) says = "It is not known who is in view.";
  else if (person) [whom, says] = [{ sensor: person.sensor, body: person.body }, `Records ${titleFor(person)}.`];
  else if (wanted) says = `${titleFor(wanted)} has left the view. Wait for them, or choose again.`;
  else if (people.length === 1) [whom, says] = [{ body: "moving" }, `Records ${titleFor(people[0])}, the only one in view.`];
  else if (people.length) [whom, says] = [{ body: "moving" }, `Records whoever moves most of the ${people.length} in view.`];
  return { people, person, chosen: Boolean(wanted), whom, says, titleFor, choose: (one) => save(one ? textOf(one) : "") };
}
