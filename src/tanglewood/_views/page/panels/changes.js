// What changed since the run before: an account that can be printed and sent by itself.

const runBefore = closestPast?.runBefore(latestRun);
const kindBadge = (kind) => html("span", { class: `badge ${kind}` }, kind);

/** Make a link that opens an item. Unlike a button's, its text goes along when it is copied. */
function linkTo(cut, item, text, attributes = {}) {
  const view = { cut, selected: item };
  const href = fragmentOf({ ...view, chain: { first: -1, second: -1 } });
  const link = html("a", { href, ...attributes }, text);
  link.addEventListener("click", (event) => {
    event.preventDefault();
    update(view);
    goTo(openGroupSection);
  });
  return link;
}

/** Put a text between the parts, each of which is a list of nodes and texts. */
const separated = (parts, between) => parts.flatMap((part, at) => (at ? [between, ...part] : part));

const valueText = (column, item) => (column === dates ? dateText(item) : column.text(item));

/** Name the first of some items, with their dates and metadata. What all share is said once. */
function itemsLine(heading, cut, items, described) {
  if (!items.length) return "";
  const [first] = items;
  const isShared = ({ codes }) => items.every((item) => codes[item] === codes[first]);
  const shared = described.filter((column) => isShared(column) && valueText(column, first));
  const varying = described.filter((column) => !isShared(column));

  const parts = items.slice(0, changes.mostItemsNamed).map((item) => {
    const link = linkTo(cut, item, ids[item], { tabindex: -1 }); // by keyboard, there is the search
    const values = varying.map((column) => valueText(column, item) || "no value").join(", ");
    return [link, unbroken(values && ` (${values})`)];
  });
  const nMore = items.length - parts.length;
  if (nMore) parts.push([`and ${grouped(nMore)} more`]);

  const key = varying.length ? ` (${varying.map(({ name }) => name).join(", ")})` : "";
  const sharedText = shared
    .map((column) => `${column.name} ${valueText(column, first)}`)
    .join(", ");
  let close = ".";
  if (shared.length) close = items.length === 1 ? ` (${sharedText}).` : `. All: ${sharedText}.`;
  const ending = spaced(close, nMore && varying.includes(dates) && datesSentence(items));
  const list = separated(parts, ", ");
  return html(
    "p",
    { class: "items" },
    html("b", {}, heading),
    `${key}: `,
    ...list,
    unbroken(ending),
  );
}

const dateFirst = dates ? [dates, ...columns.filter((column) => column !== dates)] : columns;

function leftLine({ left, nLeft }) {
  if (!nLeft) return "";
  const more = nLeft > left.length ? `, and ${grouped(nLeft - left.length)} more` : "";
  return html(
    "p",
    { class: "items" },
    html("b", {}, "Left"),
    unbroken(`: ${left.join(", ")}${more}.`),
  );
}

/** Tell one change. Its `events` are those of the same items at one cut or at several. */
function changeEntry(told) {
  const places = told.events.map(({ cut: heading, event }) => {
    const cut = cutHeaded(heading);
    return { cut, event, group: cut.past.groupOf(event) };
  });
  const [{ cut, event, group }] = places;
  const { past } = cut;
  const titleOf = (place) => {
    const name = place.cut.past.nameOf(place.event);
    const at = html("span", { class: "quiet" }, changes.totals.length > 1 ? atText(place.cut) : "");
    return [place.group < 0 ? name : linkTo(place.cut, place.cut.first[place.group], name), at];
  };
  const members = group < 0 ? [] : cut.itemsOf(group);
  const arrived = (how) =>
    [...members.filter((item) => arrivalOf(item, past) === how)].sort(byRank);
  return html(
    "li",
    {},
    html("h3", {}, kindBadge(past.kindOf(event)), " ", ...separated(places.map(titleOf), ", ")),
    html("p", { class: "sentence" }, unbroken(eventText(past, event))),
    itemsLine("New", cut, arrived("new"), dateFirst),
    itemsLine("Moved in", cut, arrived("moved"), []),
    leftLine(told),
  );
}

function countsText(words, counts) {
  const parts = words.map((word, at) => counts[at] && `${grouped(counts[at])} ${word}`);
  return parts.filter(Boolean).join(", ");
}

function totalsSentences() {
  const items = countsText(Object.keys(changes.items), Object.values(changes.items));
  const ofCut = ({ cut: heading, counts }) => {
    const cut = cutHeaded(heading);
    const before = cut.past.runBefore(latestRun);
    const since = before === runBefore ? "" : `, since ${runText(before)}`;
    const clusters = `Clusters${atText(cut)}${since}: ${countsText(changes.kinds, counts) || "no change"}.`;
    return spaced(clusters, thresholdSentence(cut.past, latestRun));
  };
  const uncompared = sentCuts.filter((cut) => cut.isRun && !cut.past);
  return [
    `Items: ${items || "none new or gone"}.`,
    ...changes.totals.map(ofCut),
    ...uncompared.map((cut) => `The cut${atText(cut)} has no earlier run to compare with.`),
  ];
}

function showAccount() {
  const { labels, told, nUntold } = changes;
  setText("changes-title", `What changed since ${runText(runBefore)}`);
  setText(
    "changes-totals",
    labels.at(-1) && `This is ${runText(latestRun)}.`,
    ...totalsSentences(),
  );
  byId("change-list").append(...told.map(changeEntry));

  const alone = [...unpack(changes.alone)];
  const line = (heading, isListed) =>
    itemsLine(heading, sentCuts[0], alone.filter(isListed), dateFirst);
  byId("alone").append(
    line("New, and alone", (item) => !notCompared.has(item)),
    line("New, and not compared", (item) => notCompared.has(item)),
  );
  setText(
    "untold",
    nUntold && `Not told here: ${counted(nUntold, "more change")}.`,
    nUntold && "The run's table of changes, from --changes, has them all.",
  );
}

if (changes) showAccount();
on("print-changes", "click", () => {
  update({ printsOnlyChanges: true });
  print();
});
