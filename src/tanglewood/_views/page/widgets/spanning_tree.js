// A cluster as its spanning tree.

const MOST_DRAWN = 300; // items in the picture of a cluster
const LEAST_UNIT_FOR_NAMES = 16; // pixels; in a denser tree, names would hide the links

/** Collect a cluster as one tree, up to a limit. A community may have parts, hung on the root. */
function clusterTree(root, cut, members) {
  const holds = (link) => cut.holds(link);
  const tree = breadthFirst(root, holds, MOST_DRAWN);
  const seen = new Set(tree.items);
  for (const member of members.byId) {
    const { length } = tree.items;
    if (length === Math.min(members.size, MOST_DRAWN)) break;
    if (seen.has(member)) continue;
    const { items, parents } = breadthFirst(member, holds, MOST_DRAWN - length);
    tree.items.push(...items);
    tree.parents.push(...parents.map((parent) => (parent < 0 ? 0 : parent + length)));
    for (const item of items) seen.add(item);
  }
  const linkOf = (item, node) => (node ? linkBetween(item, tree.items[tree.parents[node]]) : -1);
  return { ...tree, links: tree.items.map(linkOf) };
}

class SpanningTree {
  /** Lay out the open cluster or, if it is too large, its part around the selected item. */
  constructor({ cut, members, selected, axis }) {
    const holds = (link) => cut.holds(link);
    const isWhole = members.size <= MOST_DRAWN;
    const root = isWhole ? centreOf(breadthFirst(members.byId[0], holds)) : selected;
    const tree = clusterTree(root, cut, members);
    const weakness = (link) => (link < 0 ? 0 : axis.position(levelAt(linkStep[link])));
    this.members = members;
    this.items = tree.items;
    this.parents = tree.parents;
    this.links = tree.links;
    this.layout = layOut(tree, tree.links.map(weakness));
  }

  /** Give each node's `x` and `y` in pixels, and the pixels in a `unit` of the layout. */
  fit({ width, height }, zoom) {
    const { along, across } = this.layout;
    const [xs, ys] = width >= height ? [along, across] : [across, along];
    const span = (values) => Math.max(...values) - Math.min(...values);
    const fitX = Math.min((width - 80) / span(xs), 70 * zoom);
    const fitY = Math.min((height - 50) / span(ys), 70 * zoom);
    const unit = Math.min(fitX, fitY);
    const centred = (values, room, fit) => {
      const middle = Math.min(...values) + span(values) / 2;
      const scale = Math.min(fit, 1.5 * unit); // a little stretch fills the picture
      return values.map((value) => room / 2 + (value - middle) * scale);
    };
    return { x: centred(xs, width, fitX), y: centred(ys, height, fitY), unit };
  }

  draw(sketch, zoom) {
    const { x, y, unit } = this.fit(sketch, zoom);
    const radius = clamp(unit / 3.2, 3, 8);
    this.items.forEach((item, node) => sketch.item(item, x[node], y[node], radius));
    this.drawLinks(sketch, x, y);

    const name = (node, isForced = false) => {
      const text = shortId(ids[this.items[node]], LONGEST_LABEL);
      const half = (LETTER_WIDTH * text.length) / 2;
      const beside = radius + 5 + half;
      const outward = (radius + 9) * (y[node] < y[this.parents[node]] ? -1 : 1);
      const isInside = (dx) => x[node] + dx > half && x[node] + dx < sketch.width - half;
      const tryAt = (dx, dy) =>
        isInside(dx) && sketch.label(text, x[node] + dx, y[node] + dy, "id", isForced);
      return tryAt(0, outward) || tryAt(0, -outward) || tryAt(beside, 0) || tryAt(-beside, 0);
    };
    const own = this.items.indexOf(state.selected);
    if (!name(own)) name(own, true);
    if (unit < LEAST_UNIT_FOR_NAMES) return;
    for (const node of this.items.keys()) {
      if (node !== own) name(node);
    }
  }

  /** The weaker links come first, so that theirs are the labels that get room. */
  drawLinks(sketch, x, y) {
    const { members, links, parents } = this;
    const priority = (node) => (links[node] === members.weakest ? NEVER : linkStep[links[node]]);
    const linked = [...links.keys()].filter((node) => links[node] >= 0);
    for (const node of linked.sort((a, b) => priority(b) - priority(a))) {
      const link = links[node];
      const parent = parents[node];
      const level = levelAt(linkStep[link]);
      const isWeakest = link === members.weakest && members.nLinks > 1;
      const kind = spaced(state.chain.isOn[link] && "chain", isWeakest && "weakest");
      const title = svg("title", {}, withUnit(exact(level)));
      sketch.line(x[node], y[node], x[parent], y[parent], kind, title);

      const text = sameByVerdict.has(link) ? "verdict" : brief(level);
      const middleX = (x[node] + x[parent]) / 2;
      const middleY = (y[node] + y[parent]) / 2;
      sketch.label(text, middleX, middleY, spaced("length", isWeakest && "weakest"), isWeakest);
    }
  }
}
