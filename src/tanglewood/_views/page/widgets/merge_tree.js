// A cluster as its branch of the dendrogram, for a linkage whose links are not pairs.

const LEAST_ROW_FOR_NAMES = 9; // pixels

/** Draw the open cluster, or its leaves around the selected item, with the last merge rightmost. */
function drawMerges(sketch) {
  const { width, height } = sketch;
  const { cut, group, members, selected, axis } = state;
  const latestStart = Math.max(members.stop - MOST_DRAWN, members.start);
  const from = clamp(selected - MOST_DRAWN / 2, members.start, latestStart);
  const to = Math.min(from + MOST_DRAWN, members.stop);
  const row = Math.min((height - 16) / (to - from), 28);
  const hasNames = row >= LEAST_ROW_FOR_NAMES;
  const left = hasNames ? 110 : 16;
  const radius = clamp(row / 2.6, 1.5, 6);
  const last = Math.max(-1, ...gap.subarray(from + 1, to).filter((step) => step < NEVER));
  const reach = (step) => (step < 0 ? 0 : axis.position(levelAt(step)));
  const x = (step) => left + ((width - left - 30) * reach(step)) / (reach(last) || 1);
  const y = (place) => height / 2 + (place - (from + to) / 2) * row;

  for (const item of members.items.filter((one) => one >= from && one < to)) {
    sketch.item(item, left, y(item + 0.5), radius);
    if (!hasNames) continue;
    const place = { x: left - radius - 7, y: y(item + 0.5), class: "id leaf" };
    sketch.labels.push(svg("text", place, shortId(ids[item], LONGEST_LABEL)));
  }

  const bars = [];
  traceBranches(from, to, leafRuns(from, to, to - from), {
    branch: (_, middle, step, upTo) => {
      if (upTo <= last) sketch.line(x(step), y(middle), x(upTo), y(middle));
    },
    bar: (_, top, bottom, step) => bars.push({ top, bottom, step }),
  });
  for (const { top, bottom, step } of bars.sort((a, b) => b.step - a.step)) {
    const kind = levelAt(step) === cut.forms(group) ? "weakest" : "";
    sketch.line(x(step), y(top), x(step), y(bottom), kind);
    sketch.label(brief(levelAt(step)), x(step), y((top + bottom) / 2), spaced("length", kind));
  }
}
