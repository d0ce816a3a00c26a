// The events of a column's past, in words. The account and a cluster's history use the same ones.

const MOST_NAMES_LISTED = 4;
const closestPast = changes && cutHeaded(changes.cut).past; // of the cut with the latest run before

/**
 * Tell how an item came into its cluster in the latest run: "new", "moved", or "" if it did not. An
 * explored cut has no `past`, but what is new to the data is new there too.
 */
function arrivalOf(item, past) {
  const cameFrom = (past ?? closestPast)?.cameFrom[item] ?? STAYED;
  if (cameFrom === ABSENT) return "new";
  return past && cameFrom !== STAYED ? "moved" : "";
}

function runText(run) {
  const label = changes.labels[run - 1];
  return label ? `run ${run} (${label})` : `run ${run}`;
}

const placeText = (past, name) => (name === UNNAMED ? "no cluster" : past.names[name]);

function namesText(texts, count = texts.length) {
  const listed = texts.slice(0, MOST_NAMES_LISTED);
  const nOthers = count - listed.length;
  return inProse(nOthers ? [...listed, counted(nOthers, "other")] : listed);
}

/** Say what happened to a name. */
function leadSentence(past, event) {
  const subject = past.nameOf(event);
  const { size, sizeBefore, heir } = past.events;
  const [before, now] = [sizeBefore[event], size[event]];
  const items = counted(now, "item");
  const verb = now > before ? "grew" : "shrank";
  let resized = `${verb} from ${grouped(before)} to ${items}`;
  if (now === before) resized = `kept its size of ${items}`;
  const retired = namesText(past.retiredInto(event).map((name) => past.names[name]));

  const kind = past.kindOf(event);
  if (kind === "retired") return `${subject} retired into ${past.names[heir[event]]}.`;
  if (kind === "ended") return `${subject} ended. It had ${counted(before, "item")}.`;
  if (kind === "merged") {
    const result = before ? `which ${resized}` : `a new name, with ${items}`;
    return `${retired} merged into ${subject}, ${result}.`;
  }
  if (retired && kind !== "restored")
    return `${subject} took the place of ${retired}, with ${items}.`;
  let lead = before ? resized : `appeared, with ${items}`;
  if (kind === "restored") lead = `came back, with ${items}`;
  if (kind === "split") lead = before ? `split, and ${resized}` : `split off, with ${items}`;
  return spaced(`${subject} ${lead}.`, retired && `It took the place of ${retired}.`);
}

function bridgeSentence(past, event) {
  const bridges = past.kindOf(event) === "merged" ? past.bridgesOf(event) : [];
  const known = bridges.filter((item) => item >= 0).sort(byRank);
  if (!known.length) return "";
  const texts = known.map((item) => ids[item]);
  return `They joined through ${namesText(texts, bridges.length)}.`;
}

function flowsSentence(verb, flows, textOf) {
  if (!flows.length) return "";
  const texts = flows.slice(0, MOST_NAMES_LISTED).map(textOf);
  const nOthers = flows.slice(MOST_NAMES_LISTED).reduce((sum, { count }) => sum + count, 0);
  return `It ${verb} ${inProse(nOthers ? [...texts, `${grouped(nOthers)} more`] : texts)}.`;
}

/** Say where items came from and went, unless the sizes tell it all. */
function flowSentences(past, event) {
  const gains = past.flowsOf(event, past.gains);
  const losses = past.flowsOf(event, past.losses);
  if (!losses.length && gains.every(({ other }) => other === ABSENT)) return "";
  const gained = past.events.sizeBefore[event] ? "gained" : "was made of";
  const gainText = ({ other, count }) => {
    if (other === ABSENT) return counted(count, "new item");
    if (other === UNNAMED) return `${counted(count, "item")} that had no cluster`;
    return `${counted(count, "item")} from ${past.names[other]}`;
  };
  const lossText = ({ other, count }) => {
    if (other === EXCLUDED) return counted(count, "excluded item");
    if (other === ABSENT) return `${counted(count, "item")} that left the data`;
    if (other === UNNAMED) return `${counted(count, "item")} now in no cluster`;
    return `${counted(count, "item")} to ${past.names[other]}`;
  };
  return spaced(flowsSentence(gained, gains, gainText), flowsSentence("lost", losses, lossText));
}

function thresholdSentence(past, run) {
  const from = past.thresholds[past.runBefore(run)];
  const to = past.thresholds[run];
  if (from === undefined || from === to) return "";
  return `The threshold moved from ${from ?? "none"} to ${to ?? "none"}.`;
}

const eventText = (past, event) =>
  spaced(leadSentence(past, event), bridgeSentence(past, event), flowSentences(past, event));

/** Say what became of a name that is out of use, by its place among the `retired`. */
function fateText(cut, at) {
  const { past } = cut;
  const run = past.events.run[past.eventsOf(past.retired[at]).at(-1)];
  const when = run === undefined ? "before these runs" : `in ${runText(run)}`;
  const group = past.groupOfRetired[at];
  return group < 0
    ? `retired ${when}, and no cluster carries it on`
    : `retired ${when}; now ${cut.name(group)}`;
}
