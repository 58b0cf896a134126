// Fitting a spectrum that is dropped on the page.

import { Panel, addressOf, element } from "./panel.js";
import { COLOURS, PLOT_OPTIONS, layout, title } from "./style.js";

const dialog = document.querySelector("#fit");
const form = dialog.querySelector("form");
const panel = new Panel("#fit section");
const CURVES = { fit: COLOURS[3], continuum: COLOURS[4], anion: COLOURS[0], neutral: COLOURS[6], cation: COLOURS[1], dication: COLOURS[2] };
const WAITING = "Fitting… The first fit builds a library of molecules, which takes about half a minute.";

function tableRow(...cells) {
  return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
}

function answerRows(fit) {
  const values = { ...fit, ...fit.charge, ...fit.size };
  const rows = Object.entries(fit.intervals).map(([name, ends]) => {
    const text = (value) => value.toFixed(name === "mean_carbons" ? 0 : 2);
    const value = values[name] === null ? "not constrained" : text(values[name]);
    return tableRow(name.replace("_", " "), value, ends.map(text).join(" to "));
  });
  const heads = ["", "estimate", "90% interval"].map((text) => element("th", {}, text));
  const caption = element("caption", {}, `Answer: ${fit.answer}. The residual is ${fit.residual.toFixed(2)}.`);
  return [caption, ...(rows.length ? [element("tr", {}, ...heads), ...rows] : [])];
}

function draw(fit) {
  const table = dialog.querySelector("table");
  const { wavelength, ...curves } = fit.curves;
  if (!wavelength) {
    table.replaceChildren();
    return panel.say("empty", `There is no fit: ${fit.answer}.`);
  }
  table.replaceChildren(...answerRows(fit));
  // A line stops at each gap in the window.
  const ends = fit.window_um.slice(1).map(([blue]) => wavelength.findIndex((each) => each >= blue - 0.005));
  const broken = (values) => values.flatMap((value, at) => (ends.includes(at) ? [null, value] : [value]));
  const x = broken(wavelength);
  const names = ["fit", "continuum", ...Object.keys(fit.charge)];
  const traces = [
    { x, y: broken(curves.flux), name: "observed", mode: "markers", marker: { size: 4, color: "#5f6b7a" } },
    ...names.map((name) => ({ x, y: broken(curves[name]), name, mode: "lines", line: { color: CURVES[name], width: name === "fit" ? 2 : 1 } })),
  ];
  const axes = [{ title: title("Rest wavelength (µm)") }, { title: title("Flux per frequency (peak = 1)") }];
  const legend = { showlegend: true, legend: { orientation: "h", y: 1.06 } };
  Plotly.newPlot(panel.plot, traces, layout(...axes, legend), PLOT_OPTIONS);
}

function fit() {
  if (!form.files.files.length) return;
  panel.load(addressOf("fit", []), WAITING, draw, undefined, { method: "POST", body: new FormData(form) });
}

form.onchange = fit;
document.querySelector("#open-fit").onclick = () => dialog.showModal();
document.querySelector("#close-fit").onclick = () => dialog.close();
document.addEventListener("dragover", (event) => {
  if (event.dataTransfer.types.includes("Files")) event.preventDefault();
});
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  form.files.files = event.dataTransfer.files;
  dialog.showModal();
  fit();
});
