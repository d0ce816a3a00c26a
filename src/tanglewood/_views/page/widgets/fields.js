// Fields that several lists have.

const NO_LEVEL = horizon === null ? "never" : `past ${shown(weakestAllowed)}`;

/** `itemOf` gives the item of an entry, or -1. */
const itemField = (name, itemOf) => ({
  name,
  cell: (entry) => ids[itemOf(entry)] ?? "",
  key: (entry) => rankOf[itemOf(entry)] ?? NaN,
});

const countField = (name, countOf) => ({
  name,
  isNumber: true,
  cell: (entry) => grouped(countOf(entry)),
  key: countOf,
});

/** `levelOf` gives the level of an entry, or NaN. */
function levelField(name, levelOf, write = shown) {
  const cell = (entry) => {
    const level = levelOf(entry);
    if (Number.isNaN(level)) return "";
    if (flip(level) === Infinity) return NO_LEVEL;
    return html("span", { title: withUnit(exact(level)) }, write(level));
  };
  return { name, note: data.unit?.[1], isNumber: true, cell, key: levelOf };
}

/** `linkOf` gives the link of an entry, or -1. */
function linkLevelField(linkOf) {
  const levelOf = (entry) => (linkOf(entry) < 0 ? NaN : levelAt(linkStep[linkOf(entry)]));
  const field = levelField("At", levelOf, (level) => brief(level, state.cut.threshold));
  const cell = (entry) => (sameByVerdict.has(linkOf(entry)) ? "verdict" : field.cell(entry));
  return { ...field, cell };
}
