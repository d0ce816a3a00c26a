// The list of the cut's clusters.

const clusterList = new List(byId("cluster-list"), 25, (group, isFinal) => {
  select(state.cut.first[group], { isMoving: !isFinal });
  if (isFinal) showOpenGroup();
});

function standingNote(cut) {
  if (cut.isRun) {
    const options = cut.options.length ? `: ${cut.options.join(", ")}` : "";
    return `The column ${cut.heading} of the run's table${options}.`;
  }
  const { minSize } = data.counting;
  const hasRunCuts = isPartial || sentCuts.some(({ isRun }) => isRun);
  return spaced(
    hasRunCuts ? "This is not a cut of the run." : "The run chose no cut.",
    "Each cluster is named by its smallest id.",
    minSize > 1 && `As in the run, it needs at least ${grouped(minSize)} items.`,
  );
}

function showStanding({ cut }) {
  setText("clusters-title", counted(cut.count, "cluster") + atText(cut));
  setText("standing", cut.isRun ? "The run's result" : "Exploring");
  byId("standing").className = cut.isRun ? "badge" : "badge exploring";
  setText("standing-note", standingNote(cut));
}

function levelFields(cut) {
  const forms = levelField("Forms", (group) => cut.forms(group));
  const merges = levelField("Merges", (group) => cut.merges(group));
  const cell = (group) => {
    if (!cut.isCluster(group) || !cut.isNotCompared(group)) return merges.cell(group);
    return html("span", { title: `Not compared: ${data.whyNotCompared}` }, "not compared");
  };
  return [forms, { ...merges, cell }];
}

/** `end` is "first" or "last", and `dayOf` gives that end of an item's date. */
function dateField(name, cut, end, dayOf) {
  const read = (group, write, otherwise) => {
    const ends = datedEnds(cut.itemsOf(group));
    return ends ? write(ends[end]) : otherwise;
  };
  return {
    name,
    isNumber: true,
    cell: (group) => read(group, dateText, ""),
    key: (group) => read(group, dayOf, NaN),
  };
}

/** The latest run's change, with the difference in size. It sorts as the account does. */
function changeField(past) {
  const { kind, size, sizeBefore } = past.events;
  const cell = (group) => {
    const event = past.changeOf(group);
    if (event < 0) return "";
    const growth = sizeBefore[event] ? size[event] - sizeBefore[event] : 0;
    return spaced(
      past.kindOf(event),
      growth && (growth > 0 ? "+" : "−") + grouped(Math.abs(growth)),
    );
  };
  return { name: "Change", cell, key: (group) => kind[past.changeOf(group)] ?? NaN };
}

function showClusters({ cut, column, group: open }) {
  const fields = [
    {
      name: "Cluster",
      isUnlabelled: true,
      cell: (group) => html(cut.isCluster(group) ? "span" : "em", {}, cut.label(group)),
      key: (group) => cut.nameKey(group),
    },
    countField("Items", (group) => cut.size(group)),
  ];
  if (cut.past) fields.push(changeField(cut.past));
  const isOffTree = (group) => cut.isCluster(group) && !cut.isNode(group);
  const hasOffTree = !cut.isPlain && cut.listed.some(isOffTree);
  const hasLevels = !hasOffTree || cut.listed.some((group) => cut.isNode(group));
  if (hasLevels) fields.push(...levelFields(cut));
  byId("levels-note").hidden = !hasLevels;
  byId("off-tree-note").hidden = !hasOffTree;
  if (column) {
    fields.push({
      name: column.name,
      cell: (group) => compositionCell(column, cut.itemsOf(group)),
      key: (group) => column.modeKey(cut.itemsOf(group)),
    });
  }
  if (dates) {
    fields.push(
      dateField("First", cut, "first", firstDay),
      dateField("Last", cut, "last", lastDay),
    );
  }
  clusterList.show(fields, cut.listed, open);
}

watch(["cut"], showStanding);
watch(["cut", "column", "group"], showClusters);
