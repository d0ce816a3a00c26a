// Levels as the reader sees and types them.

const MOST_BRIEF_DIGITS = 8; // a level that needs more differs from the next only by rounding
const levelsAreWhole = NEVER > 0 && costs.every(Number.isInteger);

/**
 * Write a level in few digits that, typed as a threshold, give the same clusters. It is rounded
 * toward the weaker side, but not past `limit`.
 */
function shown(level, limit = weakestAllowed) {
  if (Number.isInteger(level) || exact(level).length <= 6) return exact(level);
  const steps = stepsWithin(level);
  const mostCost = flip(level) > costOf(limit) ? Infinity : flip(limit);
  const magnitude = Math.floor(Math.log10(Math.abs(level))) + 1;
  const nines = /^0\.(9*)/.exec(level)?.[1].length ?? 0; // so that 0.99993 does not read as 1
  const leastDigits = Math.max(3, magnitude, nines + 2);
  for (let digits = leastDigits; digits < 17; digits++) {
    let value = Number(level.toPrecision(digits));
    if (costOf(value) < flip(level) && digits > leastDigits) {
      value = Number((value + flip(10 ** (magnitude - digits))).toPrecision(digits));
    }
    const isInRange = costOf(value) >= flip(level) && flip(value) <= mostCost;
    if (isInRange && stepsWithin(value) === steps) return exact(value);
  }
  return exact(level);
}

/**
 * Write a level for a sentence or a picture. Where `shown` would need many digits it is marked as
 * approximate, unless it would then seem to lie on the other side of the threshold.
 */
function brief(level, threshold = null) {
  const limit = threshold ?? weakestAllowed;
  const text = shown(level, limit);
  const digits = text.replace(/^[-0.]+|\.|e.*/g, "");
  if (digits.length <= MOST_BRIEF_DIGITS || Number.isInteger(level)) return text;
  const rough = Number(level.toPrecision(4));
  const holds = flip(level) <= costOf(limit);
  const seemsToHold = flip(rough) <= flip(limit);
  return holds === seemsToHold ? `≈${exact(rough)}` : text;
}

function withUnit(text) {
  if (!data.unit) return text;
  const [one, many] = data.unit;
  return `${text} ${text === "1" ? one : many}`;
}

/** Give a short threshold at which exactly this many steps hold, or null if there is none. */
function thresholdKeeping(steps) {
  if (steps < 0 || steps > stepsWithin(weakestAllowed) || NEVER === 0) return null;
  if (steps > 0) return parseExact(shown(levelAt(steps - 1)));
  if (!data.isSimilarity) return costs[0] > 0 ? 0 : null;
  return Number.isFinite(costs[0]) ? Math.floor(levelAt(0)) + 1 : null;
}

/** Read a typed threshold as a `value`, or give its `problem`. A comma may be the decimal mark. */
function readThreshold(typed) {
  const text = typed.trim().toLowerCase();
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    return { problem: `Type ${text.replace(",", "")} or ${text.replace(",", ".")}.` };
  }
  if (!/^[+-]?((\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|inf)$/.test(text)) {
    return { problem: "Type a number." };
  }
  const value = parseExact(text.replace(",", "."));
  if (value < 0 && !data.isSimilarity) return { problem: "A distance cannot be negative." };
  if (flip(value) <= flip(weakestAllowed)) return { value };
  return { problem: `This ${isPartial ? "page" : "hierarchy"} goes only as far as ${horizon}.` };
}
