// Building the page. Text always enters as text nodes, never as markup.
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const present = (children) => children.flat(Infinity).filter(Boolean);
const fill = (id, ...children) => byId(id).replaceChildren(...present(children));

function built(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}
const html = (tag, attributes = {}, ...children) => built(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  built(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const small = (text) => text && html("small", {}, text);
const strong = (text) => html("strong", {}, text);
const tag = (text) => html("span", { class: "tag" }, text);
const swatch = (kind) =>
  svg("svg", { class: "swatch", viewBox: "0 0 22 8" }, svg("path", { class: `line ${kind}`, d: "M0 4H22" }));

// A column is {title, cell}, and the first names the row. On a phone each row becomes a card,
// whose cells show their `data-title`.
function table(id, columns, rows, heading = (column) => html("th", { scope: "col" }, column.title)) {
  const [first, ...rest] = present(columns);
  const cells = (row) =>
    rest.map(({ title, cell, wide }) => html("td", { "data-title": title, class: wide ? "wide" : "" }, cell(row)));
  const body = rows.map((row) => html("tr", {}, html("th", { scope: "row" }, first.cell(row)), cells(row)));
  fill(id, html("thead", {}, html("tr", {}, [first, ...rest].map(heading))), html("tbody", {}, body));
}
