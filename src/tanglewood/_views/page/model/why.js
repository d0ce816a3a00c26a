// Why two items are together or apart. The sentences are those of `Hierarchy.why`, with units.

const { rules } = data;
const pairText = ({ first, second }) => `${ids[first]} and ${ids[second]}`;
const stepText = (step, threshold) => withUnit(brief(levelAt(step), threshold));
const sideText = (item, steps) =>
  `${ids[item]}'s side holds ${counted(branchSize(item, steps), "item")}`;

/** Give the clusters of two items just before the merge that a link stands for. */
function partsBefore(merge, a, b) {
  const isEarlier = (link) => mergeOrder[link] < mergeOrder[merge];
  return [a, b].map((item) => breadthFirst(item, isEarlier).items);
}

function mergeText(a, b, [one, other]) {
  const size = counted(one.length, "item");
  return `${ids[a]}'s cluster of ${size} merges with ${ids[b]}'s of ${grouped(other.length)}`;
}

function mergeSentence({ first, second, links, weakest }) {
  const parts = partsBefore(links[weakest], first, second);
  const smallest = parts.map((part) => ids[smallestId(part)]).join(" and ");
  return `There ${mergeText(first, second, parts)}; their smallest ids are ${smallest}.`;
}

/** List the pairs that may not share a cluster, with one end `x` in a's tree and `y` in b's. */
function forbiddenPairs(stepsToA, stepsToB) {
  const sourceOf = unpack(rules.sourceOf);
  const theirs = new Map(); // a tree holds at most one record of each source
  for (const y of everyItem) {
    if (stepsToB[y] < NEVER && sourceOf[y] >= 0) theirs.set(sourceOf[y], y);
  }
  const pairs = rules.different.flatMap(([x, y]) => [
    { x, y },
    { x: y, y: x },
  ]);
  for (const x of everyItem) {
    if (stepsToA[x] === NEVER || !theirs.has(sourceOf[x])) continue;
    pairs.push({ x, y: theirs.get(sourceOf[x]), source: rules.sources[sourceOf[x]] });
  }
  return pairs.filter(({ x, y }) => stepsToA[x] < NEVER && stepsToB[y] < NEVER);
}

/** Name the verdict or the source, nearest to two items, that keeps their trees apart. */
function citedRule(a, b) {
  const stepsToA = stepsTo(a);
  const stepsToB = stepsTo(b);
  const farther = ({ x, y }) => Math.max(stepsToA[x], stepsToB[y]);
  const nearer = ({ x, y }) => Math.min(stepsToA[x], stepsToB[y]);
  const [nearest] = forbiddenPairs(stepsToA, stepsToB).sort(
    (one, other) =>
      farther(one) - farther(other) ||
      nearer(one) - nearer(other) ||
      rankOf[one.x] - rankOf[other.x] ||
      rankOf[one.y] - rankOf[other.y],
  );
  if (!nearest) return "";

  const { x, y, source } = nearest;
  const pair = `${ids[x]} and ${ids[y]}`;
  const rule =
    source === undefined
      ? `a verdict says that ${pair} are different`
      : `${pair} are both from ${source}, and a cluster may hold only one record of that source`;
  const joins = (item, end, steps) =>
    item === end ? "" : `; ${ids[item]} joins ${ids[end]} at ${stepText(steps[end])}`;
  return `${rule}${joins(a, x, stepsToA)}${joins(b, y, stepsToB)}.`;
}

/** Say no more of two items in different trees than the hierarchy knows. */
function unjoinedSentence(chain) {
  const { first, second } = chain;
  const pair = pairText(chain);
  const poor = [first, second].filter((item) => notCompared.has(item)).map((item) => ids[item]);
  if (poor.length) {
    const who = `${poor.join(" and ")} ${poor.length === 1 ? "has" : "have"}`;
    const since = `since ${who} ${data.whyNotCompared}`;
    return `${pair} were not compared, ${since}. They may or may not be close.`;
  }
  const by = `${pair} have not joined by ${withUnit(exact(weakestAllowed))}`;
  if (isPartial) return `${by}, which is as far as this page goes.`;
  if (horizon !== null) return `${by}, the bound that this hierarchy was built up to.`;

  const rule = rules && citedRule(first, second);
  if (rule) return `${pair} never join: ${rule}`;
  const side = sideText(first, NEVER);
  if (!linksArePairs) return `${pair} never join: ${side}, and merges with no other.`;
  const link = data.linksAreNearest ? "link" : "link that the rules allow";
  return `${pair} never join: ${side}, and no ${link} leaves it.`;
}

/** Answer at a threshold or, if it is null, say only where the two join. */
function joinedSentence(chain, threshold) {
  const pair = pairText(chain);
  const joins = `join at ${stepText(chain.step, threshold)}`;
  if (threshold === null) return `${pair} ${joins}.`;
  const at = withUnit(exact(threshold));
  const steps = stepsWithin(threshold);
  if (chain.step < steps) return `${pair} are together at ${at}: they ${joins}.`;
  let side = sideText(chain.first, steps);
  if (data.linksAreNearest) {
    side += `, and no link of ${at} or ${data.isSimilarity ? "more" : "less"} leaves it`;
  }
  return `${pair} are apart at ${at}: ${side}. They ${joins}.`;
}

function groupText(cut, item) {
  const name = cut.name(cut.groupOf[item]);
  return name === null ? "no cluster" : `cluster ${name}`;
}

function membershipSentence({ first, second }, cut) {
  const place = cut.isThresholdGiven ? `At ${exact(cut.threshold)}` : "In this cut";
  const one = groupText(cut, first);
  const other = groupText(cut, second);
  if (one === other) return `${place}, both are in ${one}.`;
  return `${place}, ${ids[first]} is in ${one} and ${ids[second]} in ${other}.`;
}

/**
 * Give the `kind` of answer, its `lead`, and what follows as `more`. A cut with a threshold gets
 * the command's answer at that threshold. One with none has only its own clusters to go by.
 */
function answerOf(chain, cut) {
  const { first, second, links } = chain;
  if (!chain.isAsked) return { kind: "", lead: "Pick two items to see what joins them." };
  if (first === second) return { kind: "together", lead: `${pairText(chain)} are the same item.` };

  // These two may walk whole trees, and are the same at every threshold.
  if (!links.length) chain.unjoined ??= unjoinedSentence(chain);
  else if (!linksArePairs) chain.merge ??= mergeSentence(chain);
  const joins = chain.unjoined ?? joinedSentence(chain, cut.threshold);
  const membership = membershipSentence(chain, cut);
  const group = cut.groupOf[first];
  const shareCluster = cut.isCluster(group) && group === cut.groupOf[second];
  const isComparable = !notCompared.has(first) && !notCompared.has(second);
  const otherwise = isComparable ? "apart" : "unknown";

  if (cut.threshold === null) {
    const kind = shareCluster ? "together" : otherwise;
    return { kind, lead: membership, more: spaced(joins, chain.merge) };
  }
  const isTogether = links.length > 0 && chain.step < stepsWithin(cut.threshold);
  const isOverruled = isTogether && !shareCluster;
  const limit = isOverruled && "That is because of the limit on a cluster's size.";
  const more = spaced(chain.merge, (cut.isRun || isOverruled) && membership, limit);
  return { kind: isTogether ? "together" : otherwise, lead: joins, more };
}

/** Say which link of a chain explains the cut, if one does. */
function decidingSentence(chain, cut) {
  if (!chain.rows.length) return "";
  const row = chain.deciding(cut);
  const [from, to] = chain.items.slice(row, row + 2);
  const level = stepText(linkStep[chain.links[row]], cut.threshold);
  const link = `${ids[from]} – ${ids[to]}, at ${level}`;
  if (cut.isPlain) {
    const ties = chain.nTied > 1 ? `, one of ${grouped(chain.nTied)} as weak` : "";
    return chain.isUneven ? `The weakest decides: ${link}${ties}.` : "";
  }

  const own = groupText(cut, chain.first);
  const nCut = chain.rows.filter((one) => chain.isCut(one, cut)).length;
  if (!nCut) return `It stays inside ${own}.`;
  if (cut.groupOf[chain.first] === cut.groupOf[chain.second]) {
    return cut.isCluster(cut.groupOf[chain.first]) ? `It leaves ${own}, and comes back.` : "";
  }
  const which =
    nCut > 1 ? `Of the ${grouped(nCut)} that are cut, the weakest` : "The one that is cut";
  const [one, other] = [from, to].map((item) => groupText(cut, item));
  const where = one === other ? "lies outside the clusters" : `crosses from ${one} to ${other}`;
  return `${which} ${where}: ${link}.`;
}
