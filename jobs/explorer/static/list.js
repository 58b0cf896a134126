// The list of drawn molecules, with the count and the command.

import { FILTERS, Panel, addressOf, element } from "./panel.js";
import { rounded, species, subscripted } from "./style.js";
import { current, update, without } from "./view.js";

export const LIST_SETTINGS = [...FILTERS, "sort", "descending", "like"];

const panel = new Panel("#list");
const find = (selector) => document.querySelector(selector);
const page = () => Number(current().get("page") ?? 1);

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function drawing({ bonds, labels, half: [width, height] }) {
  const path = svg("path", { d: bonds.map(([from, to]) => `M${from}L${to}`).join("") });
  const texts = labels.map(([x, y, symbol, hydrogens]) => {
    const text = symbol + (["", "H"][hydrogens] ?? `H${hydrogens}`);
    return svg("text", { x, y, class: symbol }, subscripted(text));
  });
  return svg("svg", { viewBox: [-width, -height, 2 * width, 2 * height].join(" ") }, path, ...texts);
}

function card(row) {
  const number = String(row.spectrum_row);
  const chosen = current().getAll("chosen");
  const isChosen = chosen.includes(number);
  const toggle = () => update({ chosen: isChosen ? without("chosen", number) : [...chosen, number] });
  const aside = element("small", {}, ` ${row.user_name ?? row.point_group ?? ""}`);
  const choose = element(
    "button",
    { className: "choose", ariaPressed: isChosen, onclick: toggle, title: `${row.molecule_id}: ${row.smiles}` },
    drawing(row),
    element("span", { className: "name" }, species(row), aside),
  );
  const findSimilar = () => update({ like: number, page: null, chosen: [...without("chosen", number), number] });
  const value = row.value === undefined ? `no. ${row.molecule_id}` : shownValue(row.value);
  const similar = element("button", { className: "link", onclick: findSimilar }, "Similar");
  return element("div", { className: "card" }, choose, element("small", {}, value), similar);
}

function shownValue(value) {
  if (value === null) return "unknown";
  return /^-?\d*\.\d+(e.*)?$/.test(value) ? String(rounded(value)) : String(value);
}

function draw({ count, n_pages, cards, command, may_lack_isomers }) {
  const total = Number(find("#count").dataset.total).toLocaleString("en");
  const shown = count.toLocaleString("en");
  find("#count").textContent = current().has("like") ? `The ${shown} most similar spectra` : `${shown} of ${total} spectra`;
  find("#command").textContent = find("#command").title = command;
  if (may_lack_isomers) find("#notice").textContent = "This database's limit leaves out isomers of this formula.";
  find("#cards").replaceChildren(...cards.map(card));
  find("#page").textContent = `Page ${page().toLocaleString("en")} of ${n_pages.toLocaleString("en")}`;
  find("#previous").disabled = page() <= 1;
  find("#next").disabled = page() >= n_pages;
  if (!count) panel.say("empty", "No spectrum matches these filters.");
  else if (!cards.length) panel.say("", "There is no such page.");
}

function forget() {
  find("#count").textContent = find("#command").textContent = "";
}

export function showList() {
  const isSimilar = current().has("like");
  find("#sorting").hidden = isSimilar;
  find("#likeness").hidden = !isSimilar;
  find("#notice").textContent = "";
  const waiting = isSimilar ? "Comparing every spectrum…" : "Searching…";
  panel.load(addressOf("list", [...LIST_SETTINGS, "page"]), waiting, draw, forget);
}

find("#previous").onclick = () => update({ page: page() - 1 });
find("#next").onclick = () => update({ page: page() + 1 });
find("#likeness button").onclick = () => update({ like: null, page: null });
