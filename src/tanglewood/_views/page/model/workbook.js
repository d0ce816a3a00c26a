// Rows of cells as an .xlsx file, in which a text stays a text.

const SHEET_ROWS = 1_048_576;

function sheetCell(value) {
  if (value === null) return "<c/>";
  if (typeof value === "boolean") return `<c t="b"><v>${Number(value)}</v></c>`;
  const isNumber = typeof value !== "string" && Math.abs(Number(value)) < 1e15; // all that fits
  if (isNumber) return `<c><v>${value}</v></c>`;
  const code = (letter) => letter.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  const text = String(value)
    .replace(/_(?=x[\da-f]{4})|[\0-\b\v\f\x0e-\x1f\ufffe\uffff]/gi, (one) => `_x${code(one)}_`)
    .replace(/[&<>\r]/g, (one) => `&#x${code(one)};`);
  return `<c s="1" t="inlineStr"><is><t xml:space="preserve">${text}</t></is></c>`;
}

/** Write the fewest parts that make a workbook. Style 1 keeps a cell as text when it is edited. */
function workbookFile(rows) {
  const schemas = "http://schemas.openxmlformats.org";
  const main = `xmlns="${schemas}/spreadsheetml/2006/main"`;
  const kinds = `${schemas}/officeDocument/2006/relationships`;
  const media = "application/vnd.openxmlformats-officedocument.spreadsheetml";
  const relationships = (targets) =>
    `<Relationships xmlns="${schemas}/package/2006/relationships">${Object.entries(targets)
      .map(([kind, to]) => `<Relationship Id="${kind}" Type="${kinds}/${kind}" Target="${to}"/>`)
      .join("")}</Relationships>`;
  const cells = rows.map((row) => `<row>${row.map(sheetCell).join("")}</row>`).join("");
  const parts = {
    "[Content_Types].xml": `<Types xmlns="${schemas}/package/2006/content-types">
      <Default Extension="rels"
        ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
      <Override PartName="/xl/workbook.xml" ContentType="${media}.sheet.main+xml"/>
      <Override PartName="/xl/worksheets/sheet1.xml" ContentType="${media}.worksheet+xml"/>
      <Override PartName="/xl/styles.xml" ContentType="${media}.styles+xml"/></Types>`,
    "_rels/.rels": relationships({ officeDocument: "xl/workbook.xml" }),
    "xl/_rels/workbook.xml.rels": relationships({
      worksheet: "worksheets/sheet1.xml",
      styles: "styles.xml",
    }),
    "xl/workbook.xml": `<workbook ${main} xmlns:r="${kinds}">
      <sheets><sheet name="Clusters" sheetId="1" r:id="worksheet"/></sheets></workbook>`,
    "xl/styles.xml": `<styleSheet ${main}>
      <fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>
      <fills><fill><patternFill patternType="none"/></fill></fills><borders><border/></borders>
      <cellStyleXfs><xf/></cellStyleXfs>
      <cellXfs><xf/><xf numFmtId="49" applyNumberFormat="1"/></cellXfs>
      <cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`,
    "xl/worksheets/sheet1.xml": `<worksheet ${main}>
      <cols><col min="1" max="${rows[0].length}" width="18" customWidth="1"/></cols>
      <sheetData>${cells}</sheetData></worksheet>`,
  };
  return zipFile(parts, `${media}.sheet`);
}

/** Pack texts under ASCII names. gzip has the same compressed bytes and checksum as ZIP. */
async function zipFile(parts, type) {
  const short = (value) => Uint8Array.of(value, value >> 8);
  const long = (value) => Uint8Array.of(value, value >> 8, value >> 16, value >> 24);
  const zeros = (count) => new Uint8Array(count);
  const [VERSION, DEFLATED, YEAR_1980] = [20, 8, 0x21].map(short);
  const entries = [];
  const directory = [];
  for (const [name, text] of Object.entries(parts)) {
    const stream = new Blob([text]).stream().pipeThrough(new CompressionStream("gzip"));
    const gzip = await new Response(stream).blob();
    const packed = gzip.slice(10, -8);
    const checksum = gzip.slice(-8, -4);
    const size = gzip.slice(-4);
    // The fields that an entry's own header shares with its line in the directory.
    const about = [VERSION, zeros(2), DEFLATED, zeros(2), YEAR_1980, checksum, long(packed.size)];
    about.push(size, short(name.length), zeros(2));
    directory.push("PK\x01\x02", VERSION, ...about, zeros(10), long(new Blob(entries).size), name);
    entries.push("PK\x03\x04", ...about, name, packed);
  }
  const count = short(Object.keys(parts).length);
  const sizes = [directory, entries].map((pieces) => long(new Blob(pieces).size));
  const end = ["PK\x05\x06", zeros(4), count, count, ...sizes, zeros(2)];
  return new Blob([...entries, ...directory, ...end], { type });
}
