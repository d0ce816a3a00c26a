// The whole dendrogram, with its leaves at the left, coloured by the cut.

const LEAST_ROW_FOR_IDS = 6; // pixels
const LEAST_LEAVES_IN_VIEW = 24;

class Dendrogram {
  constructor(node) {
    const chart = new LevelChart(node, 330, {
      y: { range: [0, 1] },
      levelAxis: { label: data.levelName, labelFont: chartFont(), labelSize: 16 },
      sideAxis: { grid: { show: false }, values: () => [] },
      series: [{}],
      hooks: { draw: [(plot) => this.paint(plot)] },
    });
    const { plot, line } = chart;
    onDrag(line, (event) => chart.moveTo(event));
    plot.over.addEventListener("click", ({ target, clientY }) => {
      if (target === line || !nItems) return;
      const { top, height } = plot.over.getBoundingClientRect();
      const { from, to } = this.leavesInView();
      select(clamp(Math.floor(from + ((clientY - top) / height) * (to - from)), from, to - 1));
    });
    watch(["cut", "members", "column", "isZoomed"], () => plot.redraw(false));
    watch(["axis"], () => plot.redraw(false, true));
  }

  /** Give all the leaves, or the open group and a little on each side. */
  leavesInView() {
    const { members, isZoomed } = state;
    if (!isZoomed) return { from: 0, to: nItems };
    const span = members.stop - members.start;
    const margin = Math.ceil(Math.max(span / 5, (LEAST_LEAVES_IN_VIEW - span) / 2));
    return {
      from: Math.max(members.start - margin, 0),
      to: Math.min(members.stop + margin, nItems),
    };
  }

  paint({ ctx: pen, bbox: box }) {
    if (!state.members) return;
    const { from, to } = this.leavesInView();
    const ratio = uPlot.pxRatio; // the canvas's pixels in one of the page's
    const view = {
      box,
      ratio,
      from,
      to,
      rowHeight: box.height / (to - from) / ratio,
      x: (step) => box.left + box.width * (step < 0 ? 0 : state.axis.position(levelAt(step))),
      y: (place) => box.top + ((place - from) / (to - from)) * box.height,
    };
    pen.save();
    pen.beginPath();
    pen.rect(0, 0, box.left + box.width + ratio, box.top + box.height + 2 * ratio);
    pen.clip();
    this.paintWash(pen, view);
    this.paintBranches(pen, view);
    this.paintLeaves(pen, view);
    pen.restore();
  }

  /** Tint the rows of the open group. */
  paintWash(pen, { box, ratio, from, to, y }) {
    pen.fillStyle = BRANCH.wash;
    const leavesInPixel = Math.ceil((to - from) / box.height);
    for (const { start, stop } of runsOf(state.members.items, leavesInPixel)) {
      pen.fillRect(box.left, y(start) - ratio, box.width, y(stop) - y(start) + 2 * ratio);
    }
  }

  paintBranches(pen, { box, ratio, from, to, rowHeight, x, y }) {
    const { cut } = state;
    const paths = { apart: new Path2D(), joined: new Path2D(), open: new Path2D() };
    const stroke = (step, item, x0, y0, x1, y1) => {
      const group = cut.groupOf[item];
      let path = paths.apart;
      if (step < cut.stepsInside(group)) path = group === state.group ? paths.open : paths.joined;
      path.moveTo(x0, y0);
      path.lineTo(x1, y1);
    };
    const key = `${from} ${to} ${box.height}`;
    if (this.key !== key) this.runs = leafRuns(from, to, Math.floor(box.height));
    this.key = key;

    traceBranches(from, to, this.runs, {
      run: (middle, highest) => {
        const item = Math.floor(middle); // the one that gives the run its colour
        stroke(highest, item, x(-1), y(middle), x(highest), y(middle));
        // A run that the cut divides is still coloured as far as that item's cluster reaches.
        const group = cut.groupOf[item];
        const steps = cut.stepsInside(group);
        if (highest >= steps && steps > 0 && cut.size(group) > 1) {
          stroke(-1, item, x(-1), y(middle), x(steps - 1), y(middle));
        }
      },
      branch: (item, middle, step, upTo) =>
        stroke(upTo, item, x(step), y(middle), x(upTo), y(middle)),
      bar: (item, first, last, step) => stroke(step, item, x(step), y(first), x(step), y(last)),
    });
    pen.lineWidth = ratio * (rowHeight > 4 ? 1.4 : 1);
    for (const [kind, path] of Object.entries(paths)) {
      pen.strokeStyle = BRANCH[kind];
      pen.stroke(path);
    }
  }

  /** Paint a strip of the column's colours, and the ids or else the open cluster's name. */
  paintLeaves(pen, { box, ratio, from, to, rowHeight, y }) {
    const { cut, group, members, column } = state;
    const strip = column?.bins ? 12 * ratio : 0;
    const stride = Math.max((to - from) / box.height, 1);
    for (let place = from; strip && place < to; place += stride) {
      pen.fillStyle = column.mark(Math.floor(place)).colour;
      const top = Math.round(y(place));
      pen.fillRect(box.left - strip, top, strip - 2 * ratio, Math.round(y(place + stride)) - top);
    }

    const right = box.left - strip - 3 * ratio;
    pen.textAlign = "right";
    pen.textBaseline = "middle";
    if (rowHeight >= LEAST_ROW_FOR_IDS) {
      pen.fillStyle = INK;
      pen.font = chartFont(Math.min(rowHeight + 2, 10) * ratio);
      for (let item = from; item < to; item++) {
        pen.fillText(shortId(ids[item], 12), right, y(item + 0.5), right);
      }
    } else if (members.isCluster) {
      pen.fillStyle = BRANCH.open;
      pen.font = chartFont(10 * ratio);
      const middle = clamp(y((members.start + members.stop) / 2), box.top + 4 * ratio, y(to));
      pen.fillText(shortId(cut.name(group), 12), right, middle, right);
    }
  }
}

/** Give the runs of places that some ascending items fill, closing gaps narrower than `least`. */
function runsOf(items, least) {
  const isOneRun = items.at(-1) - items[0] < items.length;
  if (isOneRun) return [{ start: items[0], stop: items.at(-1) + 1 }];
  const runs = [];
  for (const item of items) {
    if (runs.length && item - runs.at(-1).stop < least) runs.at(-1).stop = item + 1;
    else runs.push({ start: item, stop: item + 1 });
  }
  return runs;
}

new Dendrogram(byId("dendrogram"));
on("zoom", "change", ({ target }) => update({ isZoomed: target.checked }));
