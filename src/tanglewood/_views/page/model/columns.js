// The columns of metadata. A *mark* is a colour with a shape, so that neither is needed alone.

const SHAPES = [
  "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
  "M-.88-.88h1.76v1.76h-1.76z",
  "M0-1.2L1.15.85H-1.15z",
  "M0-1.25L1.25 0L0 1.25L-1.25 0z",
  "M0 1.2L1.15-.85H-1.15z",
  "M-.42-1.1h.84v.68h.68v.84h-.68v.68h-.84v-.68h-.68v-.84h.68z",
  "M0-1.15L1.1-.35L.68.95H-.68L-1.1-.35z",
];
const VIRIDIS = ["#fde725", "#90d743", "#35b779", "#21918c", "#31688e", "#443983", "#440154"];
const CATEGORIES = data.palette.map((colour, slot) => ({ colour, shape: SHAPES[slot] }));
const RAMP = VIRIDIS.map((colour, slot) => ({ colour, shape: SHAPES[slot] }));
const OTHER = { colour: "#b6c0ca", shape: SHAPES[0] };
const EMPTY = { colour: "#ffffff", shape: SHAPES[0] };
const PLAIN = { colour: "#7fb2d6", shape: SHAPES[0] }; // for a page with no metadata

// As in colouring.py: the bins of a value that says nothing, and of a date too vague for one range.
const NO_VALUE = -1;
const SPANNING = -2;

/**
 * Each item's *code* picks one of `values`, or is -1. A column with `bins` has a mark for each,
 * throughout the page. In any other, each value is its own bin, and the most common get the marks.
 */
class Column {
  constructor({ name, values, codes, keys, days, bins }) {
    this.name = name;
    this.values = values;
    this.codes = unpack(codes);
    this.keys = unpack(keys, Float64Array); // what orders numbers and dates
    this.days = unpack(days, Float64Array); // of dates: all first days, then all last days
    this.bins = bins?.labels ?? null;
    this.binOf = bins && unpack(bins.ofValue);
    this.isRamp = bins?.areRanges ?? false;
    this.marks = this.bins?.map((_, bin) => {
      if (!this.isRamp) return CATEGORIES[bin];
      return RAMP[Math.round((bin * (RAMP.length - 1)) / (this.bins.length - 1 || 1))];
    });
    this.counts = new Int32Array(values.length + 1); // all zero between calls of `composition`
  }

  text(item) {
    return this.values[this.codes[item]] ?? "";
  }

  /** Give a number that orders the items by their values, or NaN. */
  key(item) {
    this.keys ??= ranksOf(this.values);
    return this.keys[this.codes[item]] ?? NaN;
  }

  bin(item) {
    const code = this.codes[item];
    return this.bins && code >= 0 ? this.binOf[code] : code;
  }

  nMissing(items) {
    let count = 0;
    for (const item of items) {
      if (this.bin(item) === NO_VALUE) count++;
    }
    return count;
  }

  /** Give an item's mark. Without `bins`, it takes the values that have a colour. */
  mark(item, coloured) {
    const bin = this.bin(item);
    if (bin === NO_VALUE) return EMPTY;
    return (this.bins ? this.marks[bin] : CATEGORIES[coloured.indexOf(bin)]) ?? OTHER;
  }

  /** Count the values of some items, as `parts` with a label, a count and a mark. */
  composition(items) {
    const { counts, bins } = this;
    const present = [];
    let nEmpty = 0;
    for (const item of items) {
      const bin = this.bin(item);
      if (bin === NO_VALUE) nEmpty++;
      if (bin === NO_VALUE || bin === SPANNING) continue;
      if (counts[bin] === 0) present.push(bin);
      counts[bin]++;
    }
    const coloured = bins ? present.sort((a, b) => a - b) : mostCommon(present, counts);
    const parts = coloured.map((bin, slot) => ({
      label: (bins ?? this.values)[bin],
      count: counts[bin],
      mark: bins ? this.marks[bin] : CATEGORIES[slot],
    }));
    for (const bin of present) counts[bin] = 0;

    const nOthers = items.length - nEmpty - parts.reduce((sum, part) => sum + part.count, 0);
    const others = bins ? "less exact" : counted(present.length - coloured.length, "other value");
    if (nOthers) parts.push({ label: others, count: nOthers, mark: OTHER });
    if (nEmpty) parts.push({ label: "no value", count: nEmpty, mark: EMPTY });
    return { parts, nEmpty, nValues: present.length, mark: (item) => this.mark(item, coloured) };
  }

  /** Give the key of the most common value of some items: of equals the lowest; NaN if none. */
  modeKey(items) {
    const counts = new Map();
    let mode = NaN;
    let most = 0;
    for (const item of items) {
      const key = this.key(item);
      if (Number.isNaN(key)) continue;
      const count = (counts.get(key) ?? 0) + 1;
      counts.set(key, count);
      if (count > most || (count === most && key < mode)) {
        mode = key;
        most = count;
      }
    }
    return mode;
  }
}

/** Give as many of the keys as there are colours, the most common first. */
function mostCommon(keys, counts) {
  const byCount = (a, b) => counts[b] - counts[a] || a - b;
  const best = [];
  for (const key of keys) {
    if (best.length === CATEGORIES.length && byCount(key, best.at(-1)) > 0) continue;
    best.push(key);
    best.sort(byCount).splice(CATEGORIES.length);
  }
  return best;
}

const columns = data.columns.map((sent) => new Column(sent));
