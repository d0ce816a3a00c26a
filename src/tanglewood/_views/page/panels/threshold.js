// The controls of the threshold, and the counts of the cut.

const LOOSER = 1;
const STRICTER = -1;
const SCALE_NAMES = { linear: "linear", log: "logarithmic", logit: "log-odds" };

/** A key may be held down, so its steps count as a moving control. A click has a `detail`. */
const stepBy = (direction, event) =>
  moveThreshold(nextThreshold(state.cut, direction), !event.detail);

const presets = sentCuts.map((cut) => {
  const label = cut.threshold === null ? "The run's cut" : exact(cut.threshold);
  return button({ title: `Go to ${cut.heading}` }, () => update({ cut }), label);
});

function showThreshold({ cut, axis }) {
  const box = byId("threshold");
  box.value = cut.threshold === null ? "" : exact(cut.threshold);
  box.placeholder = box.value || "none";
  setText("threshold-problem");

  const slider = byId("slider");
  slider.value = axis.position(cut.threshold ?? exploringStart) * SLIDER_STOPS;
  slider.classList.toggle("idle", cut.threshold === null);
  slider.setAttribute("aria-valuetext", `${box.placeholder}, ${counted(cut.count, "cluster")}`);

  byId("stricter").setAttribute("aria-disabled", nextThreshold(cut, STRICTER) === null);
  byId("looser").setAttribute("aria-disabled", nextThreshold(cut, LOOSER) === null);
  presets.forEach((preset, at) => preset.setAttribute("aria-pressed", sentCuts[at] === cut));
}

function showTotals({ cut }) {
  setText("n-clusters", grouped(cut.count));
  setText("n-groups", grouped(cut.count - cut.nSingle));
  setText("n-largest", grouped(cut.count && cut.size(cut.listed[0])));
  setText("n-noise", grouped(cut.nUnclustered));
  byId("n-groups").parentNode.hidden = data.counting.minSize > 1;
  byId("n-noise").parentNode.hidden = countsFrom === null && !cut.nUnclustered;
}

/** A text counts only on Enter, or on leaving the box: 90% must not pass through 9 and 90. */
function acceptTyped() {
  const { value, problem } = readThreshold(byId("threshold").value);
  const { threshold } = state.cut;
  if (problem) {
    const kept = threshold === null ? "unchanged" : `still at ${exact(threshold)}`;
    setText("threshold-problem", problem, `The cut is ${kept}.`);
  } else if (value === threshold) {
    showThreshold(state);
  } else {
    update({ cut: cutAt(value) });
  }
}

/** Make some keys go to the next level that changes the clusters, however near or far it is. */
function stepOnKeys(id, directions) {
  on(id, "keydown", (event) => {
    if (!directions[event.key]) return;
    event.preventDefault();
    stepBy(directions[event.key], event);
  });
}

on("threshold", "change", acceptTyped);
on("threshold", "keydown", ({ key }) => {
  if (key === "Escape") showThreshold(state);
});
stepOnKeys("threshold", { ArrowUp: flip(LOOSER), ArrowDown: flip(STRICTER) });
on("stricter", "click", (event) => stepBy(STRICTER, event));
on("looser", "click", (event) => stepBy(LOOSER, event));

on("slider", "input", ({ target }) => {
  moveThreshold(state.axis.threshold(target.value / SLIDER_STOPS));
});
stepOnKeys("slider", {
  ArrowRight: LOOSER,
  ArrowUp: LOOSER,
  ArrowLeft: STRICTER,
  ArrowDown: STRICTER,
});

// A browser may move its own slider as a finger lands on it, so the track takes the pointer.
function slideTo({ clientX }) {
  const { left, width } = byId("track").getBoundingClientRect();
  byId("slider").focus({ preventScroll: true });
  moveThreshold(state.axis.threshold((clientX - left) / width));
}
onDrag(byId("track"), slideTo, slideTo);

on("scale", "change", ({ target }) => update({ axis: axes[target.value] }));
offerOptions(
  "scale",
  axes.map((axis) => SCALE_NAMES[axis.scale]),
);
byId("presets").append(...presets);
setText("rule", `Join at ${data.levelName} ${data.isSimilarity ? "≥" : "≤"}`);
byId("totals").style.setProperty("--digits", grouped(nItems).length);
byId("control").style.setProperty("--left", `${CHART_MARGIN.left}px`);
byId("control").style.setProperty("--right", `${CHART_MARGIN.right}px`);

watch(["cut", "axis"], showThreshold);
watch(["cut"], showTotals);
addEventListener("pageshow", () => showThreshold(state)); // a browser may refill the box on Back
