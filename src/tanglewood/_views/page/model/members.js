// The items of the open group, and what follows from them alone. While the threshold moves and they
// stay the same, so does this object, and the pictures of it are not drawn again.

class Members {
  constructor(cut, group) {
    this.items = cut.itemsOf(group); // in leaf order
    this.size = this.items.length;
    this.start = this.items[0];
    this.stop = this.items.at(-1) + 1;
    this.isCluster = cut.isCluster(group);
    this.byId = this.items
      .map((item) => rankOf[item])
      .sort()
      .map((rank) => inIdOrder[rank]);
    this.findWeakest(cut);
  }

  equals(cut, group) {
    const items = cut.itemsOf(group);
    if (items.length !== this.size || cut.isCluster(group) !== this.isCluster) return false;
    return items.every((item, at) => item === this.items[at]);
  }

  /** Count the links inside, and find the weakest: of equals, the one with the smallest ids. */
  findWeakest(cut) {
    const order = (link) => {
      if (!linksArePairs) return -mergeOrder[link];
      const a = rankOf[link];
      const b = rankOf[above[link]];
      return Math.min(a, b) * nItems + Math.max(a, b);
    };
    this.nLinks = 0;
    this.weakest = -1;
    this.nTied = 0;
    let step = -1;
    for (const link of this.items) {
      if (!cut.holds(link)) continue;
      this.nLinks++;
      if (linkStep[link] > step) {
        step = linkStep[link];
        this.weakest = link;
        this.nTied = 1;
      } else if (linkStep[link] === step) {
        this.nTied++;
        if (order(link) < order(this.weakest)) this.weakest = link;
      }
    }
  }
}
