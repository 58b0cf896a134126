// The spectra of the chosen and the predicted molecules.

import { Panel, addressOf, chip, element } from "./panel.js";
import { COLOURS, PLOT_OPTIONS, layout, species, subscripted, title } from "./style.js";
import { current, update, without } from "./view.js";

const panel = new Panel("#spectra");
const legend = document.querySelector("#legend");
const ENGINES = { mlp: "MLP", physics: "physics", dft: "DFT" };
const CHARGES = ["−1", "0", "+1", "+2"];
const MICRON_TICKS = [3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30, 50, 100];

function chargeEntry(curve) {
  const dot = element("i");
  dot.style.background = COLOURS[curve.index % COLOURS.length];
  const error = curve.expected_error === null ? "" : ` ±${Math.round(curve.expected_error)} cm⁻¹`;
  const hint = `${curve.level}. After ± comes the expected distance from DFT.`;
  const facts = element("small", { title: hint }, ENGINES[curve.source], error, curve.absolute ? "" : ", relative");
  return [dot, CHARGES[curve.charge + 1], facts];
}

// One entry for each molecule, with the charges that are shown.
function legendEntry(curves) {
  const [{ smiles, molecule_id, formula }] = curves;
  const rows = curves.map((each) => String(each.row));
  const others = current().getAll("chosen").filter((row) => !rows.includes(row));
  const remove = () => update(smiles ? { smiles: without("smiles", smiles) } : { chosen: others });
  const name = element("b", { title: smiles ?? "" }, subscripted(formula));
  const origin = element("small", {}, smiles ? "pasted" : `no. ${molecule_id}`);
  return chip([name, origin, ...curves.flatMap(chargeEntry)], remove);
}

function zoomed(event) {
  const ends = [event["xaxis.range[0]"], event["xaxis.range[1]"]];
  if (ends[0] === undefined) return;
  update({ zoom: [current().get("unit") ?? "um", ...ends.map((end) => end.toPrecision(6))].join(" ") });
}

async function draw({ wavenumbers, curves }) {
  const numbered = curves.map((curve, index) => ({ ...curve, index }));
  const molecules = Map.groupBy(numbered, (curve) => curve.smiles ?? curve.molecule_id);
  legend.replaceChildren(...[...molecules.values()].map(legendEntry));
  if (!curves.length) return panel.say("empty", "Choose molecules from the list, or paste a SMILES, to see their spectra.");
  const view = current();
  const unit = view.get("unit") ?? "um";
  const isMicrons = unit === "um";
  const x = isMicrons ? wavenumbers.map((wavenumber) => 1e4 / wavenumber) : wavenumbers;
  const [zoomUnit, ...ends] = (view.get("zoom") ?? "").split(" ");
  const isZoomed = zoomUnit === unit;
  const range = isZoomed ? ends.map(Number) : isMicrons ? [2.9, 22].map(Math.log10) : [3400, 400];
  const isShown = x.map((value) => isMicrons ? Math.log10(value) : value).map((at) => (at - range[0]) * (at - range[1]) <= 0);
  const top = Math.max(...curves.map(({ values }) => Math.max(0, ...values.filter((_, at) => isShown[at]))));
  const traces = curves.map((curve, index) => ({
    x,
    y: curve.values,
    mode: "lines",
    line: { color: COLOURS[index % COLOURS.length], width: 1.4, dash: index < COLOURS.length ? "solid" : "dot" },
    hovertemplate: `%{x:.4~g}: %{y:.3~g}<extra>${species(curve)}</extra>`,
  }));
  const name = isMicrons ? "Wavelength (µm)" : "Wavenumber (cm⁻¹)";
  const xaxis = { title: title(`${name} · ${isZoomed ? "double-click to zoom out" : "drag to zoom"}`), range };
  if (isMicrons) Object.assign(xaxis, { type: "log", minorloglabels: "complete" }, !isZoomed && { tickvals: MICRON_TICKS });
  const strength = view.has("emission") ? "Emission (eV per cm⁻¹)" : "Absorption (km/mol per cm⁻¹)";
  const yaxis = { title: title(strength), range: [0, 1.05 * top], fixedrange: true };
  await Plotly.react(panel.plot, traces, layout(xaxis, yaxis), { ...PLOT_OPTIONS, doubleClick: false });
  Plotly.Plots.resize(panel.plot);
  panel.plot.removeAllListeners();
  panel.plot.on("plotly_relayout", zoomed);
  panel.plot.on("plotly_doubleclick", () => update({ zoom: null }));
}

// Whatever made the request fail must still be removable.
function offerRemoval() {
  const pasted = current().getAll("smiles");
  const chips = pasted.map((text) => chip([text], () => update({ smiles: without("smiles", text) })));
  if (current().has("chosen")) chips.push(chip(["chosen molecules"], () => update({ chosen: null })));
  legend.replaceChildren(...chips);
}

export function showSpectra() {
  document.querySelector("[name=field]").hidden = !current().has("emission");
  const address = addressOf("spectra", ["chosen", "smiles", "emission", "field", "all_charges"]);
  panel.load(address, current().has("smiles") ? "Predicting…" : "Reading…", draw, offerRemoval);
}

document.querySelector("#predict").onsubmit = (event) => {
  event.preventDefault();
  const text = event.target.querySelector("input").value.trim();
  update({ smiles: [...without("smiles", text), text] });
  event.target.reset();
};
