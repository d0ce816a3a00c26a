// Making and finding elements. Users' text only ever enters the page as text nodes.

const LONGEST_UNWRAPPED = 24; // characters; a date, a number or a usual id stays on one line

const byId = (id) => document.getElementById(id);
const on = (id, type, listener) => byId(id).addEventListener(type, listener);

function setText(id, ...sentences) {
  byId(id).textContent = spaced(...sentences);
}

function filled(node, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Make a text in which no line breaks at the hyphen of a short name or a date. */
function unbroken(text) {
  const nodeOf = (word) =>
    word.includes("-") && word.length <= LONGEST_UNWRAPPED
      ? html("span", { class: "whole" }, word)
      : word;
  return html("span", {}, ...text.split(/( )/).map(nodeOf));
}

function button(attributes, press, ...children) {
  const node = html("button", { type: "button", ...attributes }, ...children);
  node.addEventListener("click", press);
  return node;
}

function offerOptions(id, names) {
  byId(id).append(...names.map((name, value) => html("option", { value }, name)));
}

/** Scroll as little as shows all of a section or, if it is too tall for that, its top. */
function bringIntoView(id) {
  const section = byId(id);
  section.scrollIntoView({ block: section.offsetHeight > innerHeight ? "start" : "nearest" });
}

/** Go to a section, with the keyboard's focus too. */
function goTo(id) {
  filled(byId(id), { tabindex: -1 }).focus({ preventScroll: true });
  bringIntoView(id);
}
