// What the plots and labels share.

// Okabe and Ito's colours, which stay apart for colour-blind readers.
export const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222", "#8C6D31"];

export const PLOT_OPTIONS = { responsive: true, displayModeBar: false, showTips: false };

export function layout(xaxis, yaxis, more = {}) {
  const axis = { showline: true, linecolor: "#c3cbd5", gridcolor: "#eef1f5", ticks: "outside", zeroline: false };
  return {
    margin: { l: 62, r: 10, t: 6, b: 42 },
    font: { family: "system-ui, sans-serif", size: 11, color: "#1d2733" },
    showlegend: false,
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
    ...more,
  };
}

// Plotly reads some tags in a title, and the title may be what a user typed.
export function title(text) {
  return { text: text.replaceAll("&", "&amp;").replaceAll("<", "&lt;"), standoff: 6 };
}

export function subscripted(text) {
  return text.replace(/\d/g, (digit) => "₀₁₂₃₄₅₆₇₈₉"[digit]);
}

export function species({ formula, charge }) {
  return subscripted(formula) + ["⁻", "", "⁺", "²⁺"][charge + 1];
}

export function rounded(value) {
  return Number(Number(value).toPrecision(4));
}
