// A picture of a cluster while it is being drawn. Labels get room first come, first served.

const LONGEST_LABEL = 16;
const LETTER_WIDTH = 5.6; // pixels, at the size that pictures.css gives a label

class Sketch {
  lines = [];
  marks = [];
  labels = [];
  taken = []; // boxes, by their centres
  ring = null; // where the selected item is

  constructor(width, height) {
    this.width = width;
    this.height = height;
  }

  isFree({ x, y, width, height }) {
    return this.taken.every(
      (box) =>
        2 * Math.abs(box.x - x) > box.width + width ||
        2 * Math.abs(box.y - y) > box.height + height,
    );
  }

  line(x1, y1, x2, y2, kind = "", ...children) {
    this.lines.push(svg("line", { x1, y1, x2, y2, class: kind }, ...children));
  }

  /** Write a label if there is room, and tell whether it was written. */
  label(text, x, y, kind, isForced = false) {
    const box = { x, y, width: LETTER_WIDTH * text.length + 1, height: 9 };
    if (!isForced && !this.isFree(box)) return false;
    this.taken.push(box);
    this.labels.push(svg("text", { x, y, class: kind }, text));
    return true;
  }

  item(item, x, y, radius) {
    const { column, composition, selected, past } = state;
    this.taken.push({ x, y, width: 2 * radius, height: 2 * radius });
    if (item === selected) {
      this.ring = { x, y };
      this.marks.push(svg("circle", { cx: x, cy: y, r: radius + 4 }));
    }
    const shape = markShape(composition?.mark(item) ?? PLAIN, x, y, radius);
    const about = column ? `${ids[item]}\n${column.name}: ${column.text(item)}` : ids[item];
    this.marks.push(
      filled(shape, { "data-item": item, class: arrivalOf(item, past) }, [svg("title", {}, about)]),
    );
  }

  picture() {
    const { width, height } = this;
    const size = { width, height, viewBox: `0 0 ${width} ${height}` };
    return svg("svg", size, ...this.lines, ...this.marks, ...this.labels);
  }
}
