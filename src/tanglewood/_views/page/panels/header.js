// What belongs to the whole page: its parts, the search, the colours and the download.

const hasMap = data.map !== null && nItems > 0;

// Where the selected item is seen. Beside a map, or in its caption, is its cluster.
const openGroupSection = hasMap ? "where" : "cluster";
const showOpenGroup = () => bringIntoView(openGroupSection);

byId("changes").hidden = !changes;
byId("cluster").hidden = !nItems;
byId("members").hidden = !nItems;
byId("where").hidden = !hasMap;
byId("suspects").hidden = !sentCuts.some((cut) => cut.suspects.length);
for (const link of document.querySelectorAll("nav button")) {
  link.hidden = byId(link.value).hidden;
  link.addEventListener("click", () => goTo(link.value));
}

// This comes before all other panels, which measure the page as it will be printed.
watch(["isPrinting", "printsOnlyChanges"], ({ isPrinting, printsOnlyChanges }) => {
  document.body.classList.toggle("printing", isPrinting);
  document.body.classList.toggle("only-changes", printsOnlyChanges);
});

new Picker(byId("search"), {
  find: (text) => findAnything(text, state.cut),
  choose: ({ item, cut = state.cut, describe }, isFinal) => {
    if (item < 0) {
      const { title, note } = describe();
      setText("ended", `${title}: ${note}.`);
      return;
    }
    update({ cut, selected: item });
    if (isFinal) showOpenGroup();
  },
  doubt: () => setText("ended"),
});
watch(["cut", "selected"], () => setText("ended"));
const searched = ["id", sentCuts.some((cut) => cut.names) && "name", columns.length && "metadata"];
byId("search").placeholder = searched.filter(Boolean).join(", ");

offerOptions(
  "colour",
  columns.map((column) => column.name),
);
byId("colour-choice").hidden = !columns.length;
on("colour", "change", ({ target }) => update({ column: columns[target.value] }));
watch(["column"], ({ column }) => (byId("colour").value = columns.indexOf(column)));

offerDownload("download", tableColumns, () => ({
  name: state.cut.heading.replace("cluster", isPartial ? "largest_clusters" : "clusters"),
  items: unpack(data.table.rows),
}));
