// Where the items lie. The view follows the selected item, until the reader moves it.

const PICKING_PIXELS = 12;
const ARROW_PIXELS = 60;
const WHEEL_PIXELS = 300; // of scrolling, to zoom by a factor of 2
const ZOOM_ON_ONE_PLACE = 20;
const MOST_ZOOM = 1e9; // well short of where coordinates run out of digits
const MOST_PAINTED_WHILE_MOVING = 3000;

class ItemMap {
  followsCluster = false; // whether each cluster fills the map as it is opened
  hasStrayed = false; // whether the reader has moved the view since an item was selected

  constructor(node) {
    this.node = node;
    this.placed = everyItem.filter(isPlaced);
    this.whole = new MapView(this.placed, 1);
    this.view = new MapView(this.placed, 1);
    this.canvas = html("canvas");
    node.append(this.canvas);

    const drag = (event, last) =>
      this.pan(event.clientX - last.clientX, event.clientY - last.clientY);
    const tap = (event) => {
      const item = this.itemAt(event);
      if (item >= 0) select(item);
    };
    onDrag(this.canvas, drag, tap);
    this.canvas.addEventListener("pointermove", (event) => {
      if (!event.buttons) this.canvas.title = ids[this.itemAt(event)] ?? "";
    });
    this.canvas.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
    node.addEventListener("keydown", (event) => {
      const dx = { ArrowLeft: 1, ArrowRight: -1 }[event.key] ?? 0;
      const dy = { ArrowUp: 1, ArrowDown: -1 }[event.key] ?? 0;
      if (!dx && !dy) return;
      event.preventDefault();
      this.pan(ARROW_PIXELS * dx, ARROW_PIXELS * dy);
    });
  }

  itemAt({ offsetX, offsetY }) {
    const { view } = this;
    let nearest = -1;
    let least = PICKING_PIXELS ** 2;
    for (const item of this.placed) {
      const far =
        (view.pixelX(mapX[item]) - offsetX) ** 2 + (view.pixelY(mapY[item]) - offsetY) ** 2;
      if (far >= least) continue;
      nearest = item;
      least = far;
    }
    return nearest;
  }

  /** How many times closer than the whole the view is. */
  get zoom() {
    return this.view.scaleY / this.whole.scaleY;
  }

  pan(dx, dy) {
    this.view.pan(dx, dy);
    this.hasStrayed = true;
    this.draw();
  }

  /** Zoom toward the selected item, unless the reader has gone elsewhere. */
  magnify(factor) {
    this.view.zoom(clamp(factor, 0.5 / this.zoom, MOST_ZOOM / this.zoom));
    if (!this.hasStrayed && factor > 1 && isPlaced(state.selected)) {
      this.view.centreOn(state.selected);
    }
    this.draw();
  }

  /** Once all is in view, a wheel that would zoom out scrolls the page, so the map is no trap. */
  turnWheel(event) {
    const pixels =
      event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : 40 * event.deltaY;
    if (pixels === 0 || (pixels > 0 && this.zoom < 1.001)) return;
    event.preventDefault();
    const { view } = this;
    const factor = clamp(2 ** (-pixels / WHEEL_PIXELS), 1 / this.zoom, MOST_ZOOM / this.zoom);
    view.zoom(factor, event.offsetX - view.width / 2, event.offsetY - view.height / 2);
    this.hasStrayed = true;
    this.draw();
  }

  /** Show everything, or else each cluster as it is opened. */
  reset(followsCluster) {
    byId("map-zoom").checked = followsCluster;
    this.followsCluster = followsCluster;
    this.hasStrayed = false;
    this.view = new MapView(this.placed, 1);
    this.members = null;
    this.draw();
  }

  /** Move the view if the open cluster or the selected item has changed. */
  follow(width, height) {
    const { members, selected } = state;
    const isNewItem = selected !== this.selected;
    if (this.followsCluster && (members !== this.members || (isNewItem && !members.isCluster))) {
      const items = (members.isCluster ? members.items : [selected]).filter(isPlaced);
      const span = Math.max(this.whole.spanX, this.whole.spanY) / ZOOM_ON_ONE_PLACE;
      if (items.length) this.view = new MapView(items, span);
    }
    this.view.fit(width, height);
    if (isNewItem) this.hasStrayed = false;
    if (isNewItem && isPlaced(selected) && !this.view.shows(selected)) {
      this.view.centreOn(selected);
      this.view.fit(width, height);
    }
    this.members = members;
    this.selected = selected;
  }

  draw() {
    const { canvas, node } = this;
    const { clientWidth: width, clientHeight: height } = node;
    if (!width) return; // it is left out of what is being printed
    this.whole.fit(width, height);
    this.follow(width, height);
    const ratio = Math.max(devicePixelRatio, state.isPrinting ? 2 : 1);
    canvas.width = width * ratio;
    canvas.height = height * ratio;
    const pen = canvas.getContext("2d");
    pen.scale(ratio, ratio);
    paintGrid(pen, this.view);
    paintItems(pen, this.view, this.placed);
  }
}

/** Say what the ring marks, since on a phone the cluster's own panel is out of view. */
function showPlace({ cut, group, members, selected }) {
  let where = `is in ${groupText(cut, selected)}`;
  if (members.isCluster) where += `, of ${counted(members.size, "item")}`;
  if (cut.isNotCompared(group)) where = "was not compared";
  setText("place", `${ids[selected]} ${where}.`, !isPlaced(selected) && "It has no coordinates.");
}

if (hasMap) {
  const map = new ItemMap(byId("map"));
  const nUnplaced = nItems - map.placed.length;
  setText("unplaced", nUnplaced && `No coordinates for ${counted(nUnplaced, "item")}.`);
  on("map-enlarge", "click", () => map.magnify(2));
  on("map-shrink", "click", () => map.magnify(1 / 2));
  on("map-reset", "click", () => map.reset(false));
  on("map-zoom", "change", ({ target }) => map.reset(target.checked));
  watch(["cut", "selected"], showPlace);
  const isSlow = () => nItems > MOST_PAINTED_WHILE_MOVING;
  watchPicture(byId("map"), ["cut", "selected"], () => map.draw(), isSlow);
}
