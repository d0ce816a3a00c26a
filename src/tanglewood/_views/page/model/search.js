// Finding an item by its id, by a name that its cluster has or had in any cut of the run, or by its
// metadata.
//
// A *source* has `texts` to search, and `matches(grades)`, which lists a match for each one found.
// A *match* has a `grade`, an `item`, perhaps the `cut` to see it in, and `describe()`, which gives
// its `title` and its `note`. The item is -1 for a name that no cluster carries on.

const [EXACT, WHOLE, START, PART] = [1, 2, 3, 4]; // the grades, best first; 0 is no match

const normalizedTexts = new WeakMap();

function normalizedAll(texts) {
  if (!normalizedTexts.has(texts)) normalizedTexts.set(texts, texts.map(normalized));
  return normalizedTexts.get(texts);
}

/** Give the item that a text names beyond doubt, or -1. */
function itemNamed(text) {
  const all = normalizedAll(ids);
  const wanted = normalized(text);
  const sole = all.indexOf(wanted) === all.lastIndexOf(wanted) ? all.indexOf(wanted) : -1;
  return [ids.indexOf(text), ids.indexOf(text.trim()), sole].find((item) => item >= 0) ?? -1;
}

/** Make a source in which each item has one of the texts, or none. */
function itemSource(texts, codeOf, noteOf) {
  const matches = (grades) =>
    Array.from(
      inIdOrder.filter((item) => grades[codeOf(item)]),
      (item) => ({
        grade: grades[codeOf(item)],
        item,
        describe: () => ({ title: ids[item], note: noteOf(item) }),
      }),
    );
  return { texts, matches };
}

function nameSource(cut) {
  const matchOf = (cluster, grade) => ({
    grade,
    item: cut.first[cluster],
    cut,
    describe: () => ({
      title: cut.names[cluster],
      note: `cluster${atText(cut)}: ${counted(cut.size(cluster), "item")}`,
    }),
  });
  const matches = (grades) =>
    Array.from(
      cut.listed.filter((group) => grades[group]),
      (cluster) => matchOf(cluster, grades[cluster]),
    );
  return { texts: cut.names, matches };
}

/** Make a source of the names that are out of use. Each leads to the cluster that took it in. */
function retiredSource(cut) {
  const { past } = cut;
  past.retiredTexts ??= Array.from(past.retired, (name) => past.names[name]);
  const matchOf = (at, grade) => ({
    grade,
    item: cut.first[past.groupOfRetired[at]] ?? -1,
    cut,
    describe: () => ({
      title: past.retiredTexts[at],
      note: `cluster${atText(cut)}, ${fateText(cut, at)}`,
    }),
  });
  const matches = (grades) => grades.flatMap((grade, at) => (grade ? [matchOf(at, grade)] : []));
  return { texts: past.retiredTexts, matches };
}

let itemSources = null; // made at the first search, to keep the opening quick

function makeItemSources() {
  const idNote = (item) => (notCompared.has(item) ? "not compared" : "");
  const columnSource = (column, texts) => {
    const codeOf = (item) => column.codes[item];
    return itemSource(texts, codeOf, (item) => `${column.name}: ${texts[codeOf(item)]}`);
  };
  const sources = [
    itemSource(ids, (item) => item, idNote),
    ...columns.map((column) => columnSource(column, column.values)),
  ];
  if (dates) {
    const asShown = dates.values.map((_, code) => dateTextOfCode(code));
    sources.push(columnSource(dates, asShown));
  }
  return sources;
}

/** List the best match of each item or cluster. Whole texts come first, then starts, then parts. */
function findMatches(text, sources) {
  const wanted = normalized(text);
  const found = [];
  for (const source of sources) {
    const grades = normalizedAll(source.texts).map((one, at) => {
      if (one === wanted) return source.texts[at] === text ? EXACT : WHOLE;
      if (one.startsWith(wanted)) return START;
      return one.includes(wanted) ? PART : 0;
    });
    if (grades.some(Boolean)) found.push(source.matches(grades));
  }
  const isListed = new Uint8Array(nItems);
  const isFirstOfItem = ({ item, cut }) => {
    if (cut) return true;
    isListed[item]++;
    return isListed[item] === 1;
  };
  return found
    .flat()
    .sort((a, b) => a.grade - b.grade)
    .filter(isFirstOfItem);
}

function findItems(text) {
  itemSources ??= makeItemSources();
  return findMatches(text, itemSources);
}

/** Find items and names. Of equal names, that of the cut that is shown comes first. */
function findAnything(text, shownCut) {
  itemSources ??= makeItemSources();
  const [byId, ...byMetadata] = itemSources;
  const cuts = [shownCut, ...sentCuts.filter((cut) => cut !== shownCut)];
  const byName = cuts.filter((cut) => cut.names).map(nameSource);
  const byRetiredName = cuts.filter((cut) => cut.past).map(retiredSource);
  return findMatches(text, [byId, ...byName, ...byRetiredName, ...byMetadata]);
}
