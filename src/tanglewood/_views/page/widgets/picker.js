// A text box that lists the matches of what is typed, as search.js makes them.

const MATCHES_AT_ONCE = 50;

class Picker {
  matches = [];
  options = []; // the elements of the first so many matches
  active = 0;
  isEdited = false;

  /**
   * `find(text)` gives the matches. `choose(match, isFinal)` is told of a pick, which is not final
   * if the reader only left the box. `doubt(isFinal)` is told of a text that names no item.
   */
  constructor(input, { find, choose, doubt = () => {} }) {
    this.input = input;
    this.find = find;
    this.choose = choose;
    this.doubt = doubt;
    const id = `${input.id}-matches`;
    this.box = html("div", { id, class: "matches", role: "listbox", tabindex: -1 });
    filled(input, {
      role: "combobox",
      "aria-controls": id,
      "aria-autocomplete": "list",
      "aria-label": input.parentNode.textContent.trim(),
      spellcheck: false,
    });
    input.after(this.box);
    this.setOpen(false);

    input.addEventListener("input", () => {
      this.search();
      doubt(false);
    });
    input.addEventListener("focus", () => input.select());
    input.addEventListener("blur", () => this.leave());
    input.addEventListener("keydown", (event) => this.press(event));
    this.box.addEventListener("mousedown", (event) => event.preventDefault()); // keep the focus
    this.box.addEventListener("scroll", ({ target }) => {
      if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) this.extend();
    });
  }

  setOpen(isOpen) {
    this.box.hidden = !isOpen;
    this.input.setAttribute("aria-expanded", isOpen);
    if (!isOpen) this.input.removeAttribute("aria-activedescendant");
  }

  search() {
    const { value } = this.input;
    const hasText = value.trim() !== "";
    this.matches = hasText ? this.find(value) : [];
    this.options = [];
    this.isEdited = true;
    const { length } = this.matches;
    const remark = length ? counted(length, "match", "matches") : "No item matches.";
    this.box.replaceChildren(html("div", { class: "quiet", role: "status" }, remark));
    this.setOpen(hasText);
    this.activate(0);
  }

  /** Build some more of the options. */
  extend() {
    const { options } = this;
    for (const match of this.matches.slice(options.length, options.length + MATCHES_AT_ONCE)) {
      const { title, note } = match.describe();
      const about = { id: `${this.box.id}-${options.length}`, role: "option" };
      const option = html("div", about, title, html("small", {}, note));
      option.addEventListener("click", (event) => {
        event.preventDefault(); // or the label around it would focus the box again
        this.pick(match, true);
      });
      this.box.append(option);
      options.push(option);
    }
  }

  activate(row) {
    if (row >= this.options.length) this.extend();
    this.options[this.active]?.removeAttribute("aria-selected");
    this.active = row;
    const option = this.options[row];
    option?.setAttribute("aria-selected", true);
    if (row) option.scrollIntoView({ block: "nearest" });
    else this.box.scrollTop = 0;
    this.input.setAttribute("aria-activedescendant", option?.id ?? "");
  }

  pick(match, isFinal) {
    this.input.value = match.describe().title;
    this.isEdited = false;
    this.setOpen(false);
    this.choose(match, isFinal);
  }

  /** A whole id counts as chosen when the focus moves on. */
  leave() {
    this.setOpen(false);
    if (!this.isEdited || !this.input.value) return;
    const item = itemNamed(this.input.value);
    if (item >= 0) this.pick({ item, describe: () => ({ title: ids[item] }) }, false);
    else this.doubt(true);
  }

  press(event) {
    if (event.key === "Escape") this.setOpen(false);
    const move = { ArrowDown: 1, ArrowUp: -1, PageDown: 8, PageUp: -8, Enter: 0 }[event.key];
    if (move === undefined) return;
    event.preventDefault();
    if (this.box.hidden) this.search();
    if (!this.matches.length) this.doubt(true);
    else if (event.key === "Enter") this.pick(this.matches[this.active], true);
    else this.activate(clamp(this.active + move, 0, this.matches.length - 1));
  }
}
