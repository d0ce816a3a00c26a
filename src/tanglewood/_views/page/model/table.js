// A cut as a table: the cells of `Hierarchy.table`, as the command writes them.

const NEEDS_QUOTES = new RegExp(`[",\\r\\n]|^${data.table.comment}`);
const tableColumns = data.table.columns.map((at) => columns[at]);

/** List the heading and the rows. A whole number is a BigInt, and an empty cell is null. */
function tableRows(cut, items, metadata) {
  const typed = (text, isWhole) => (isWhole && text !== null ? BigInt(text) : text);
  const nameOf = (item) => cut.name(cut.groupOf[item]);
  const fields = [
    { name: "id", cell: (item) => typed(ids[item], data.table.areIdsWhole) },
    { name: cut.heading, cell: (item) => typed(nameOf(item), cut.areNamesWhole) },
  ];
  for (const { name, texts, isWhole } of data.table.idParts) {
    fields.push({ name, cell: (item) => typed(texts[item], isWhole) });
  }
  if (called) fields.push({ name: "called", cell: (item) => called[item] });

  const taken = ["at", ...fields.map(({ name }) => name)];
  const add = (name, cell) =>
    fields.push({ name: taken.includes(name) ? `${name}_metadata` : name, cell });
  for (const column of metadata) add(column.name, (item) => column.text(item) || null);
  if (cut.keep) add("keep", (item) => cut.keep[item] === 1);

  const rows = Array.from(items, (item) => fields.map(({ cell }) => cell(item)));
  return [fields.map(({ name }) => name), ...rows];
}

/** CSV cannot keep such a cell as text. A spreadsheet may also split cells at ; or a tab. */
const runsAsFormula = (text) =>
  /(^|[;\t\r\n])[\s"]*[=+@-]/.test(text) && !/^([+-]\d+(\.\d+)?|-)$/.test(text);

/** Tell whether a table with these columns of the metadata could hold such a cell. */
function mayHoldFormula(metadata) {
  const texts = [
    ids,
    ...data.table.idParts.map(({ texts }) => texts),
    ...sentCuts.map(({ names }) => names ?? []),
    ...metadata.flatMap(({ name, values }) => [[name], values]),
  ];
  return texts.some((some) => some.some(runsAsFormula));
}

function csvCell(value) {
  if (typeof value === "number") return Number.isInteger(value) ? value.toFixed(1) : exact(value);
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "string") return value ?? "";
  return NEEDS_QUOTES.test(value) ? `"${value.replaceAll('"', '""')}"` : value;
}

function csvFile(rows) {
  const lines = rows.map((row) => `${row.map(csvCell).join(",")}\n`);
  return new Blob([lines.join("")], { type: "text/csv" });
}
