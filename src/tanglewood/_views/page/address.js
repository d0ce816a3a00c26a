// The view in the address's fragment, as in #cut=cluster_7&item=ID&first=ID&second=ID.
// It holds names and ids, never positions, so it also serves the next run's page. Its texts are
// only ever looked up: none is shown, or used as a key of an object.

const openingCut = sentCuts[0] ?? new ExploredCut(exploringStart);

/** Write the parts of the state that the address keeps. */
function fragmentOf({ cut, selected, chain, column }) {
  const parts = new URLSearchParams();
  if (cut.isRun) parts.set("cut", cut.heading);
  else parts.set("at", exact(cut.threshold));
  if (selected >= 0) parts.set("item", ids[selected]);
  if (chain.first >= 0) parts.set("first", ids[chain.first]);
  if (chain.second >= 0) parts.set("second", ids[chain.second]);
  if (column && column !== columns[data.colourBy]) parts.set("colour", column.name);
  return `#${parts}`;
}

/** Read a fragment as a `view`. What is `lacking` from this page stays as at the opening. */
function viewOf(fragment) {
  const parts = new URLSearchParams(fragment.slice(1));
  const lacking = new Set();
  const read = (key, what, find) => {
    if (!parts.has(key)) return undefined;
    const found = find(parts.get(key));
    if (found === undefined) lacking.add(what);
    return found;
  };
  const findItem = (id) => (ids.includes(id) ? ids.indexOf(id) : undefined);
  const findThreshold = (text) => {
    const { value, problem } = readThreshold(text);
    return problem ? undefined : cutAt(value);
  };

  const cut =
    read("cut", "a cut", cutHeaded) ?? read("at", "a threshold", findThreshold) ?? openingCut;
  const selected = read("item", "an item", findItem) ?? cut.first[cut.listed[0]] ?? -1;
  const first = read("first", "an item", findItem) ?? -1;
  const second = read("second", "an item", findItem) ?? -1;
  const column =
    read("colour", "a column", (name) => columns.find((one) => one.name === name)) ??
    columns[data.colourBy] ??
    null;
  const view = { cut, selected, chain: new Chain(first, second), column, unknown: null };
  return { view, lacking: [...lacking] };
}

let addressed = null; // the fragment of the view that the address stands for

/** Show the view that the address asks for. */
function readAddress() {
  const { view, lacking } = viewOf(location.hash);
  addressed = fragmentOf(view);
  const names = `The address names ${lacking.join(" and ")} that this page does not have.`;
  setText("stale", lacking.length && `${names} It may be meant for another run's page.`);
  update(view);
}

/** Give the view an entry in the browser's history, so that Back returns to the one before. */
function writeAddress() {
  const fragment = fragmentOf(state);
  if (fragment === addressed) return;
  addressed = fragment;
  setText("stale");
  try {
    history.pushState(null, "", fragment);
  } catch {
    // A sandboxed frame, as in a mail program's preview, has no address to write.
  }
}

// Always slow, so that a whole drag makes one entry.
watch(["cut", "selected", "chain", "column"], writeAddress, () => true);
addEventListener("hashchange", readAddress);
