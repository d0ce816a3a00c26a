// The axis that the slider, the sweep and the dendrogram share. A *position* on it runs from 0,
// the strict end, to 1. The formulas are those of `LevelAxis` in scales.py.

const SLIDER_STOPS = 1000;

class Axis {
  constructor({ scale, knee, strongest, weakest, limits, ticks }) {
    this.scale = scale;
    this.knee = knee;
    this.strongest = strongest;
    this.weakest = weakest;
    this.limits = limits;
    this.ticks = ticks;
    this.from = this.forward(limits[0]);
    this.to = this.forward(limits[1]);
  }

  forward(level) {
    if (this.scale === "linear") return level;
    const stretched = Math.asinh(level / this.knee);
    return this.scale === "log" ? stretched : stretched - Math.asinh((1 - level) / this.knee);
  }

  backward(stretched) {
    if (this.scale === "linear") return stretched;
    if (this.scale === "log") return this.knee * Math.sinh(stretched);
    const half = stretched / 2;
    return this.knee * Math.sinh(half + Math.asinh(0.5 / (this.knee * Math.cosh(half))));
  }

  position(level) {
    return clamp((this.forward(level) - this.from) / (this.to - this.from), 0, 1);
  }

  level(position) {
    return this.backward(this.from + position * (this.to - this.from));
  }

  /** Give the roundest threshold that a pointer at this position could mean. */
  threshold(position) {
    if (position <= this.position(this.strongest)) return this.strongest;
    if (position >= this.position(this.weakest)) return this.weakest;
    const level = this.level(position);
    const isNear = (value) => Math.abs(this.position(value) - position) < 1.5 / SLIDER_STOPS;
    return roundest(levelsAreWhole ? Math.round(level) : level, isNear);
  }

  /** Give round levels that have room for their labels, in order along the axis. */
  labelledLevels(width) {
    const low = Math.min(...this.limits);
    const high = Math.max(...this.limits);
    const ticks = this.ticks.length
      ? this.ticks
      : roundNumbers(low, high, ((high - low) * 50) / width, levelsAreWhole ? 1 : 0);
    const pixel = (level) => this.position(level) * width;
    const isRounder = (level) => /^-?[0.]*10*(e|$)|^0$|^0.5$/.test(exact(level));
    const kept = [];
    for (const tick of [...ticks.filter(isRounder), ...ticks.filter((tick) => !isRounder(tick))]) {
      const room = (other) => 8 + 3.2 * (exact(tick).length + exact(other).length);
      const fits = kept.every((other) => Math.abs(pixel(tick) - pixel(other)) > room(other));
      if (fits) kept.push(tick);
    }
    return kept.sort((a, b) => pixel(a) - pixel(b));
  }
}

function roundest(value, isGood) {
  for (let digits = 1; digits < 17; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (isGood(rounded)) return rounded;
  }
  return value;
}

const axes = data.axes.map((sent) => new Axis(sent));
