// The charts, drawn by plotly.js from the data inside each .chart element.

const LINES = ["#4c7be0", "#e0812b", "#2ea56f", "#d6548f", "#8f6ae0", "#20a4b8", "#b39416", "#d9564a", "#7d8799", "#7aa832"];
const MEASURES = { kappa: "Cohen's kappa (higher is better)", order_agreement: "Pairs ordered as people did (chance is 0.5)", mae: "MAE (lower is better)", adjusted_mae: "Adjusted MAE (lower is better)", spearman: "Spearman (higher is better)" };
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Plotly reads some HTML in its labels, links included, so names are escaped.
const plain = (name) => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const short = (name, most) => plain([...name].length > most ? `${[...name].slice(0, most - 1).join("")}…` : name);
const between = (low, high, show) => (isNumber(low) ? ` (${show(low)} to ${show(high)})` : "");
const scoreAxis = (isPassRate) => ({ title: { text: isPassRate ? "Pass rate" : "Score" }, ...(isPassRate && { tickformat: "~%" }) });

function whiskers(points, color) {
  const array = points.map(({ value, high }) => (isNumber(high) ? high - value : null));
  const arrayminus = points.map(({ value, low }) => (isNumber(low) ? value - low : null));
  return { type: "data", symmetric: false, array, arrayminus, color, thickness: 2, width: 0 };
}

// One series of a chart with a row for each name. A point without a value is not drawn.
function dots(name, points, color, symbol, shift, show = fixed) {
  const drawn = points.map((point, row) => ({ ...point, row })).filter((point) => isNumber(point.value));
  return {
    name, mode: "markers", x: drawn.map((point) => point.value), y: drawn.map((point) => point.row + shift),
    error_x: whiskers(drawn, color), marker: { color, symbol, size: 10 },
    hovertext: drawn.map((point) => `${plain(point.name)}: ${show(point.value)}${between(point.low, point.high, show)}<br>${point.count}`),
  };
}

function rowsLayout(labels, title, isPaired, least = 0) {
  const band = { type: "rect", layer: "below", xref: "paper", x0: 0, x1: 1, fillcolor: "rgba(128, 138, 158, 0.09)", line: { width: 0 } };
  return {
    shapes: labels.flatMap((_, row) => (row % 2 ? [] : { ...band, y0: row - 0.5, y1: row + 0.5 })),
    height: Math.max(least, labels.length * (isPaired ? 38 : 30) + (isPaired ? 100 : 70)), showlegend: isPaired, xaxis: { title: { text: title } },
    yaxis: { tickvals: labels.map((_, row) => row), ticktext: labels, range: [labels.length - 0.5, -0.5], showgrid: false, ticklabelstandoff: 8 },
  };
}

const CHARTS = {
  leaderboard({ rows, is_pass_rate }, letters) {
    const show = is_pass_rate ? percentage : fixed;
    const points = (value, low, high) => rows.map((row) => (
      { name: row.system, value: row[value], low: row[low], high: row[high], count: `${row.n_scored} of ${row.n_total} scored` }));
    const isPaired = rows.some((row) => isNumber(row.human_score));
    const traces = [dots("The judge's score", points("score", "low", "high"), colour("accent"), "circle", isPaired ? -0.15 : 0, show)];
    if (isPaired) traces.push(dots("Human estimate", points("human_score", "human_low", "human_high"), colour("people"), "diamond", 0.15, show));
    const labels = rows.map((row) => short(row.system, letters) + (isNumber(row.score) ? "" : " (no score)"));
    const axis = scoreAxis(is_pass_rate);
    const layout = rowsLayout(labels, `${axis.title.text}, with its 95% interval`, isPaired);
    return [traces, { ...layout, xaxis: { ...axis, ...layout.xaxis } }];
  },

  value({ rows, is_pass_rate }, letters) {
    const show = is_pass_rate ? percentage : fixed;
    const x = rows.map((row) => row.cost);
    const isLog = Math.min(...x) > 0 && Math.max(...x) > 20 * Math.min(...x);
    const middle = isLog ? Math.sqrt(Math.min(...x) * Math.max(...x)) : Math.max(...x) / 2;
    const trace = {
      mode: "markers+text", x, y: rows.map((row) => row.score), cliponaxis: false, marker: { size: 12, color: colour("accent") },
      error_y: whiskers(rows.map((row) => ({ ...row, value: row.score })), colour("accent")),
      text: rows.map((row) => short(row.system, letters)), textposition: x.map((cost) => `middle ${cost > middle ? "left" : "right"}`),
      hovertext: rows.map((row) => `${plain(row.system)}: ${show(row.score)}${between(row.low, row.high, show)}, for ${row.price} an item`),
    };
    const title = { text: `Cost per item, in USD${isLog ? " (log scale)" : ""}` };
    const xaxis = { title, type: isLog ? "log" : "linear", rangemode: "tozero", exponentformat: "none", ...(isLog && { dtick: 1 }) };
    return [[trace], { height: 340, xaxis, yaxis: scoreAxis(is_pass_rate) }];
  },

  agreement({ rows, measure }, letters) {
    const points = rows.map((row) => ({ ...row, name: row.judge, count: `${row.n} ${measure === "order_agreement" ? "pairs" : "scores"}` }));
    const isPaired = rows.some((row) => isNumber(row.one_rater));
    const traces = [dots("Against raters' mean", points, colour("accent"), "circle", isPaired ? -0.15 : 0)];
    const single = points.map(({ name, count, one_rater }) => ({ name, count, value: one_rater }));
    if (isPaired) traces.push(dots("Against one rater", single, colour("people"), "diamond", 0.15));
    const labels = rows.map((row) => (row.is_chosen ? `<b>${short(row.judge, letters)}</b>` : short(row.judge, letters)));
    return [traces, rowsLayout(labels, MEASURES[measure], isPaired, 400)];
  },

  against({ points, is_same_scale }) {
    const [x, y, counts] = [0, 1, 2].map((at) => points.map((point) => point[at]));
    const [low, high, most] = [Math.min(...x, ...y), Math.max(...x, ...y), Math.max(...counts)];
    const size = counts.map((count) => 4 + 24 * Math.sqrt(count / most));
    const hovertext = points.map(([people, judge, count]) => `People ${fixed(people)}, judge ${fixed(judge)}: ${count} scores`);
    const diagonal = { type: "line", x0: low, y0: low, x1: high, y1: high, line: { color: colour("quiet"), width: 1, dash: "dash" } };
    return [
      [{ mode: "markers", x, y, hovertext, marker: { size, color: colour("accent"), opacity: 0.55, line: { width: 0 } } }],
      { height: 380, shapes: is_same_scale ? [diagonal] : [], xaxis: { title: { text: "People's mean score" } }, yaxis: { title: { text: "The judge's score" } } },
    ];
  },

  cost({ rows, measure }, letters) {
    const x = rows.map((row) => row.cost);
    const byCost = [...x.keys()].sort((a, b) => x[a] - x[b]); // neighbours' labels go above and below in turn
    const trace = {
      mode: "markers+text", x, y: rows.map((row) => row.value), cliponaxis: false,
      textposition: x.map((cost, at) => `${byCost.indexOf(at) % 2 ? "bottom" : "top"} ${cost > Math.max(...x) / 2 ? "left" : "right"}`),
      text: rows.map((row) => short(row.judge, letters) + (row.is_chosen ? " (chosen)" : "")),
      hovertext: rows.map((row) => `${plain(row.judge)}: ${fixed(row.value, 3)} on ${row.n} scores, for $${fixed(row.cost, 4)}`),
      marker: { size: 12, color: rows.map((row) => colour(row.is_chosen ? "accent" : "quiet")) },
    };
    const xaxis = { title: { text: "Cost of the labelled sample, in USD" }, rangemode: "tozero", exponentformat: "none" };
    return [[trace], { height: 340, xaxis, yaxis: { title: { text: MEASURES[measure] } } }];
  },

  nights({ lines, breaks, is_pass_rate }, letters) {
    const show = is_pass_rate ? percentage : fixed;
    const systems = distinct(lines.map((line) => line.system));
    const traces = lines.map((line) => {
      const index = systems.indexOf(line.system);
      const color = LINES[index % LINES.length];
      const points = line.score.map((value, at) => ({ value, low: line.low[at], high: line.high[at] }));
      return {
        name: short(line.system, letters), legendgroup: String(index), showlegend: line === lines.find((one) => one.system === line.system),
        mode: "lines+markers", x: line.at, y: line.score, error_y: { ...whiskers(points, `${color}66`), thickness: 1.5 },
        line: { color, dash: ["solid", "dash", "dot"][Math.floor(index / LINES.length) % 3] },
        hovertext: points.map(({ value, low, high }, at) => (isNumber(value)
          ? `${plain(line.system)}, ${line.at[at].slice(0, 16)}<br>${show(value)}${between(low, high, show)}, ${line.n_scored[at]} of ${line.n_total[at]} scored` : "")),
      };
    });
    const line = { color: colour("quiet"), width: 1, dash: "dot" };
    const shapes = breaks.map((at) => ({ type: "line", x0: at, x1: at, yref: "paper", y0: 0, y1: 1, line }));
    return [traces, { height: 340 + 6 * systems.length, showlegend: true, shapes, xaxis: { type: "date" }, yaxis: scoreAxis(is_pass_rate) }];
  },
};

function draw(box, data) {
  const [traces, own] = CHARTS[box.dataset.chart](data, box.clientWidth < 420 ? 16 : 32);
  const axis = { gridcolor: colour("line"), zeroline: false, ticklabelstandoff: 5, automargin: true, fixedrange: true };
  const withTitle = (given) => ({ ...axis, ...given, title: { ...given.title, standoff: 10, font: { size: 12, color: colour("quiet") } } });
  const layout = {
    showlegend: false, ...own, width: box.clientWidth, xaxis: withTitle(own.xaxis), yaxis: withTitle(own.yaxis),
    margin: { t: 16, r: 12, b: 40, l: 40 }, paper_bgcolor: colour("card"), plot_bgcolor: colour("card"),
    font: { family: colour("fonts"), size: 13, color: colour("ink") }, hovermode: "closest", dragmode: false,
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", font: { size: 12 } },
  };
  return Plotly.react(box, traces.map((trace) => ({ type: "scatter", hoverinfo: "text", ...trace })), layout, { displayModeBar: false });
}

async function startCharts() {
  const charts = [...document.querySelectorAll(".chart")].map((box) => [box, JSON.parse(box.textContent)]);
  if (!charts.length) return;
  const packed = atob(byId("plotly-gzip").textContent);
  const bytes = new Uint8Array(packed.length).map((_, at) => packed.charCodeAt(at));
  const source = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  // The page's policy names this script by its hash, so nothing else can run in its place.
  document.head.append(element("script", {}, new TextDecoder("utf-8", { ignoreBOM: true }).decode(source)));
  const drawAll = () => Promise.all(charts.map(([box, data]) => draw(box, data)));
  let width = innerWidth;
  addEventListener("resize", () => width !== (width = innerWidth) && drawAll());
  matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", drawAll);
  await drawAll();
}

startCharts().then(() => (document.body.dataset.ready = "true"));
