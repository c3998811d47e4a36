// The two plotly charts. Plotly reads some markup in labels and hovers, so each is escaped.

const MARGIN = { l: 48, r: 16, t: 24, b: 50 };
const LABEL_HEIGHT = 16;
// In a denser cloud, nobody can tell which point a label belongs to.
const MOST_LABELS = 12;
// The widest mark. Points that lie closer together than this share one.
const MARK = 15;
const MOST_HOVERED = 6;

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

// Points that would cover one another become one mark, where the first of them lies.
function gather(points, locate) {
  const marks = [];
  for (const point of points) {
    const { x, y } = locate(point);
    const near = marks.find((mark) => Math.max(Math.abs(mark.x - x), Math.abs(mark.y - y)) <= MARK + 0.5);
    if (near) near.points.push(point);
    else marks.push({ x, y, points: [point] });
  }
  return marks;
}

// Puts each label beside its mark where it covers no mark or label and, if it can, no interval.
// One with no room is left to the hover, except a leader's, which gets a line to its mark.
function placeLabels(chart, marks, { width, height }) {
  const pen = document.createElement("canvas").getContext("2d");
  pen.font = `12px ${getComputedStyle(chart).fontFamily}`;
  const taken = marks.map(({ x, y }) => ({ x: x - MARK / 2, y: y - MARK / 2, w: MARK, h: MARK }));
  const intervals = marks.filter((mark) => mark.bar).map((mark) => mark.bar);
  const overlap = (a, b) => a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h;
  const crowded = marks.length > MOST_LABELS;
  return marks.flatMap(({ x, y, points: [first, ...others] }, place) => {
    const insists = first.leads && (place === 0 || !crowded);
    if (crowded && !insists) return [];
    const text = first.label + (others.length ? ` +${others.length}` : "");
    const w = pen.measureText(text).width + 6;
    const centred = Math.min(Math.max(x - w / 2, 0), width + MARGIN.r - w);
    const beside = [0, -12, 12].flatMap((shift) => [[x + MARK / 2 + 1, shift], [x - MARK / 2 - 1 - w, shift]]);
    const further = (insists ? [1, 2, 3, 4] : [1]).flatMap((rows) => [-rows, rows]);
    const boxes = [...beside, ...further.map((rows) => [centred, rows * (MARK + 4)])]
      .map(([left, shift]) => ({ x: left, y: y + shift - LABEL_HEIGHT / 2, w, h: LABEL_HEIGHT }))
      .filter((each) => each.x >= 0 && each.x + w <= width + MARGIN.r)
      .filter((each) => each.y > -MARGIN.t && each.y < height - LABEL_HEIGHT / 2);
    const free = boxes.filter((each) => !taken.some((other) => overlap(each, other)));
    const near = free.filter((each) => Math.abs(each.y + LABEL_HEIGHT / 2 - y) <= MARK + 4);
    const clear = near.find((each) => !intervals.some((other) => overlap(each, other)));
    const box = clear ?? free[0] ?? (insists && boxes.at(-1));
    if (!box) return [];
    taken.push(box);
    return {
      text: asLabel(text),
      xref: "paper",
      yref: "paper",
      x: x / width,
      y: 1 - y / height,
      ax: box.x + w / 2 - x,
      ay: box.y + LABEL_HEIGHT / 2 - y,
      borderpad: 0,
      arrowhead: 0,
      arrowwidth: 1,
      standoff: MARK / 2,
      arrowcolor: crowded || !near.includes(box) ? themed("muted") : "rgba(0, 0, 0, 0)",
      font: { color: themed("ink") },
    };
  });
}

function markTrace({ points, bar }) {
  const [first] = points;
  const alike = points.every((point) => point.colour === first.colour);
  const color = themed(alike ? first.colour : "neutral");
  const [low, high] = first.interval;
  const lines = points.slice(0, MOST_HOVERED).map((point) => asLabel(`${point.name}: ${point.note}`));
  if (points.length > MOST_HOVERED) lines.push(`and ${count(points.length - MOST_HOVERED)} more`);
  return {
    mode: points[1] ? "markers+text" : "markers",
    x: [first.x],
    y: [first.y],
    text: [points.length > 99 ? "…" : String(points.length)],
    textfont: { size: 9, color: "#101318", weight: 600 },
    error_y: {
      visible: Boolean(bar),
      array: [high - first.y],
      arrayminus: [first.y - low],
      thickness: 1.25,
      width: 0,
      color,
    },
    marker: { color, size: points[1] ? MARK : 11, line: { color: themed("card"), width: 1 } },
    hoverinfo: "text",
    hovertext: [points[1] ? lines.join("<br>") : `${asLabel(first.name)}<br>${asLabel(first.note)}`],
  };
}

// A finger cannot hover, and a shared mark has no one place to lead to, so these list their names.
function pick(points, byMouse) {
  if (byMouse && points.length === 1) return location.assign(points[0].link);
  const entries = points.map(({ name, note, link }) => {
    const entry = Object.assign(element("a", "", `${name} `, element("small", "", note)), { href: link });
    return element("li", "", entry);
  });
  find("#use-picked").replaceChildren(...entries);
  find("#use-picked").scrollIntoView({ block: "nearest" });
}

async function drawUse(chart, { label, money, points, unknown }) {
  const values = points.map((point) => point.x);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const log = least > 0 && most / least > 8;
  const scale = log ? Math.log10 : (value) => value;
  const pad = log ? (scale(most) - scale(least)) * 0.12 : most * 0.15;
  const [left, right] = [log ? scale(least) - pad : 0, scale(most) + pad];
  const [bottom, top] = [-0.05, 1.05];
  const width = chart.clientWidth - MARGIN.l - MARGIN.r;
  const height = chart.clientHeight - MARGIN.t - MARGIN.b;
  const down = (rate) => ((top - rate) / (top - bottom)) * height;

  const marks = gather(points, ({ x, y }) => ({ x: ((scale(x) - left) / (right - left)) * width, y: down(y) }));
  for (const mark of points.length > MOST_LABELS ? [] : marks.filter((each) => !each.points[1])) {
    const [low, high] = mark.points[0].interval.map(down);
    mark.bar = { x: mark.x - 1, y: high, w: 2, h: low - high };
  }
  const annotations = placeLabels(chart, marks, { width, height });
  find("#use-note").textContent = [
    marks.length < points.length && "A number counts the marks that share a spot.",
    annotations.length < points.length && "Point at a mark, or tap it, for its name.",
    unknown && `Left out, because the figure is unknown: ${count(unknown)}.`,
  ]
    .filter(Boolean)
    .join(" ");
  await plot(chart, marks.map(markTrace), {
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
  chart.on("plotly_click", (click) =>
    pick(marks[click.points[0].curveNumber].points, chart.dataset.pointer === "mouse"),
  );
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
      find("#use-picked").replaceChildren();
      redrawChart();
    };
  }
  chart.addEventListener("pointerdown", (press) => (chart.dataset.pointer = press.pointerType), true);
  // This fires at once too, which makes the first drawing.
  new ResizeObserver(() => setTimeout(redrawChart)).observe(chart);
}
