// The way along the forest between two items. Either may be -1, for one that is not chosen yet.
// A *row* numbers its links: row 0 leads from `items[0]` to `items[1]`.

class Chain {
  constructor(first, second) {
    this.first = first;
    this.second = second;
    this.isAsked = first >= 0 && second >= 0;
    this.items = this.isAsked ? pathBetween(first, second) : [];
    this.links = this.items.slice(1).map((item, row) => linkBetween(item, this.items[row]));
    this.rows = linksArePairs ? [...this.links.keys()] : []; // a merge is no pair, to be listed
    this.isOn = new Uint8Array(nItems); // for each link of the forest
    for (const link of this.links) this.isOn[link] = 1;

    this.weakest = this.weakestOf([...this.links.keys()]);
    this.step = linkStep[this.links[this.weakest]]; // at which the two join
    this.nTied = this.links.filter((link) => linkStep[link] === this.step).length;
    this.isUneven = this.nTied < this.links.length;
  }

  /** Give the first of the weakest among some rows, or -1 if there are none. */
  weakestOf(rows) {
    const weakness = linksArePairs ? linkStep : mergeOrder;
    let weakest = rows[0] ?? -1;
    for (const row of rows) {
      if (weakness[this.links[row]] > weakness[this.links[weakest]]) weakest = row;
    }
    return weakest;
  }

  /** Tell whether a cut breaks a row's link. One in a group too small to count is whole. */
  isCut(row, cut) {
    const link = this.links[row];
    return cut.isPlain ? linkStep[link] >= stepsWithin(cut.threshold) : !cut.holds(link);
  }

  /** Give the row that explains a cut: the weakest that it breaks, or else the weakest of all. */
  deciding(cut) {
    if (cut.isPlain) return this.weakest;
    const broken = this.weakestOf(this.rows.filter((row) => this.isCut(row, cut)));
    return broken < 0 ? this.weakest : broken;
  }
}
