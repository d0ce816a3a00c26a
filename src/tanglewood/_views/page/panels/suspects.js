// The suspect links of a cut that was sent. Choosing one asks Why at the threshold that is shown.

const suspectList = new List(byId("suspect-list"), 10, (row, isFinal) => {
  const { a, b } = state.sentCut.suspects[row];
  ask(a, b, { isMoving: !isFinal });
  if (isFinal) bringIntoView("why");
});

function showSuspects({ sentCut: cut, chain }) {
  const { suspects } = cut;
  const groupOf = (row) => cut.groupOf[suspects[row].a];
  const fields = [
    itemField("From", (row) => suspects[row].a),
    itemField("To", (row) => suspects[row].b),
    linkLevelField((row) => linkBetween(suspects[row].a, suspects[row].b)),
    {
      name: "Joins",
      isNumber: true,
      cell: (row) => suspects[row].sizes.map(grouped).join(" + "),
      key: (row) => Math.min(...suspects[row].sizes),
    },
    {
      name: "Cluster",
      cell: (row) => cut.name(groupOf(row)),
      key: (row) => cut.nameKey(groupOf(row)),
    },
  ];
  setText("suspects-title", `Suspect links${atText(cut) || " of the run's cut"}`);
  cut.suspectRows ??= [...suspects.keys()];
  const asked = suspects.findIndex(({ a, b }) => a === chain.first && b === chain.second);
  suspectList.show(fields, cut.suspectRows, asked);
}

if (!byId("suspects").hidden) watch(["sentCut", "chain"], showSuspects);
