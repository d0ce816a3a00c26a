// When the open group's members were seen: a bar for each period, in the members' colours. A date
// that no one period holds, such as a bare year among days, is *vague*, and gets a line below.

const MOST_BARS = 60;
const MOST_VAGUE_LANES = 4;

function monthOf(day) {
  const date = new Date(day * DAY);
  return 12 * date.getUTCFullYear() + date.getUTCMonth();
}

// A period numbers its bars: `of` gives a day's bar, and `start` a bar's first day. A label is the
// first `length` characters of that date. Day 0 was a Thursday, and weeks start on Monday.
const byMonths = (name, months, length) => ({
  name,
  of: (day) => Math.floor(monthOf(day) / months),
  start: (bar) => new Date(0).setUTCFullYear(0, bar * months) / DAY,
  length,
});
const PERIODS = [
  { name: "day", of: (day) => day, start: (bar) => bar, length: 10 },
  { name: "week", of: (day) => Math.floor((day + 3) / 7), start: (bar) => 7 * bar - 3, length: 10 },
  byMonths("month", 1, 7),
  byMonths("year", 12, 4),
  byMonths("decade", 120, 4),
];

function append(lists, key, value) {
  if (!lists.has(key)) lists.set(key, []);
  lists.get(key).push(value);
}

/** Sort dated items into the `bars` of a period, or else among the `vague`, by their text. */
function tally(items, period) {
  const bars = new Map();
  const vague = new Map();
  const placeOf = new Map(); // for each code, since working with dates is slow
  let nVague = 0;
  for (const item of items) {
    const code = dates.codes[item];
    if (!placeOf.has(code)) {
      const bar = period.of(firstDay(item));
      placeOf.set(code, bar === period.of(lastDay(item)) ? { bar } : { text: dateText(item) });
    }
    const { bar, text } = placeOf.get(code);
    if (text) nVague++;
    append(text ? vague : bars, text ?? bar, item);
  }
  return { period, bars, vague, nVague };
}

/** Take the shortest period that gives few enough bars, and holds at least half of the dates. */
function tallyByBestPeriod(items) {
  const { first, last } = datedEnds(items);
  for (const period of PERIODS) {
    const firstBar = period.of(firstDay(first));
    const nBars = period.of(lastDay(last)) - firstBar + 1;
    if (nBars > MOST_BARS && period !== PERIODS.at(-1)) continue;
    const tallied = tally(items, period);
    if (2 * tallied.nVague <= items.length) return { ...tallied, firstBar, nBars };
  }
}

class Timeline {
  parts = [];

  constructor(items, width, height) {
    const { period, bars, vague, nVague, firstBar, nBars } = tallyByBestPeriod(items);
    this.period = period;
    this.firstBar = firstBar;
    this.nBars = nBars;
    this.width = width;
    this.height = height;
    const tallest = Math.max(...Array.from(bars.values(), (own) => own.length));
    this.left = 8 + 6 * grouped(tallest).length;
    this.base = height - 24 - 5 * Math.min(vague.size, MOST_VAGUE_LANES);
    this.pitch = clamp((width - this.left - 24) / nBars, 0.1, 64);
    this.unit = Math.min((this.base - 18) / tallest, 14); // the height of one item

    this.drawAxes(tallest);
    for (const [bar, own] of bars) this.drawBar(bar, own);
    [...vague].forEach(([text, own], lane) => this.drawVague(text, own, lane));
    if (isDated(state.selected)) {
      const { from, to } = this.spanOf(state.selected);
      const y = height - 20;
      this.parts.push(svg("line", { x1: from, x2: to, y1: y, y2: y, class: "selected" }));
    }
    const vaguer = nVague ? `; below, ${counted(nVague, "less exact date")}` : "";
    this.text(0, 6, `Items by ${period.name}${vaguer}`, "caption");
  }

  x(bar) {
    return this.left + (bar - this.firstBar) * this.pitch;
  }

  spanOf(item) {
    const { period } = this;
    return { from: this.x(period.of(firstDay(item))), to: this.x(period.of(lastDay(item)) + 1) };
  }

  nameOf(bar) {
    return isoDate(this.period.start(bar)).slice(0, this.period.length);
  }

  text(x, y, text, kind = "") {
    this.parts.push(svg("text", { x, y, class: kind }, text));
  }

  /** A click on the box selects the first of its items. */
  box(items, title, attributes) {
    this.parts.push(svg("rect", { ...attributes, "data-item": items[0] }, svg("title", {}, title)));
  }

  drawAxes(tallest) {
    const { left, base, firstBar, nBars, width } = this;
    this.parts.push(svg("line", { x1: left, x2: this.x(firstBar + nBars), y1: base, y2: base }));
    this.text(left / 2 - 2, base - tallest * this.unit + 4, grouped(tallest));
    const half = 3.1 * this.period.length; // of a label's width
    const stride = Math.ceil((2 * half + 14) / this.pitch);
    for (let bar = firstBar; bar < firstBar + nBars; bar += stride) {
      this.text(clamp(this.x(bar + 0.5), half, width - half), this.height - 10, this.nameOf(bar));
    }
  }

  /** Stack a box for each colour. Members that came in the latest run get theirs on top. */
  drawBar(bar, items) {
    const { composition, past } = state;
    const x = this.x(bar + 0.1);
    const width = 0.8 * this.pitch;
    let y = this.base;
    for (const how of ["", ...Object.keys(ARRIVAL_WORDS)]) {
      const byMark = new Map();
      for (const item of items) {
        if (arrivalOf(item, past) === how) append(byMark, composition.mark(item), item);
      }
      for (const { mark, label } of composition.parts) {
        const own = byMark.get(mark);
        if (!own) continue;
        const height = own.length * this.unit;
        y -= height;
        const part = partText({ label, count: own.length });
        const title = `${this.nameOf(bar)}: ${part}${how && `, ${ARRIVAL_WORDS[how]}`}`;
        this.box(own, title, { x, y, width, height, fill: mark.colour, class: how });
      }
    }
  }

  drawVague(text, items, lane) {
    const { from, to } = this.spanOf(items[0]);
    const y = this.base + 3 + 5 * (lane % MOST_VAGUE_LANES);
    const nNew = items.filter((item) => arrivalOf(item, state.past) === "new").length;
    const title = `${text}: ${counted(items.length, "item")}${nNew ? `, ${grouped(nNew)} new` : ""}`;
    const size = { x: from, y, width: to - from, height: 3 };
    this.box(items, title, { ...size, fill: OTHER.colour, class: nNew ? "new" : "" });
  }
}

function drawTimeline() {
  const node = byId("timeline");
  const { clientWidth: width, clientHeight: height } = node;
  if (!height) return; // it is left out of what is being printed
  const items = state.members.byId.filter(isDated);
  const parts = items.length ? new Timeline(items, width, height).parts : [];
  node.replaceChildren(svg("svg", { width, height }, ...parts));
}

byId("timeline").hidden = !dates;
if (dates && nItems) {
  selectOnClick(byId("timeline"));
  watchPicture(byId("timeline"), ["selected", "composition", "past"], drawTimeline, isTreeSlow);
}
