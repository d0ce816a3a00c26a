// The open group in words, and the legend of its colours.

function levelsSentence({ cut, group, members, selected }) {
  const size = counted(members.size, "item");
  if (cut.isNotCompared(group)) {
    const share = called ? ` Its share is ${shareText(called[selected])}.` : "";
    const cause = `${ids[selected]} was not compared with any other item, since it has`;
    return `${cause} ${data.whyNotCompared}.${share} It may or may not be close to a cluster.`;
  }
  if (!members.isCluster) {
    const which = members.size === 1 ? "the only item" : `one of ${size}`;
    return `${ids[selected]} is ${which} that this cut compared and left without a cluster.`;
  }
  if (!cut.isNode(group)) return `${size}, which are no single branch of the tree.`;

  const facts = [size];
  if (members.size > 1) facts.push(`forms at ${withUnit(shown(cut.forms(group)))}`);
  const merges = cut.merges(group);
  if (flip(merges) < Infinity) facts.push(`merges at ${withUnit(shown(merges))}`);
  else if (horizon === null) facts.push("never merges");
  else facts.push(`has not merged by ${withUnit(shown(weakestAllowed))}`);
  return `${facts.join(", ")}.`;
}

function datesSentence(items) {
  const ends = datedEnds(items);
  if (!ends) return "No dates.";
  const first = dateText(ends.first);
  const last = dateText(ends.last);
  const span = first === last ? `Dated ${first}` : `From ${first} to ${last}`;
  const nUndated = dates.nMissing(items);
  return nUndated ? `${span}; ${grouped(nUndated)} with no date.` : `${span}.`;
}

function groupTitle({ cut, group }) {
  if (cut.isNotCompared(group)) return "Not compared";
  return cut.isCluster(group) ? `Cluster ${cut.name(group)}` : cut.label(group);
}

function showClusterFacts({ members }) {
  const nParts = members.isCluster && linksArePairs ? members.size - members.nLinks : 1;
  const isDrawnInPart = members.isCluster && members.size > MOST_DRAWN;
  setText("cluster-title", groupTitle(state));
  setText(
    "cluster-facts",
    levelsSentence(state),
    dates && members.isCluster && datesSentence(members.items),
    nParts > 1 && `The forest's links inside it leave ${grouped(nParts)} parts.`,
    isDrawnInPart && `Only ${MOST_DRAWN} around the selected item are drawn.`,
  );
  byId("cluster").classList.toggle("treeless", !members.isCluster);
}

function showWeakest({ cut, members }) {
  const { weakest, nTied, nLinks } = members;
  byId("weakest").disabled = weakest < 0;
  if (weakest < 0) {
    setText("weakest");
    return;
  }
  const [a, b] = endsOf(weakest);
  if (!linksArePairs) {
    members.lastMerge ??= mergeText(a, b, partsBefore(weakest, a, b));
    setText("weakest", `Last merge: ${members.lastMerge}.`);
    return;
  }
  const isVerdict = sameByVerdict.has(weakest);
  const level = isVerdict ? "by a verdict" : `at ${stepText(linkStep[weakest], cut.threshold)}`;
  let ties = "";
  if (nTied > 1) ties = nTied === nLinks ? ", as are all" : `, one of ${grouped(nTied)} as weak`;
  setText("weakest", `Weakest link: ${ids[a]} – ${ids[b]}, ${level}${ties}.`);
}

function showLegend({ column, composition }) {
  if (!column) return;
  // The list and the dendrogram use the colours of the bins that this group lacks, too.
  const marks = column.marks ?? [];
  const absent = marks
    .map((mark, bin) => ({ label: column.bins[bin], count: 0, mark }))
    .filter(({ mark }) => !composition.parts.some((part) => part.mark === mark));
  const parts = [...composition.parts, ...absent];
  if (column.isRamp) {
    const place = ({ mark }) => (marks.includes(mark) ? marks.indexOf(mark) : marks.length);
    parts.sort((a, b) => place(a) - place(b));
  }
  const entry = (part) =>
    html("li", { class: part.count ? "" : "absent" }, swatch(part.mark), partText(part));
  const name = html("li", { class: "quiet" }, `${column.name}:`);
  byId("legend").replaceChildren(name, ...parts.map(entry));
}

/** Explain the outlines of the members that came in the latest run. */
function showArrivals({ members, past }) {
  const entries = Object.entries(ARRIVAL_WORDS).map(([how, label]) => {
    const count = members.items.filter((item) => arrivalOf(item, past) === how).length;
    return count ? html("li", {}, swatch(EMPTY, how), partText({ label, count })) : "";
  });
  byId("arrivals").replaceChildren(...entries);
}

on("weakest", "click", () => {
  ask(...endsOf(state.members.weakest));
  goTo("why");
});

if (nItems) {
  watch(["cut", "selected"], showClusterFacts);
  watch(["cut", "members"], showWeakest);
  watch(["composition"], showLegend);
  if (changes) watch(["members", "past"], showArrivals, () => isTreeSlow()); // as the tree does
}
