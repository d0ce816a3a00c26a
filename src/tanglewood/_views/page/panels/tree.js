// The open cluster's picture, which can be enlarged: its spanning tree, or else its merges.

const MOST_DRAWN_WHILE_MOVING = 30;
const isTreeSlow = () => state.members?.size > MOST_DRAWN_WHILE_MOVING;

class ClusterPicture {
  zoom = 1;
  tree = null; // the layout, which stays while it holds the selected item
  nChainLinks = 0; // how many links of the chain are drawn

  constructor(node) {
    this.node = node;
    selectOnClick(node);
  }

  magnify(factor) {
    const { node } = this;
    const x = node.scrollLeft + node.clientWidth / 2;
    const y = node.scrollTop + node.clientHeight / 2;
    const grown = clamp(this.zoom * factor, 1, 8) / this.zoom;
    this.zoom *= grown;
    this.draw();
    this.centreOn({ x: x * grown, y: y * grown });
  }

  centreOn({ x, y }) {
    this.node.scrollTo(x - this.node.clientWidth / 2, y - this.node.clientHeight / 2);
  }

  draw() {
    const { node } = this;
    const { members, selected, chain, isPrinting } = state;
    if (members !== this.members) this.zoom = 1;
    const zoom = isPrinting ? 1 : this.zoom;
    const side = (pixels) => Math.max(pixels - 1, 0) * zoom; // or rounding could bring scroll bars
    const sketch = new Sketch(side(node.offsetWidth), side(node.offsetHeight));

    this.nChainLinks = 0;
    if (members.isCluster && linksArePairs) {
      const isLaidOut = this.tree?.members === members && this.tree.items.includes(selected);
      if (!isLaidOut) this.tree = new SpanningTree(state);
      this.tree.draw(sketch, zoom);
      this.nChainLinks = this.tree.links.filter((link) => chain.isOn[link]).length;
    } else if (members.isCluster) {
      drawMerges(sketch);
    }
    node.replaceChildren(sketch.picture());

    if (zoom > 1 && sketch.ring && selected !== this.selected) this.centreOn(sketch.ring);
    this.members = members;
    this.selected = selected;
  }
}

const clusterPicture = new ClusterPicture(byId("tree"));
on("enlarge", "click", () => clusterPicture.magnify(1.6));
on("shrink", "click", () => clusterPicture.magnify(1 / 1.6));
if (nItems) {
  const keys = ["members", "selected", "composition", "chain", "past"];
  watchPicture(byId("tree"), keys, () => clusterPicture.draw(), isTreeSlow);
}
