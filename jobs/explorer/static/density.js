// The density plot, and the boxes that are dragged on it.

import { FILTERS, Panel, addressOf, chip } from "./panel.js";
import { PLOT_OPTIONS, layout, title } from "./style.js";
import { current, update, without } from "./view.js";

const panel = new Panel("#density");

function quantity(axis) {
  return current().get(axis) ?? document.querySelector(`[name=${axis}]`).placeholder;
}

function narrow(selected) {
  if (!selected?.range) return;
  const conditions = ["x", "y"].map((axis) => {
    const [low, high] = selected.range[axis].toSorted((a, b) => a - b);
    // As many digits as the box's own size needs.
    const digits = 3 + Math.max(0, Math.floor(Math.log10(Math.abs(high) / (high - low))));
    const ends = [low, high].map((end) => Number(end.toPrecision(Math.min(digits, 15))));
    const name = /^\w+$/.test(quantity(axis)) ? quantity(axis) : `(${quantity(axis)})`;
    return `${name} between ${ends[0]} and ${ends[1]}`;
  });
  update({ box: [...current().getAll("box"), conditions.join(" and ")], page: null });
}

async function draw({ counts, x_edges, y_edges, logarithmic }) {
  if (!counts) return panel.say("empty", "No spectrum matches these filters.");
  const most = Math.max(1, Math.log10(Math.max(...counts.map((row) => Math.max(...row)))));
  const powers = Array.from({ length: Math.floor(most) + 1 }, (_, power) => power);
  const cells = {
    type: "heatmap",
    x: x_edges,
    y: y_edges,
    z: counts.map((row) => row.map((count) => (count ? Math.log10(count) : null))),
    zmin: 0,
    zmax: most,
    customdata: counts,
    hoverongaps: false,
    hovertemplate: "%{customdata:,} spectra near %{x:.3~g}, %{y:.3~g}<extra></extra>",
    colorscale: [[0, "#bcdcf0"], [0.5, "#2a86c0"], [1, "#14213d"]],
    colorbar: {
      thickness: 9,
      outlinewidth: 0,
      tickvals: powers,
      ticktext: powers.map((power) => (10 ** power).toLocaleString("en")),
    },
  };
  // Plotly offers a box only where there are points to select.
  const corner = { x: [x_edges[0]], y: [y_edges[0]], mode: "markers", opacity: 0, hoverinfo: "skip" };
  const [x, y] = [x_edges, y_edges].map((edges, index) => ({
    title: title(quantity("xy"[index])),
    type: logarithmic[index] ? "log" : "linear",
    range: [edges[0], edges.at(-1)].map(logarithmic[index] ? Math.log10 : Number),
    minorloglabels: "complete",
  }));
  const options = { dragmode: "select", selectdirection: "d", selections: [] };
  await Plotly.react(panel.plot, [cells, corner], layout(x, y, options), PLOT_OPTIONS);
  panel.plot.removeAllListeners("plotly_selected");
  panel.plot.on("plotly_selected", narrow);
}

export function showDensity() {
  const boxes = current().getAll("box");
  const chips = boxes.map((box) => chip([box], () => update({ box: without("box", box), page: null })));
  document.querySelector("#boxes").replaceChildren(...chips);
  panel.load(addressOf("density", [...FILTERS, "x", "y"]), "Counting…", draw);
}
