// The two plotly charts. Plotly reads some markup in labels and hovers, so each is escaped.

const MARGIN = { l: 48, r: 16, t: 24, b: 50 };
const LABEL_HEIGHT = 16;
// In a denser cloud, nobody can tell which point a label belongs to.
const MOST_LABELS = 12;

const asLabel = (text) => text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);

let plotlyLoading;
let redrawChart = () => {};

// A page shows its text first. The library is run afterwards, and only for a chart.
function plotlyReady() {
  plotlyLoading ??= new Promise((resolve) => {
    const script = document.createElement("script");
    if (served) Object.assign(script, { src: document.body.dataset.plotly, onload: resolve });
    else script.text = find("#plotly").text;
    const run = () => {
      document.head.append(script);
      if (!served) resolve();
    };
    if (document.readyState === "complete") run();
    else addEventListener("load", () => setTimeout(run));
  });
  return plotlyLoading;
}

// Plotly needs a colour's value in the current theme, not its variable.
function themed(name) {
  const probe = document.body.appendChild(element("span", ""));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

function plot(chart, traces, { xaxis, yaxis, ...layout }) {
  const font = { family: getComputedStyle(chart).fontFamily, size: 12, color: themed("muted") };
  const axis = { gridcolor: themed("line"), zeroline: false, fixedrange: true, ticklabelstandoff: 7 };
  const hoverlabel = {
    bgcolor: themed("card"),
    bordercolor: themed("muted"),
    font: { ...font, color: themed("ink") },
  };
  return Plotly.react(
    chart,
    traces,
    {
      width: chart.clientWidth,
      height: chart.clientHeight,
      margin: MARGIN,
      paper_bgcolor: themed("card"),
      plot_bgcolor: themed("card"),
      showlegend: false,
      hovermode: "closest",
      dragmode: false,
      font,
      hoverlabel,
      xaxis: { ...axis, tickangle: 0, nticks: Math.floor(chart.clientWidth / 80), ...xaxis },
      yaxis: { ...axis, ...yaxis },
      ...layout,
    },
    { displayModeBar: false },
  );
}

// Puts each label beside its point where it covers no point or label and, if it can, no interval.
// One with no room is left to the hover.
function placeLabels(chart, spots) {
  const pen = document.createElement("canvas").getContext("2d");
  pen.font = `12px ${getComputedStyle(chart).fontFamily}`;
  const width = chart.clientWidth - MARGIN.l - MARGIN.r;
  const height = chart.clientHeight - MARGIN.t - MARGIN.b;
  const points = spots.map((spot) => ({ x: spot.across * width, y: (1 - spot.up) * height }));
  const taken = points.map(({ x, y }) => ({ x: x - 7, y: y - 7, w: 14, h: 14 }));
  const intervals = spots.map(({ low, high }, place) => ({
    x: points[place].x - 1,
    y: (1 - high) * height,
    w: 2,
    h: (high - low) * height,
  }));
  const overlap = (a, b) => a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h;
  return spots.flatMap((spot, place) => {
    const text = spot.label;
    const w = pen.measureText(text).width + 6;
    const { x, y } = points[place];
    const free = [0, -12, 12]
      .flatMap((shift) => [x + 8, x - 8 - w].map((left) => ({ x: left, y: y + shift })))
      .map((corner) => ({ x: corner.x, y: corner.y - LABEL_HEIGHT / 2, w, h: LABEL_HEIGHT }))
      .filter((each) => each.x >= 0 && each.x + w <= width + MARGIN.r && each.y < height - LABEL_HEIGHT / 2)
      .filter((each) => !taken.some((other) => overlap(each, other)));
    const box = free.find((each) => !intervals.some((other) => overlap(each, other))) ?? free[0];
    if (!box) return [];
    taken.push(box);
    return {
      text: asLabel(text),
      xref: "paper",
      yref: "paper",
      x: (box.x + w / 2) / width,
      y: 1 - (box.y + LABEL_HEIGHT / 2) / height,
      xanchor: "center",
      yanchor: "middle",
      borderpad: 0,
      showarrow: false,
      font: { color: themed("ink") },
    };
  });
}

async function drawUse(chart, { label, money, points, unknown }) {
  const values = points.map((point) => point.x);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const log = least > 0 && most / least > 8;
  const scale = log ? Math.log10 : (value) => value;
  const pad = log ? (scale(most) - scale(least)) * 0.12 : most * 0.15;
  const [left, right] = [log ? scale(least) - pad : 0, scale(most) + pad];
  const [bottom, top] = [-0.05, 1.05];
  const height = (rate) => (rate - bottom) / (top - bottom);

  const crowded = points.length > MOST_LABELS;
  const traces = points.map((point) => {
    const color = themed(point.colour);
    return {
      mode: "markers",
      x: [point.x],
      y: [point.y],
      error_y: {
        array: [point.high - point.y],
        arrayminus: [point.y - point.low],
        thickness: crowded ? 0.4 : 1.25,
        width: 0,
        color,
      },
      marker: {
        color,
        size: crowded ? 9 : 12,
        line: { color: themed("card"), width: 1 },
      },
      hoverinfo: "text",
      hovertext: [`${asLabel(point.name)}<br>${asLabel(point.note)}`],
    };
  });
  const annotations = placeLabels(
    chart,
    (crowded ? [] : points).map((point) => ({
      label: point.label,
      across: (scale(point.x) - left) / (right - left),
      up: height(point.y),
      low: height(point.low),
      high: height(point.high),
    })),
  );
  find("#use-note").textContent = [
    annotations.length < points.length && "Point at a mark for its name.",
    unknown && `Left out, because the figure is unknown: ${count(unknown)}.`,
  ]
    .filter(Boolean)
    .join(" ");
  await plot(chart, traces, {
    annotations,
    xaxis: {
      type: log ? "log" : "linear",
      range: [left, right],
      dtick: log ? (right - left > 1.8 ? 1 : "D2") : undefined,
      minorloglabels: "complete",
      tickformat: money ? "$~r" : most < 1000 ? "~r" : "~s",
      title: { text: `Mean ${label.toLowerCase()} per run${log ? " (log scale)" : ""}`, font: { size: 12 } },
    },
    yaxis: { range: [bottom, top], tickformat: ".0%", dtick: 0.25 },
  });
  chart.removeAllListeners("plotly_click");
  chart.on("plotly_click", (click) => location.assign(points[click.points[0].curveNumber].link));
}

function drawLedger(chart, { pool, colour, levels, notes, refusals, stops }) {
  const [color, alarm] = [themed(colour), themed("fail")];
  const last = levels.length - 1;
  const unit = pool === null ? "so far" : "left";
  const hovers = notes.map(
    (note, seq) => asLabel(note) + (levels[seq] === null ? "" : `<br>${count(levels[seq])} ${unit}`),
  );
  const line = {
    mode: last > 60 ? "lines" : "lines+markers",
    y: levels,
    line: { color, shape: "hv", width: 2 },
    fill: "tozeroy",
    fillcolor: color.replace("rgb", "rgba").replace(")", ", 0.12)"),
    hoverinfo: "text",
    hovertext: hovers,
    cliponaxis: false,
  };
  const refused = {
    mode: "markers",
    x: refusals,
    y: refusals.map((seq) => levels[seq]),
    marker: { color: alarm, symbol: "x", size: 12 },
    hoverinfo: "text",
    hovertext: refusals.map((seq) => hovers[seq]),
    cliponaxis: false,
  };
  return plot(chart, [line, refused], {
    xaxis: {
      range: [0, last + Math.max(0.75, last * 0.03)],
      dtick: last < 8 ? 1 : undefined,
      tickformat: ",d",
      showgrid: false,
      title: { text: "Ledger entry", font: { size: 12 } },
    },
    yaxis: { rangemode: "tozero", tickformat: "~s", nticks: 6 },
    shapes: stops.map(({ x }) => ({
      type: "line",
      x0: x,
      x1: x,
      yref: "paper",
      y0: 0,
      y1: 1,
      line: { color: alarm, width: 1.5, dash: "dot" },
    })),
    annotations: stops.map(({ x, label }, place) => ({
      text: label,
      x,
      xanchor: x > last / 2 ? "right" : "left",
      yref: "paper",
      y: 1,
      yanchor: "bottom",
      yshift: -place * (LABEL_HEIGHT + 4),
      showarrow: false,
      font: { color: alarm },
    })),
  });
}

function startCharts() {
  const chart = find(".chart");
  redrawChart = () => {};
  if (!chart) return;
  const switches = findAll("[data-measure]");
  const data = embedded(switches.length ? "use-data" : "ledger-data");
  redrawChart = async () => {
    await plotlyReady();
    if (!chart.isConnected) return;
    const chosen = switches.findIndex((button) => button.ariaPressed === "true");
    await (switches.length ? drawUse(chart, data[chosen]) : drawLedger(chart, data));
  };
  for (const button of switches) {
    button.onclick = () => {
      for (const each of switches) each.ariaPressed = String(each === button);
      redrawChart();
    };
  }
  // This fires at once too, which makes the first drawing.
  new ResizeObserver(() => setTimeout(redrawChart)).observe(chart);
}
