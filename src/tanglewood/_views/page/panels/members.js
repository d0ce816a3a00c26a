// The list of the open group's items, with their metadata.

const memberList = new List(byId("member-list"), 5000, (item, isFinal) => {
  select(item, { isMoving: !isFinal });
});

function metadataFields({ members, column: coloured, composition }) {
  members.nMissing ??= columns.map((column) => column.nMissing(members.items));
  return columns.map((column, at) => ({
    name: column.name,
    note: members.nMissing[at] ? `${grouped(members.nMissing[at])} missing` : "",
    cell: (item) => {
      if (column !== coloured) return column.text(item);
      return html("span", {}, swatch(composition.mark(item)), column.text(item));
    },
    key: (item) => column.key(item),
  }));
}

function joiningFields({ cut, members }) {
  if (!linksArePairs) {
    const firstMerge = (item) => levelAt(Math.min(gap[item], gap[item + 1] ?? NEVER));
    return [levelField("Joins at", (item) => (notCompared.has(item) ? NaN : firstMerge(item)))];
  }
  if (!members.isCluster) return [];
  const linkOf = (item) => (cut.holds(item) ? item : -1);
  return [itemField("Linked to", (item) => above[linkOf(item)]), linkLevelField(linkOf)];
}

function arrivalFields({ past }) {
  if (!changes) return [];
  const cell = (item) => {
    const how = arrivalOf(item, past);
    const text = how === "moved" ? `from ${placeText(past, past.cameFrom[item])}` : how;
    return html("span", { class: how }, text);
  };
  const key = (item) => ({ new: 0, moved: 1 })[arrivalOf(item, past)] ?? NaN;
  return [{ name: "Change", cell, key }];
}

function showMembers({ cut, group, members, selected }) {
  const fields = [
    { ...itemField("Item", (item) => item), isUnlabelled: true },
    ...arrivalFields(state),
    ...metadataFields(state),
    ...joiningFields(state),
  ];
  if (called) {
    const cell = (item) => shareText(called[item]);
    fields.push({ name: "Called", isNumber: true, cell, key: (item) => called[item] });
  }
  if (cut.keep) {
    const cell = (item) => (cut.keep[item] ? "yes" : "");
    fields.push({ name: "Keep", cell, key: (item) => -cut.keep[item] });
  }
  const title = members.isCluster ? `Members of ${cut.name(group)}` : cut.label(group);
  setText("members-title", `${title} (${grouped(members.size)})`);
  memberList.show(fields, members.byId, selected);
}

offerDownload("download-members", columns, () => ({
  name: `${state.cut.heading}_${state.cut.name(state.group) ?? "none"}`,
  items: memberList.rows,
}));

if (nItems) watch(["cut", "selected", "column"], showMembers);
