// The number of clusters and the size of the largest, at each threshold.

const SWEEP_LINE = { width: 2, points: { show: false }, paths: uPlot.paths.stepped({ align: 1 }) };
const powersOfTen = Array.from(String(nItems), (_, power) => 10 ** power);

const sweepChart = new LevelChart(byId("sweep"), 130, {
  y: { distr: 3, range: () => [0.8, Math.max(nItems, 2) * 1.3] }, // uPlot's 3 is logarithmic
  sideAxis: {
    splits: () => powersOfTen,
    filter: (_, splits) => splits,
    values: () => powersOfTen.map(grouped),
  },
  series: [
    { ...SWEEP_LINE, stroke: "#0072b2" },
    { ...SWEEP_LINE, stroke: "#d55e00", dash: [5, 3] },
  ],
});

/** Sample the sweep along the axis, which costs the same for any number of levels. */
function showSweep({ axis }) {
  const positions = Array.from({ length: SLIDER_STOPS + 1 }, (_, stop) => stop / SLIDER_STOPS);
  const steps = positions.map((position) => stepsWithin(axis.level(position)));
  const sample = (packed) => {
    const afterSteps = unpack(packed);
    return steps.map((count) => afterSteps[count] || null); // a log scale has no place for 0
  };
  const { clusters, largest } = data.counting;
  sweepChart.plot.setData([positions, sample(clusters), sample(largest)]);
  sweepChart.plot.redraw(true, true);
}

const moveOnSweep = (event) => sweepChart.moveTo(event);
onDrag(sweepChart.plot.over, moveOnSweep, moveOnSweep);
watch(["axis"], showSweep);
