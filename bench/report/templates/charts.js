// A chart of figures/chart.py as plotly.js's traces and layout.
const POINT = 1.8;  // pixels
const SYMBOLS = {
  o: "circle", s: "square", "^": "triangle-up", v: "triangle-down", D: "diamond", "<": "triangle-left",
  ">": "triangle-right", P: "cross", X: "x", "*": "star", h: "hexagon", p: "pentagon", d: "diamond-tall",
  x: "x-thin-open", "|": "line-ns-open",
};
const THEMES = {
  light: {paper: "#ffffff", ink: "#1c2128", grey: "#6b747f", faint: "#e8eaed"},
  dark: {paper: "#14171c", ink: "#e3e7ec", grey: "#9aa4b0", faint: "#2a3039"},
};

function numbers(index) {
  const [size, text] = data.arrays[index], {buffer} = Uint8Array.from(atob(text), c => c.charCodeAt(0));
  return [...new (size === 4 ? Float32Array : Float64Array)(buffer)];
}

// Plotly reads tags, entities, $TeX$ and %{templates} in any text.
const literal = text => text.replace(/[&<>$%]/g, c => `&#${c.charCodeAt(0)};`);

const legendOf = series => series.shape === "area" ? "" : [series.name, series.remark].filter(Boolean).join(" ");

// On a dark page, a dark colour is brightened. White is mixed in only as a last resort, or wine would become pink.
function colour(style, dark, opacity = 1) {
  const rgb = [1, 3, 5].map(at => parseInt(style.color.slice(at, at + 2), 16));
  const light = 0.3 * rgb[0] + 0.59 * rgb[1] + 0.11 * rgb[2];
  const wanted = Math.max(light, !dark ? 0 : style.color === "#222222" ? 235 : 130);
  const gain = Math.min(wanted / light, 255 / Math.max(...rgb)), white = (wanted - gain * light) / (255 - gain * light);
  return `rgba(${rgb.map(c => Math.round(gain * c + (255 - gain * c) * white))},${opacity * style.opacity})`;
}

function reading(axis, letter) {
  const formats = {seconds: ":.3~s}s", share: ":.2~%}", count: ":,.6~r}"};
  const format = formats[axis.kind] ?? (axis.floor ? ":.2~e}" : ":.6~g}");
  return `${literal(axis.label)}: %{${letter}${format}`;
}

function traces(chart, series, dark) {
  const style = data.styles[series.style], x = numbers(series.x), y = numbers(series.y);
  const area = (x, y, opacity) => (
    {x, y, mode: "none", fill: "toself", fillcolor: colour(style, dark, opacity), hoverinfo: "skip", showlegend: false}
  );
  if (series.shape === "area") return [area(x, y, 0.16)];
  const color = colour(style, dark), name = literal(legendOf(series)), symbol = SYMBOLS[style.marker];
  const values = series.hover ? "%{hovertext}" : `${reading(chart.x, "x")}<br>${reading(chart.y, "y")}`;
  const line = {
    x, y, name, showlegend: Boolean(name),
    mode: [style.width && "lines", symbol && "markers"].filter(Boolean).join("+"),
    line: {
      color, width: POINT * style.width, shape: series.shape === "steps" ? "hv" : "linear",
      dash: style.dash.map(length => `${length * POINT * style.width}px`).join() || "solid",
    },
    marker: {
      color, size: (symbol?.startsWith("triangle") ? 1.7 : 1.35) * POINT * style.size,  // plotly's triangles are small
      symbol: symbol && symbol + (style.hollow ? "-open" : ""),
      line: {color, width: style.hollow || symbol?.endsWith("open") ? 1.3 : 0}, maxdisplayed: series.few ? 9 : 0,
    },
    ...name || series.hover
      ? {hovertext: series.hover?.map(literal), hovertemplate: `${name && `<b>${name}</b><br>`}${values}<extra></extra>`}
      : {hoverinfo: "skip"},
  };
  if (!series.band) return [line];
  const [low, high] = series.band.map(numbers), kept = [...x.keys()].filter(i => isFinite(low[i] + high[i]));
  const back = kept.toReversed();
  return [area([...kept, ...back].map(i => x[i]), [...kept.map(i => low[i]), ...back.map(i => high[i])], 0.16), line];
}

// Levels are evenly spaced in the square root, which shows the shape near the minimum.
function contours(surface, theme) {
  const [x, y, heights] = surface.map(numbers), least = Math.min(...heights), range = Math.max(...heights) - least;
  const rows = y.map((_, i) => heights.slice(i * x.length, (i + 1) * x.length));
  return {
    type: "contour", x, y, z: rows.map(row => row.map(height => Math.sqrt((height - least) / range))),
    contours: {start: 1 / 15, end: 14 / 15, size: 1 / 15}, line: {color: theme.grey, width: 0.5},
    colorscale: [[0, theme.paper], [1, theme.grey]], opacity: 0.6, showscale: false, hoverinfo: "skip",
  };
}

// The range of the traces that are shown, on the axis's own scale, and the floor if they come near it.
function extent(axis, values) {
  const scale = axis.log ? Math.log10 : value => value;
  if (axis.limits) return {range: axis.limits.map(scale)};
  const scaled = values.map(scale).filter(isFinite);
  if (!scaled.length) return {range: [0, 1]};
  let low = scaled.reduce((a, b) => Math.min(a, b)), high = scaled.reduce((a, b) => Math.max(a, b));
  if (axis.ceiling && scale(axis.ceiling) > low) high = Math.min(high, scale(axis.ceiling));
  const floor = axis.floor > 10 ** (low - 2.5) ? axis.floor : undefined;
  if (floor) [low, high] = [scale(floor), Math.max(high, scale(floor) + 1)];
  const pad = 0.04 * (high - low || Math.abs(high) || 1);
  return {range: [low - (axis.floor ? 2.2 : 1) * pad, high + pad], floor};  // with room for the floor's label
}

// Plotly's own choice on a logarithmic axis crowds the labels between powers of ten.
function logTicks([low, high], most) {
  const plain = low > -4 && high < 5 && high - low < 5, decades = high - low, tickformat = plain ? "~g" : "";
  if (decades < 1) return {tickformat, nticks: 4};
  if (decades >= 2) return {tickformat, dtick: Math.ceil(decades / most)};
  // Listed, since plotly's own 2s and 5s lose their unit, and 50 ms would read "50m".
  return {tickformat, tickvals: [0, 1, 2].flatMap(up => [1, 2, 5].map(step => +`${step}e${Math.floor(low) + up}`))};
}

// `most` is how many powers of ten there is room to label.
function axisLayout(axis, range, most, grid, theme) {
  const units = {seconds: {tickformat: "~s", ticksuffix: "s"}, share: {tickformat: "~%"}};
  return {
    title: {text: literal(axis.label), standoff: 8}, type: axis.log ? "log" : "linear", range,
    automargin: "left+bottom",
    exponentformat: "power", minorloglabels: "complete", zeroline: false, showgrid: grid, gridcolor: theme.faint,
    showline: true, linecolor: theme.grey, ticks: "outside", ticklen: 3, tickcolor: theme.grey,
    ...axis.log && logTicks(range, most),
    ...units[axis.kind],
    ...axis.categories && {tickvals: [...axis.categories.keys()], ticktext: axis.categories.map(literal)},
  };
}

function plotOf(chart, shown, zoom, dark) {
  const theme = THEMES[dark ? "dark" : "light"], drawn = shown.flatMap(series => traces(chart, series, dark));
  const [x, y] = ["x", "y"].map(side => extent(chart[side], drawn.flatMap(trace => trace[side])));
  const layout = {
    xaxis: axisLayout(chart.x, zoom?.slice(0, 2) ?? x.range, 5, chart.grid, theme),
    yaxis: axisLayout(chart.y, zoom?.slice(2) ?? y.range, chart.short ? 4 : 7, chart.grid, theme),
    font: {family: "system-ui, sans-serif", size: 12, color: theme.ink},
    paper_bgcolor: theme.paper, plot_bgcolor: theme.paper, margin: {l: 56, r: 22, t: 8, b: 44},
    showlegend: false, hovermode: "closest", hoverdistance: 40,
    hoverlabel: {bgcolor: theme.paper, bordercolor: theme.grey, font: {color: theme.ink}},
    shapes: y.floor ? [{
      type: "rect", xref: "paper", x0: 0, x1: 1, y0: y.floor / 1e6, y1: y.floor, layer: "below",
      fillcolor: theme.faint, line: {width: 0},
    }] : [],
    annotations: chart.y.floor && !zoom ? [{
      text: `precision floor ${chart.y.floor.toExponential(0)}${y.floor ? "" : " ↓"}`, showarrow: false,
      xref: "paper", yref: "paper", x: 0, y: 0, xanchor: "left", yanchor: "bottom", font: {size: 10, color: theme.grey},
    }] : [],
  };
  return {data: chart.surface ? [contours(chart.surface, theme), ...drawn] : drawn, layout};
}
