// A list that sorts by any column, works by keyboard, and never cuts a cell off.
//
// Its entries are numbers. A *field* has a `name` and perhaps a `note`; `cell(entry)` fills it, and
// `key(entry)`, if it can sort, gives a number, or NaN to come last. The browser sizes the columns.
// Where they do not fit, the list *folds*: each row becomes a few lines of labelled values.

class List {
  fields = [];
  entries = [];
  rows = []; // the entries, as they are sorted
  selected = -1; // a row
  sorting = { name: null, direction: 0 }; // 1 is rising, and -1 falling

  /** `choose(entry, isFinal)` is told of each entry that is reached; a click or Enter is final. */
  constructor(node, mostPrinted, choose) {
    this.node = filled(node, { class: "list", role: "listbox", tabindex: 0 });
    this.mostPrinted = mostPrinted;
    this.choose = choose;
    this.head = html("div", { class: "head", role: "toolbar", "aria-label": "Sort the list" });
    this.frame = html("div", { class: "frame" }, this.head);
    node.before(this.frame);
    this.frame.append(node);
    this.window = new RowWindow(node, (first, stop) => this.build(first, stop));

    this.head.addEventListener("keydown", (event) => this.pressInHead(event));
    node.addEventListener("keydown", (event) => this.press(event));
    node.addEventListener("click", ({ target }) => {
      const line = target.closest("[aria-posinset]");
      if (line) choose(this.rows[line.getAttribute("aria-posinset") - 1], true);
    });
    watch(["isPrinting", "windowSize"], () => this.draw());
  }

  /** Show some entries. If they or the chosen one have changed, scroll to that. */
  show(fields, entries, chosen) {
    const names = (some) => JSON.stringify(some.map(({ name }) => name));
    const hasNewFields = names(fields) !== names(this.fields);
    const hasNewEntries = entries !== this.entries;
    const hasMoved = hasNewEntries || chosen !== this.chosen;
    this.fields = fields;
    this.entries = entries;
    this.chosen = chosen;
    if (hasNewFields) this.width = null;
    if (hasNewFields || hasNewEntries) this.sort();
    this.selected = this.rows.indexOf(chosen);
    this.drawHead();
    this.draw(hasMoved ? Math.max(this.selected, 0) : null);
  }

  directionOf(field) {
    return field.key && this.sorting.name === field.name ? this.sorting.direction : 0;
  }

  sort() {
    const field = this.fields.find((one) => this.directionOf(one));
    this.rows = this.entries;
    if (!field) return;
    const { direction } = this.sorting;
    const keys = Float64Array.from(this.entries, (entry) => direction * field.key(entry));
    const byKey = (a, b) => isNaN(keys[a]) - isNaN(keys[b]) || keys[a] - keys[b] || a - b;
    this.rows = Int32Array.from([...keys.keys()].sort(byKey), (row) => this.entries[row]);
  }

  /** Go from the list's own order to rising, to falling, and back. */
  turn(column) {
    const field = this.fields[column];
    const direction = { 0: 1, 1: -1, "-1": 0 }[this.directionOf(field)];
    this.sorting = { name: field.name, direction };
    this.sort();
    this.selected = this.rows.indexOf(this.chosen);
    this.drawHead();
    this.focusHeading(this.head.children[column]);
    this.draw(0);
  }

  drawHead() {
    const titles = this.fields.map((field) => [field.name, field.note, this.directionOf(field)]);
    if (JSON.stringify(titles) === this.titles) return; // which keeps the focus where it is
    this.titles = JSON.stringify(titles);
    const headings = this.fields.map((field, column) => {
      const label = [field.name, html("small", {}, field.note ?? "")];
      const kind = { class: field.isNumber ? "number" : "" };
      if (!field.key) return html("span", kind, ...label);
      const direction = this.directionOf(field);
      const arrow = { 0: "", 1: "▴", "-1": "▾" }[direction];
      const order = { 0: "", 1: ", rising", "-1": ", falling" }[direction];
      const about = { ...kind, title: `Sort by ${field.name}${order}`, tabindex: -1 };
      return button(about, () => this.turn(column), arrow, ...label);
    });
    this.head.replaceChildren(...headings);
    this.head.querySelector("button")?.setAttribute("tabindex", 0);
    this.frame.style.setProperty("--count", headings.length);
  }

  /** All the headings are one stop for Tab, and the arrow keys move among them. */
  focusHeading(heading) {
    for (const one of this.head.querySelectorAll("button")) one.tabIndex = one === heading ? 0 : -1;
    heading.focus();
  }

  pressInHead(event) {
    const move = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!move) return;
    event.preventDefault();
    const headings = [...this.head.querySelectorAll("button")];
    this.focusHeading(headings.at((headings.indexOf(event.target) + move) % headings.length));
  }

  press(event) {
    const page = this.window.rowsInView();
    const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Enter: 0 };
    const move = { ...moves, Home: -Infinity, End: Infinity }[event.key];
    if (move === undefined || !this.rows.length) return;
    event.preventDefault();
    const row = clamp(this.selected + move, 0, this.rows.length - 1);
    this.choose(this.rows[row], event.key === "Enter");
  }

  /** Draw the rows, with one of them in view unless that is null. */
  draw(wantedRow = null) {
    const { frame, node, rows } = this;
    // Only a new width unfolds a list, so that it does not flicker as its rows change.
    if (frame.clientWidth !== this.width) frame.classList.remove("folded");
    this.width = frame.clientWidth;
    if (!state.isPrinting) {
      this.window.draw(rows.length, wantedRow);
      return;
    }
    this.window.pause();
    const nPrinted = Math.min(rows.length, this.mostPrinted);
    this.build(0, nPrinted);
    if (nPrinted < rows.length) {
      const more = counted(rows.length - nPrinted, "more row");
      node.append(html("p", { class: "quiet" }, `${more} not printed`));
    }
  }

  /** Put the lines of some rows into the list, and give them. */
  build(first, stop) {
    const { frame, node, selected } = this;
    const lines = [];
    for (let row = first; row < stop; row++) lines.push(this.line(row));
    this.window.fill(lines);
    if (frame.scrollWidth > frame.clientWidth) frame.classList.add("folded");
    if (selected < first || selected >= stop) node.removeAttribute("aria-activedescendant");
    else node.setAttribute("aria-activedescendant", `${node.id}-${selected}`);
    return lines;
  }

  line(row) {
    const spoken = [];
    const cells = this.fields.map((field) => {
      const content = field.cell(this.rows[row]);
      const cell = content instanceof Node ? content : html("span", {}, content);
      if (field.isNumber) cell.classList.add("number");
      if (cell.textContent.length > LONGEST_UNWRAPPED) cell.classList.add("long");
      if (!field.isUnlabelled) cell.dataset.label = field.name;
      if (cell.title || cell.textContent)
        spoken.push(`${field.name} ${cell.title || cell.textContent}`);
      return cell;
    });
    const attributes = {
      id: `${this.node.id}-${row}`,
      class: "row",
      role: "option",
      "aria-label": spoken.join(", "),
      "aria-posinset": row + 1,
      "aria-setsize": this.rows.length,
      "aria-selected": row === this.selected,
    };
    return html("div", attributes, ...cells);
  }
}
