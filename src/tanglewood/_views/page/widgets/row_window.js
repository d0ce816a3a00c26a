// Scrolling through rows of any height, of which only those near the view exist. A spacer above
// them and one below stand for the rest, at a guessed height. When the window moves, the row at the
// top of the view keeps its place on the screen, so a wrong guess shows only in the scroll bar.

const ROWS_ABOVE = 8;
const ROWS_BELOW = 30; // the tallest list in lists.css shows 20
const MOST_PIXELS = 4e6; // Firefox lays out nothing taller than 17 million

class RowWindow {
  nRows = 0;
  first = 0; // the row of the first of the `lines`
  lines = [];
  rowHeight = 28; // the guess
  top = { row: 0, offset: 0 }; // the row at the top of the view, and its pixels above that

  /** `build(first, stop)` makes the lines of some rows, calls `fill`, and gives them. */
  constructor(node, build) {
    this.node = node;
    this.build = build;
    this.before = html("div", { class: "spacer" });
    this.after = html("div", { class: "spacer" });
    node.addEventListener("scroll", () => this.follow());
  }

  fill(lines) {
    this.node.replaceChildren(this.before, ...lines, this.after);
  }

  /** Ignore scrolling until the next `draw`, which then returns to the same place. */
  pause() {
    this.lines = [];
  }

  rowsInView() {
    return Math.max(Math.floor(this.node.clientHeight / this.rowHeight) - 1, 1);
  }

  /** Draw the rows at the present place, but with one of them in view unless that is null. */
  draw(nRows, wantedRow) {
    const { node } = this;
    this.nRows = nRows;
    const ahead = (wantedRow ?? this.top.row) - this.top.row;
    if (ahead < 0 || ahead >= ROWS_BELOW || this.top.row >= nRows) {
      this.top = { row: wantedRow ?? 0, offset: 0 };
    }
    this.rebuild({ guessesAgain: true });

    const line = wantedRow === null ? undefined : this.lines[wantedRow - this.first];
    if (line) {
      const lowest = line.offsetTop + line.offsetHeight - node.clientHeight;
      node.scrollTop = clamp(node.scrollTop, lowest, line.offsetTop);
    }
    this.follow();
  }

  rebuild({ guessesAgain }) {
    const { node, nRows, top } = this;
    const stop = Math.min(top.row + ROWS_BELOW, nRows);
    this.first = Math.max(stop - ROWS_BELOW - ROWS_ABOVE, 0);
    this.lines = this.build(this.first, stop);
    if (guessesAgain && this.lines.length) {
      const usual = this.lines[this.lines.length >> 1].offsetHeight || this.rowHeight;
      this.rowHeight = Math.min(usual, MOST_PIXELS / nRows);
    }
    this.before.style.height = `${this.first * this.rowHeight}px`;
    this.after.style.height = `${(nRows - stop) * this.rowHeight}px`;
    if (!this.lines.length) return;
    // Setting it needlessly would end a finger's fling.
    const scrollTop = this.lines[top.row - this.first].offsetTop + top.offset;
    if (Math.abs(node.scrollTop - scrollTop) >= 1) node.scrollTop = scrollTop;
  }

  /** Note which row is at the top, and move the window if a spacer is about to show. */
  follow() {
    const { node, lines, first, nRows, rowHeight } = this;
    if (!lines.length || !node.clientHeight) return;
    const { scrollTop, clientHeight } = node;
    const start = lines[0].offsetTop;
    const end = this.after.offsetTop;
    const stop = first + lines.length;
    if (scrollTop + clientHeight <= start) {
      this.top = { row: Math.floor(scrollTop / rowHeight), offset: scrollTop % rowHeight };
    } else if (scrollTop >= end) {
      const isAtEnd = scrollTop + clientHeight >= node.scrollHeight - 1;
      const row = isAtEnd ? nRows - 1 : stop + Math.floor((scrollTop - end) / rowHeight);
      this.top = { row: Math.min(row, nRows - 1), offset: 0 };
    } else {
      const at = Math.max(
        lines.findLastIndex((line) => line.offsetTop <= scrollTop),
        0,
      );
      this.top = { row: first + at, offset: scrollTop - lines[at].offsetTop };
    }
    const needsEarlier = first > 0 && scrollTop < start + 2 * rowHeight;
    const needsLater = stop < nRows && scrollTop + clientHeight > end - 2 * rowHeight;
    if (!needsEarlier && !needsLater) return;
    this.rebuild({ guessesAgain: false });
    if (this.first < first) this.follow(); // the rows above may not be enough yet
  }
}
