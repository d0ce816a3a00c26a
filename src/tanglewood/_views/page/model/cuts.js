// A cut: one that was sent with the page, as the run's are, or one made here from a threshold.
//
// Clusters have the numbers below `count`. Two more numbers stand for what is in none: `count` for
// the items that were compared, and `count + 1` for those that were not. A *group* is any of these.

class Cut {
  isRun = false; // whether it is a column of the run's table
  isPlain = true; // whether it keeps every link within its threshold
  threshold = null; // none if, say, its clusters are communities
  names = null; // none if each cluster is named by its smallest id
  past = null; // none unless it goes on from an earlier run

  /** `groupOf` gives each item its cluster, or else `count`. */
  constructor(groupOf, count) {
    for (const item of notCompared) {
      if (groupOf[item] === count) groupOf[item] = count + 1;
    }
    this.groupOf = groupOf;
    this.count = count;
    this.collectItems();
    this.orderGroups();
  }

  /** Sort the items by group, by counting. Those of a group run from its `start` to the next. */
  collectItems() {
    const { groupOf, count } = this;
    const start = new Int32Array(count + 3);
    for (let item = 0; item < nItems; item++) start[groupOf[item] + 1]++;
    for (let group = 0; group < count + 2; group++) start[group + 1] += start[group];
    const items = new Int32Array(nItems);
    const next = start.slice();
    for (let item = 0; item < nItems; item++) items[next[groupOf[item]]++] = item;
    this.start = start;
    this.items = items;
    this.nUnclustered = nItems - start[count];
  }

  /** Find each group's smallest id, and list the clusters by falling size, then by that id. */
  orderGroups() {
    const { count, groupOf } = this;
    const nextRow = new Int32Array(nItems + 2); // for each size: first a count, then a row
    for (let cluster = 0; cluster < count; cluster++) nextRow[this.size(cluster)]++;
    this.nSingle = nextRow[1];
    let taken = 0;
    for (let size = nItems; size > 0; size--) {
      const nOfSize = nextRow[size];
      nextRow[size] = taken;
      taken += nOfSize;
    }

    const others = [count, count + 1].filter((group) => this.size(group) > 0);
    const first = new Int32Array(count + 2).fill(-1);
    const rowOf = new Int32Array(count);
    const listed = new Int32Array(count + others.length);
    for (let rank = 0; rank < nItems; rank++) {
      const group = groupOf[inIdOrder[rank]];
      if (first[group] >= 0) continue;
      first[group] = inIdOrder[rank];
      if (group >= count) continue;
      rowOf[group] = nextRow[this.size(group)]++;
      listed[rowOf[group]] = group;
    }
    listed.set(others, count);
    this.first = first;
    this.rowOf = rowOf;
    this.listed = listed;
  }

  isCluster(group) {
    return group < this.count;
  }

  /** Under a plain threshold, an item that was not compared is a cluster of its own. */
  isNotCompared(group) {
    return (
      group === this.count + 1 || (this.size(group) === 1 && notCompared.has(this.first[group]))
    );
  }

  size(group) {
    return this.start[group + 1] - this.start[group];
  }

  /** Give a group's items, in leaf order. */
  itemsOf(group) {
    return this.items.subarray(this.start[group], this.start[group + 1]);
  }

  /** Tell whether a link lies inside a cluster. */
  holds(link) {
    const group = this.groupOf[link];
    return linkStep[link] >= 0 && this.isCluster(group) && group === this.groupOf[above[link]];
  }

  /** Give a cluster's name, or null for another group. */
  name(group) {
    if (!this.isCluster(group)) return null;
    return this.names ? this.names[group] : ids[this.first[group]];
  }

  /** Give what a list calls a group. */
  label(group) {
    return this.name(group) ?? (group === this.count ? "In no cluster" : "Not compared");
  }

  /** Give a number that orders the clusters by name. */
  nameKey(group) {
    if (!this.isCluster(group)) return NaN;
    if (!this.names) return rankOf[this.first[group]];
    this.nameRanks ??= ranksOf(this.names);
    return this.nameRanks[group];
  }

  /** Tell whether a group is a node of the tree, as a community need not be. */
  isNode(group) {
    return this.isCluster(group) && !(this.formCost(group) >= this.mergeCost(group));
  }

  /** Give the level at which all of a node has joined; NaN for one item, or for no node. */
  forms(group) {
    return this.isNode(group) ? flip(this.formCost(group)) : NaN;
  }

  /** Give the level at which a node joins another: infinitely weak if it is not known to. */
  merges(group) {
    return this.isNode(group) && !this.isNotCompared(group) ? flip(this.mergeCost(group)) : NaN;
  }

  /** Count the steps whose merges, on the branches of a group's items, lie inside a cluster. */
  stepsInside(group) {
    if (!this.isCluster(group)) return 0;
    if (this.isPlain) return stepsWithin(this.threshold);
    if (this.size(group) === 1) return 0;
    if (this.isNode(group)) return stepsWithin(this.forms(group));
    return stepsWithin(flip(this.mergeCost(group))) - 1;
  }
}

// The cost from which each item is in a cluster that the run would count, or NaN if it never is.
// Null if the run counts every cluster.
const countsFrom = unpack(data.counting.from, Float64Array);

class ExploredCut extends Cut {
  areNamesWhole = data.table.areIdsWhole;

  constructor(threshold) {
    const steps = stepsWithin(threshold);
    const limit = costOf(threshold);
    const groupOf = new Int32Array(nItems);
    let count = 0;
    for (let item = 0; item < nItems; item++) {
      const isCounted = countsFrom === null || countsFrom[item] <= limit;
      if (isCounted && gap[item] >= steps) count++;
      groupOf[item] = isCounted ? count - 1 : -1;
    }
    for (let item = 0; item < nItems; item++) {
      if (groupOf[item] < 0) groupOf[item] = count;
    }
    super(groupOf, count);
    this.threshold = threshold;
    this.heading = `cluster_${exact(threshold)}`;
  }

  isNode(group) {
    return this.isCluster(group);
  }

  formCost(cluster) {
    const start = this.items[this.start[cluster]];
    const stop = start + this.size(cluster);
    let step = -1;
    for (let item = start + 1; item < stop; item++) step = Math.max(step, gap[item]);
    return costs[step] ?? NaN;
  }

  mergeCost(cluster) {
    const start = this.items[this.start[cluster]];
    const step = Math.min(gap[start], gap[start + this.size(cluster)] ?? NEVER);
    return step < stepsWithin(weakestAllowed) ? costs[step] : Infinity;
  }
}

class SentCut extends Cut {
  constructor(sent) {
    const formCosts = unpack(sent.forms, Float64Array);
    super(unpack(sent.groupOf), formCosts.length);
    this.formCosts = formCosts;
    this.mergeCosts = unpack(sent.merges, Float64Array);
    this.isRun = sent.isRun;
    this.isPlain = sent.isPlain;
    this.heading = sent.heading;
    this.options = sent.options;
    this.names = sent.names;
    this.areNamesWhole = sent.areNamesWhole;
    this.keep = unpack(sent.keep);
    this.suspects = sent.suspects;
    this.past = sent.past && new Past(sent.past);
    this.isThresholdGiven = sent.isThresholdGiven;
    if (sent.threshold !== null) {
      const level = parseExact(sent.threshold);
      this.threshold = sent.isThresholdGiven ? level : parseExact(shown(level));
    }
  }

  formCost(cluster) {
    return this.formCosts[cluster];
  }

  mergeCost(cluster) {
    return this.mergeCosts[cluster];
  }
}

const sentCuts = data.cuts.map((sent) => new SentCut(sent));
const cutHeaded = (heading) => sentCuts.find((cut) => cut.heading === heading);
const exploringStart = parseExact(data.opening);

/** A threshold of the run brings the run's own cut; any other is explored. */
function cutAt(threshold) {
  const own = sentCuts.find((cut) => cut.threshold === threshold);
  if (own) return own;
  return new ExploredCut(flip(threshold) > flip(weakestAllowed) ? weakestAllowed : threshold);
}

/**
 * Give the threshold after a cut's, toward the looser side (1) or the stricter (-1), or null. It is
 * the next level that changes the clusters, unless a cut of the run comes first or has the same.
 */
function nextThreshold(cut, direction) {
  const from = cut.threshold ?? exploringStart;
  const steps = stepsWithin(from);
  const distance = (threshold) => direction * (flip(threshold) - flip(from));
  const [own] = sentCuts
    .map(({ threshold }) => threshold)
    .filter((threshold) => threshold !== null && distance(threshold) > 0)
    .sort((a, b) => distance(a) - distance(b));
  if (own !== undefined && Math.abs(stepsWithin(own) - steps) <= 1) return own;
  return thresholdKeeping(steps + direction);
}

const atText = (cut) => (cut.threshold === null ? "" : ` at ${exact(cut.threshold)}`);
