// Starting the page, and its buttons that belong to no panel.

import { showDensity } from "./density.js";
import "./fit.js";
import { LIST_SETTINGS, showList } from "./list.js";
import { FILTERS, addressOf, ask, element } from "./panel.js";
import { showSpectra } from "./spectra.js";
import { announce, onChange, update } from "./view.js";

const find = (selector) => document.querySelector(selector);

async function download({ target: button }) {
  const format = find("#format").value;
  Object.assign(button, { disabled: true, textContent: "Preparing…" });
  find("#notice").textContent = "";
  try {
    const response = await ask(`${addressOf("download", LIST_SETTINGS)}&format=${format}`);
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: `selection.${format}` }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    find("#notice").textContent = error.message;
  }
  Object.assign(button, { disabled: false, textContent: "Download" });
}

async function start() {
  const { name, n_spectra, is_complete, quantities, menus } = await (await ask(addressOf("start", []))).json();
  document.title = `${name} · pahscreen`;
  find("#database").textContent = is_complete ? name : `${name} (unfinished)`;
  find("#count").dataset.total = n_spectra;
  find("#quantities").append(...quantities.map((quantity) => new Option(quantity)));
  for (const menu of document.querySelectorAll("aside select")) {
    const choices = menus[menu.name];
    menu.append(new Option("Any", ""), ...(choices ?? []).map((choice) => new Option(choice)));
    menu.disabled = !choices;
  }
  [showList, showDensity, showSpectra].forEach(onChange);
  announce();
}

find("#download").onclick = download;
find("#copy").onclick = () => navigator.clipboard.writeText(find("#command").textContent);
find("#reset").onclick = () => update(Object.fromEntries([...FILTERS, "page", "like"].map((name) => [name, null])));
start().catch((error) => (find("#notice").textContent = error.message));
