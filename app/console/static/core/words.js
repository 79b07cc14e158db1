// The same words for the same things in every view.

const UNITS = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
const GOLDEN_ANGLE = 137.508; // degrees; neighbouring ids get hues far apart

export const titleOf = ({ name, cluster, id }) => name ?? `Activity ${cluster ?? id}`;
export const personOf = ({ body, sensor }, withSensor = false) => `Person ${body}${withSensor ? ` (${sensor})` : ""}`;
export const count = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const hueOf = (id) => Math.round((id * GOLDEN_ANGLE + 110) % 360);

/** Text without its case, accents and extra spaces, for matching. */
export const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().trim().replace(/\s+/g, " ");

/** Seconds in their two largest units, such as "1 min 33 s". */
export function duration(seconds) {
  if (seconds > 0 && seconds < 0.95) return `${Math.max(seconds, 0.1).toFixed(1)} s`;
  const whole = Math.max(Math.round(seconds), 0);
  const first = UNITS.findIndex(([size]) => whole >= size);
  if (first < 0) return "0 s";
  const [[size, unit], [smaller, smallerUnit] = [1]] = UNITS.slice(first);
  const rest = Math.floor((whole % size) / smaller);
  return `${Math.floor(whole / size)} ${unit}${rest ? ` ${rest} ${smallerUnit}` : ""}`;
}

/** The time of day, with the date unless that is today. */
export function clock(utc) {
  const date = new Date(utc * 1000);
  const day = date.toDateString() === new Date().toDateString() ? {} : { day: "numeric", month: "short" };
  return date.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
}

/** How long ago, in one unit. */
export function ago(utc) {
  const seconds = Date.now() / 1000 - utc;
  if (seconds < 60) return "just now";
  const [size, unit] = UNITS.find(([least]) => seconds >= least);
  const number = Math.floor(seconds / size);
  return `${unit === "d" ? count(number, "day") : `${number} ${unit}`} ago`;
}
