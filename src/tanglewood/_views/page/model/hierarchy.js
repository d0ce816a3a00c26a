// The hierarchy. An item is its place in the leaf order, so every branch is a run of places.
// A *cost* is a level, negated for similarities, so that lower is always stronger.
// A *step* numbers the distinct levels, strongest first; the step after the last means "never".
// A *link* of the spanning forest goes by the number of the item at its lower end.

const data = JSON.parse(document.getElementById("data").textContent);

/** Read an array of numbers from base64. One that was not sent is null. */
function unpack(text, Type = Int32Array) {
  if (text === null) return null;
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Type(bytes.buffer);
}

const ids = data.ids;
const nItems = ids.length;
const shortId = shortener(ids);
const costs = unpack(data.costs, Float64Array); // of each step
const NEVER = costs.length;
const gap = unpack(data.gap); // the step at which each place merges with the one before
const above = unpack(data.above); // the spanning forest: the next item toward a root
const linkStep = unpack(data.linkStep); // the step of that link; -1 at a root
const rankOf = unpack(data.rank); // in the order of the ids
const everyItem = rankOf.map((_, item) => item);
const inIdOrder = new Int32Array(nItems);
rankOf.forEach((rank, item) => (inIdOrder[rank] = item));

const called = unpack(data.table.called, Float64Array); // each profile's share of called loci
const notCompared = new Set(data.notCompared); // the items that were compared with no other
const sameByVerdict = new Set(data.rules?.same); // the links that a verdict made

// Under another linkage than single, a link stands for a merge, and these come in an order.
const mergeOrder = unpack(data.mergeOrder);
const linksArePairs = mergeOrder === null;

/** Turn a level into a cost, or back. */
const flip = (level) => (data.isSimilarity ? 0 - level : level);
const costOf = (threshold) => flip(data.isFloat32 ? Math.fround(threshold) : threshold);
const levelAt = (step) => flip(costs[step] ?? Infinity);

const isPartial = data.weakest !== null; // whether the page holds only the largest clusters
const horizon = data.weakest ?? data.bound; // past which the page knows nothing, if there is one
const weakestAllowed = horizon === null ? flip(Infinity) : parseExact(horizon);

/** Count the values of an ascending array that are at most a limit. */
function countUpTo(ascending, limit) {
  let low = 0;
  let high = ascending.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ascending[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Count the steps whose links hold at a threshold. */
const stepsWithin = (threshold) => countUpTo(costs, costOf(threshold));

/** Give the step at which each item joins this one: the highest gap between them. */
function stepsTo(item) {
  const steps = new Int32Array(nItems).fill(-1);
  for (let at = item + 1; at < nItems; at++) steps[at] = Math.max(steps[at - 1], gap[at]);
  for (let at = item - 1; at >= 0; at--) steps[at] = Math.max(steps[at + 1], gap[at + 1]);
  return steps;
}

/** Count the items that are with this one after so many steps, itself among them. */
function branchSize(item, steps) {
  let start = item;
  let stop = item + 1;
  while (start > 0 && gap[start] < steps) start--;
  while (stop < nItems && gap[stop] < steps) stop++;
  return stop - start;
}

const smallestId = (items) => items.reduce((a, b) => (rankOf[b] < rankOf[a] ? b : a));
const byRank = (a, b) => rankOf[a] - rankOf[b];
const endsOf = (link) => [link, above[link]].sort(byRank);

/** Give the link between two items, or -1 if there is none. */
function linkBetween(a, b) {
  if (above[a] === b) return a;
  return above[b] === a ? b : -1;
}

function pathToRoot(item) {
  const path = [item];
  while (linkStep[path.at(-1)] >= 0) path.push(above[path.at(-1)]);
  return path;
}

/** List the items along the forest from one to another; none if they are in different trees. */
function pathBetween(first, second) {
  const up = pathToRoot(first);
  const down = pathToRoot(second);
  if (up.at(-1) !== down.at(-1)) return [];
  let meeting;
  while (up.length && up.at(-1) === down.at(-1)) {
    meeting = up.pop();
    down.pop();
  }
  return up.concat(meeting, down.reverse());
}

// The items that hang from each item, as linked lists.
const firstBelow = new Int32Array(nItems).fill(-1);
const nextBeside = new Int32Array(nItems);
for (let item = nItems - 1; item >= 0; item--) {
  if (linkStep[item] < 0) continue;
  nextBeside[item] = firstBelow[above[item]];
  firstBelow[above[item]] = item;
}

/**
 * Search breadth first from an item, over the links that `holds` allows, up to a limit. The result
 * is a tree: each node has its item and its parent's node, and parents come first.
 */
function breadthFirst(root, holds, limit = Infinity) {
  const items = [root];
  const parents = [-1];
  for (let node = 0; node < items.length; node++) {
    const item = items[node];
    const visit = (other, link) => {
      const isOnward = linkStep[link] >= 0 && other !== items[parents[node]];
      if (!isOnward || !holds(link) || items.length >= limit) return;
      items.push(other);
      parents.push(node);
    };
    visit(above[item], item);
    for (let below = firstBelow[item]; below >= 0; below = nextBeside[below]) visit(below, below);
  }
  return { items, parents };
}
