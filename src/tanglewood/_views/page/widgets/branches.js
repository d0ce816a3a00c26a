// The strokes of a dendrogram, from the gaps of the leaf order.

/**
 * Condense the places `from` to `to` into at most `nRows` runs of leaves. Each starts at the
 * highest gap nearby, and has the step of the highest merge inside it, or -1.
 */
function leafRuns(from, to, nRows) {
  const width = Math.ceil((to - from) / nRows);
  const starts = [from];
  for (let bin = from + width; bin < to; bin += width) {
    let highest = bin;
    for (let item = bin; item < Math.min(bin + width, to); item++) {
      if (gap[item] > gap[highest]) highest = item;
    }
    starts.push(highest);
  }
  return starts.map((start, row) => {
    const stop = starts[row + 1] ?? to;
    let highest = -1;
    for (let item = start + 1; item < stop; item++) {
      if (gap[item] < NEVER) highest = Math.max(highest, gap[item]);
    }
    return { start, stop, highest };
  });
}

/**
 * Walk the dendrogram over those runs. `pen` gets the merges inside each run as one stroke, each
 * branch up to its parent, and the bar of each multi-way merge.
 */
function traceBranches(from, to, runs, pen) {
  const unfinished = []; // merges that may take more branches, the strongest on top
  runs.forEach(({ start, stop, highest }) => {
    let node = { item: start, middle: (start + stop) / 2, step: -1 };
    if (highest >= 0) pen.run(node.middle, highest);
    const next = stop < to ? gap[stop] : NEVER;
    while (unfinished.length && unfinished.at(-1).step < next) {
      const { item, first, step } = unfinished.pop();
      pen.branch(item, node.middle, node.step, step);
      pen.bar(item, first, node.middle, step);
      node = { item, middle: (first + node.middle) / 2, step };
    }
    // A branch whose parent is out of view still reaches the level at which it merges.
    const outside = (place) => (place === from || place === to ? (gap[place] ?? NEVER) : NEVER);
    const upTo = next < NEVER ? next : Math.min(outside(node.item), outside(stop));
    if (upTo < NEVER && upTo > node.step) pen.branch(node.item, node.middle, node.step, upTo);
    if (next < NEVER && unfinished.at(-1)?.step !== next) {
      unfinished.push({ item: node.item, first: node.middle, step: next });
    }
  });
}
