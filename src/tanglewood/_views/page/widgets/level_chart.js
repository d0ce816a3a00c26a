// A chart on the axis of levels, drawn by uPlot, with a line at the threshold.

const CHART_MARGIN = { left: 78, right: 12 };
const CHART_FONT_FAMILY = getComputedStyle(document.body).fontFamily;
const chartFont = (pixels = 11) => `${pixels}px ${CHART_FONT_FAMILY}`;
const AXIS_STYLE = {
  font: chartFont(),
  stroke: "#56616d",
  ticks: { show: false },
  grid: { stroke: "#eef1f4", width: 1 },
};

class LevelChart {
  /** The options are uPlot's, for its scale of `y`, its two axes, its `series` and its `hooks`. */
  constructor(node, height, { y, levelAxis, sideAxis, series, hooks }) {
    const labelled = (plot) =>
      state.axis.labelledLevels(plot.width - CHART_MARGIN.left - CHART_MARGIN.right);
    const settings = {
      width: node.clientWidth,
      height,
      padding: [4, CHART_MARGIN.right, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false, range: [0, 1] }, y },
      axes: [
        {
          ...AXIS_STYLE,
          size: 22,
          gap: 4,
          splits: (plot) => labelled(plot).map((level) => state.axis.position(level)),
          values: (plot) => labelled(plot).map(exact),
          ...levelAxis,
        },
        { ...AXIS_STYLE, size: CHART_MARGIN.left, ...sideAxis },
      ],
      series: [{}, ...series],
      hooks,
    };
    this.plot = new uPlot(settings, [[0, 1], ...series.map(() => [null, null])], node);
    this.line = html("div", { class: "cut-line" });
    this.plot.over.append(this.line);

    watchPicture(node, [], () => this.plot.setSize({ width: node.clientWidth, height }));
    watch(["cut", "axis"], ({ cut, axis }) => {
      this.line.hidden = cut.threshold === null;
      this.line.style.left = `${100 * axis.position(cut.threshold)}%`;
    });
  }

  /** Move the threshold to where a pointer is. */
  moveTo({ clientX }) {
    const { left, width } = this.plot.over.getBoundingClientRect();
    moveThreshold(state.axis.threshold((clientX - left) / width));
  }
}
