// What an alarm is called.

const KINDS = {
  fall: { label: "Fall", now: "may have fallen", past: "may have fallen" },
  down: { label: "Still down", now: "has not got up after a fall", past: "stayed down after a fall" },
  unfamiliar: { label: "Alarm", now: "is doing something unfamiliar", past: "did something unfamiliar" },
};

/** What follows a person's name, for an alarm that is `open` or over. */
export const headline = (kind, open) => KINDS[kind][open ? "now" : "past"];

/** A word or two for the tab's title. */
export const label = (kind) => KINDS[kind].label;
