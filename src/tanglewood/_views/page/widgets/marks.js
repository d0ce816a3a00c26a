// The colours of the pictures, and the marks of a column's values.

const INK = "#1f2933";
const BRANCH = { apart: "#b0b9c3", joined: "#0b5c94", open: "#c25100", wash: "#ffe9cf" };

const markShape = ({ colour, shape }, x, y, radius) =>
  svg("path", {
    d: shape,
    fill: colour,
    stroke: INK,
    "stroke-width": 0.7 / radius,
    transform: `translate(${x} ${y}) scale(${radius})`,
  });

const ARRIVAL_WORDS = { moved: "moved in", new: "new" }; // for each result of `arrivalOf`

function swatch(mark, arrival = "") {
  const attributes = { class: "swatch", viewBox: "0 0 14 14", "aria-hidden": true };
  return svg("svg", attributes, filled(markShape(mark, 7, 7, 5), { class: arrival }));
}

const partText = ({ label, count }) => `${label} (${grouped(count)})`;

/** Sum up some items in one cell: their value if they have only one, else a bar or a count. */
function compositionCell(column, items) {
  const { parts, nValues, nEmpty } = column.composition(items);
  const title = parts.map(partText).join(", ");
  if (nEmpty === items.length) return html("span", { title, class: "quiet" }, "no value");
  const missing = nEmpty ? html("small", {}, ` ${grouped(nEmpty)} missing`) : "";
  if (!column.bins) {
    const text = nValues > 1 ? `mix of ${grouped(nValues)}` : parts[0].label;
    return html("span", { title }, text, missing);
  }
  if (parts.length === 1) return html("span", { title }, swatch(parts[0].mark), parts[0].label);

  const pieces = parts.map(({ count, mark }) => {
    const piece = html("i");
    piece.style.flexGrow = count;
    piece.style.background = mark === EMPTY ? "#e4e8ec" : mark.colour;
    return piece;
  });
  return html("span", { title }, html("span", { class: "bar" }, ...pieces), missing);
}

/** Let a click on anything with `data-item` in a picture select that item. */
function selectOnClick(node) {
  node.addEventListener("click", ({ target }) => {
    if (target.dataset.item) select(Number(target.dataset.item));
  });
}
