// Days as the address has them, "2025-03-30", in the browser's own zone.

export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
export const FIRST_DAY = "1971-01-01";

const two = (number) => String(number).padStart(2, "0");

/** The moment at which a day's clock shows an hour, in UTC seconds. Hour 24 is the next midnight. */
export function hourOf(day, hour) {
  const [year, month, date] = day.split("-").map(Number);
  return new Date(year, month - 1, date, hour) / 1000;
}

export function dayOf(utc) {
  const date = new Date(utc * 1000);
  return `${date.getFullYear()}-${two(date.getMonth() + 1)}-${two(date.getDate())}`;
}

export const today = () => dayOf(Date.now() / 1000);
export const daysAfter = (day, days) => dayOf(hourOf(day, 12 + 24 * days));
export const isDay = (text) => /^[12]\d{3}-\d\d-\d\d$/.test(text) && text >= FIRST_DAY && daysAfter(text, 0) === text;

/** Such as "Sunday, 30 March 2025", in the order that the browser's language has. */
export const longDay = (day) => new Date(hourOf(day, 12) * 1000).toLocaleDateString([], { dateStyle: "full" });

/** The time of day, to the minute or to the second. */
export const timeOf = (utc, style = "short") => new Date(utc * 1000).toLocaleTimeString([], { timeStyle: style });
