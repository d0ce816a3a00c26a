// The page's state. `update` is the one way to change it, and no panel draws another: each one
// `watch`es the parts that it shows.

const REST_MILLISECONDS = 200; // a control that has not moved for so long has come to rest

const state = {
  // What the reader has chosen, and the address keeps.
  cut: null,
  selected: -1, // an item; its group is the open one
  chain: null, // between the two items of Why
  column: null, // of the metadata, which gives the colours

  // What the reader has chosen, for this visit only.
  axis: axes[0],
  isZoomed: false, // whether the dendrogram shows only the open group
  unknown: null, // an id that was typed into Why, and that no item has
  isPrinting: false,
  printsOnlyChanges: false,
  windowSize: null, // as text; the layout follows it

  // What `derive` works out from those.
  sentCut: sentCuts[0] ?? null, // the last one shown, which stands in while the reader explores
  past: null, // of the cut
  group: -1, // the open one, as the cut numbers it
  members: null, // its `Members`
  composition: null, // of those, by the column
};

function derive(before) {
  const { cut, selected, column } = state;
  if (cut instanceof SentCut) state.sentCut = cut;
  state.past = cut.past;
  if (selected < 0) return; // a page with no items
  state.group = cut.groupOf[selected];
  if (!state.members?.equals(cut, state.group)) state.members = new Members(cut, state.group);
  if (state.members !== before.members || column !== before.column) {
    state.composition = column?.composition(state.members.items) ?? null;
  }
}

const watchers = [];
let restTimer = null; // set while a control is moving

/**
 * Call `show` at the opening, and after each change to one of the `keys` of the state. Where
 * `isSlow()`, it waits until a moving control has come to rest.
 */
function watch(keys, show, isSlow = () => false) {
  const watcher = { keys, show, isSlow, isDue: true };
  watchers.push(watcher);
  return watcher;
}

/** The same for a picture, which is also drawn again when its node has another size. */
function watchPicture(node, keys, draw, isSlow) {
  const watcher = watch([...keys, "isPrinting"], () => draw(), isSlow);
  const observer = new ResizeObserver(() => {
    watcher.isDue = true;
    showDue();
  });
  observer.observe(node, { box: "border-box" });
}

function showDue() {
  for (const watcher of watchers) {
    if (!watcher.isDue || (restTimer !== null && watcher.isSlow())) continue;
    watcher.isDue = false;
    watcher.show(state);
  }
}

/** Change the state. `isMoving` says that more may follow, as from a drag or a held key. */
function update(change, { isMoving = false } = {}) {
  const before = { ...state };
  Object.assign(state, change);
  derive(before);
  for (const watcher of watchers) {
    if (watcher.keys.some((key) => state[key] !== before[key])) watcher.isDue = true;
  }
  clearTimeout(restTimer);
  restTimer = isMoving ? setTimeout(() => update({}), REST_MILLISECONDS) : null;
  showDue();
}

// Changes that several panels make.

const select = (item, options) => update({ selected: item }, options);

function moveThreshold(threshold, isMoving = true) {
  if (threshold === null || threshold === state.cut.threshold) return;
  update({ cut: cutAt(threshold) }, { isMoving });
}

/** Ask why of two items, and open the first one's cluster at the deciding link, if it has it. */
function ask(first, second, options) {
  const { cut } = state;
  const chain = new Chain(first, second);
  let selected = chain.isAsked ? first : state.selected;
  if (chain.rows.length) {
    const near = chain.items[chain.deciding(cut)];
    const group = cut.groupOf[first];
    if (cut.isCluster(group) && cut.groupOf[near] === group) selected = near;
  }
  update({ chain, selected, unknown: null }, options);
}
