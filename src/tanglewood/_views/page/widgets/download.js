// A pair of buttons that save a table, as CSV and as a workbook.

/** `table()` gives the file's `name` and the `items`; `metadata` are the columns beside them. */
function offerDownload(id, metadata, table) {
  const csv = byId(id);
  const workbook = byId(`${id}-workbook`);
  const save = async (suffix, write) => {
    const { cut } = state;
    const { name, items } = table();
    const href = URL.createObjectURL(await write(tableRows(cut, items, metadata)));
    const download = `${cut.isRun ? "" : "exploring_"}${name}.${suffix}`;
    html("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  csv.addEventListener("click", () => save("csv", csvFile));
  workbook.addEventListener("click", () => save("xlsx", workbookFile));
  workbook.hidden = nItems >= SHEET_ROWS;
  if (mayHoldFormula(metadata)) {
    csv.classList.remove("primary");
    csv.textContent = "CSV, for programs only";
    csv.title = "A spreadsheet would run some cells as formulas; use the .xlsx";
  }
}
