// The column of dates. A day is counted from 1970, and a date is a range of days, or NaN.

const DAY = 86_400_000; // milliseconds
const dates = columns[data.date] ?? null;

const isoDate = (day) => new Date(day * DAY).toISOString().slice(0, 10);
const firstDayOfCode = (code) => (code < 0 ? NaN : dates.days[code]);
const lastDayOfCode = (code) => (code < 0 ? NaN : dates.days[dates.values.length + code]);
const firstDay = (item) => firstDayOfCode(dates.codes[item]);
const lastDay = (item) => lastDayOfCode(dates.codes[item]);
const isDated = (item) => !Number.isNaN(firstDay(item));

/** Write a date as exactly as it is known: a day, a month, a year, or nothing. */
function dateTextOfCode(code) {
  const first = firstDayOfCode(code);
  if (Number.isNaN(first)) return "";
  const nDays = lastDayOfCode(code) - first + 1;
  if (nDays === 1) return isoDate(first);
  return isoDate(first).slice(0, nDays > 31 ? 4 : 7);
}

const dateText = (item) => dateTextOfCode(dates.codes[item]);

/** Give the item whose date starts `first` and the one whose date ends `last`; null if undated. */
function datedEnds(items) {
  let first = -1;
  let last = -1;
  for (const item of items) {
    if (!isDated(item)) continue;
    if (first < 0 || firstDay(item) < firstDay(first)) first = item;
    if (last < 0 || lastDay(item) > lastDay(last)) last = item;
  }
  return first < 0 ? null : { first, last };
}
