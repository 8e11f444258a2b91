// Each figure's controls: its legend, zoom and saving. A series that is hidden is hidden in every figure.
const CONFIG = {
  displayModeBar: false, doubleClick: false, showTips: false, showAxisRangeEntryBoxes: false, typesetMath: false,
};
const isTouch = matchMedia("(pointer: coarse)").matches;

const isShown = series => view.has("show", series.name) || !(series.hidden || view.has("hide", series.name));

function setShown(series, shown) {
  view.delete("show", series.name);
  view.delete("hide", series.name);
  if (shown === Boolean(series.hidden)) view.append(shown ? "show" : "hide", series.name);
}

const OUTLINES = {  // of the markers, about the origin
  o: "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", s: "M-3.5-3.5h7v7h-7z", "^": "M0-5l5 8h-10z", v: "M0 5l5-8h-10z",
  D: "M0-5l5 5-5 5-5-5z", "<": "M-5 0l8 5v-10z", ">": "M5 0l-8 5v-10z", d: "M0-6l3.5 6-3.5 6-3.5-6z",
  P: "M-1-5h2v4h4v2h-4v4h-2v-4h-4v-2h4z", X: "M0-1.4l3-3 1.4 1.4-3 3 3 3-1.4 1.4-3-3-3 3-1.4-1.4 3-3-3-3 1.4-1.4z",
  "*": "M0-5l3 9-8-5.5h10l-8 5.5z", h: "M0-4.5l4 2.2v4.6l-4 2.2-4-2.2v-4.6z", p: "M0-4.5l4.5 3.3-1.7 5.2h-5.6l-1.7-5.2z",
  x: "M-4-4l8 8m0-8l-8 8",
};

function swatch(style) {
  const color = colour(style, isDark()), dashes = style.dash.map(length => 2 * length).join(), half = style.width ? 16 : 7;
  const line = style.width ? `<path d="M-16 0h32" stroke-width="2" stroke-dasharray="${dashes}"/>` : "";
  const marker = `<path d="${OUTLINES[style.marker] ?? ""}" style="fill: ${style.hollow ? "var(--paper)" : color}"/>`;
  const frame = `width="${2 * half}" height="14" viewBox="${-half} -7 ${2 * half} 14"`;
  return element("span", {innerHTML: `<svg ${frame} stroke="${color}">${line}${marker}</svg>`});
}

class Figure {
  constructor(node) {
    this.node = node;
    this.title = element("p", {className: "title"});  // plotly's own would not wrap
    this.plot = element("div", {className: "plot"});
    this.legend = element("div", {className: "legend"});
    this.showAll = button("Show all", () => this.show(() => true));
    this.reset = button("Reset zoom", () => this.setZoom(null));
    // A finger that drags must be able to scroll the page, so it zooms only when asked to.
    this.zooming = button("Zoom", () => {
      this.zooming.ariaPressed = this.zooming.ariaPressed !== "true";
      refresh();
    }, {hidden: !isTouch, ariaPressed: !isTouch});
    const hint = element("span", {hidden: isTouch}, "Drag to zoom");
    const saves = ["svg", "png"].map(format => button(`Save ${format.toUpperCase()}`, () => this.save(format)));
    const tools = element("div", {className: "tools"}, hint, this.zooming, this.reset, this.showAll, ...saves);
    node.prepend(this.title, this.plot, this.legend, tools);
    new ResizeObserver(() => this.drawn && drawFigures()).observe(this.plot);
  }

  get chart() { return data.charts[this.node.dataset.chart]; }

  get entries() { return this.chart.series.filter(legendOf); }

  get zoomKey() { return `zoom-${this.node.dataset.chart}`; }

  get zoom() {
    const ends = view.get(this.zoomKey)?.split("_").map(Number);
    return ends?.length === 4 && ends.every(isFinite) ? ends : null;
  }

  setZoom(ends) {
    change(() => ends ? view.set(this.zoomKey, ends.map(end => +end.toPrecision(12)).join("_")) : view.delete(this.zoomKey));
  }

  // The axes are then fitted to what is left.
  show(wanted) {
    change(() => {
      this.entries.map(series => [series, wanted(series)]).forEach(pair => setShown(...pair));
      view.delete(this.zoomKey);
    });
  }

  plotly(dark) { return plotOf(this.chart, this.chart.series.filter(isShown), this.zoom, dark); }

  async save(format) {
    const {data, layout} = this.plotly(false), height = Math.max(this.plot.clientHeight, 100 + 20 * this.entries.length);
    const legend = 60 + 7 * Math.max(0, ...this.entries.filter(isShown).map(series => legendOf(series).length));
    const size = {width: Math.max(this.plot.clientWidth, 600) + legend, height, scale: format === "png" ? 3 : 1};
    const title = {text: literal(this.chart.title), x: 0, xref: "paper", font: {size: 14}};
    Object.assign(layout, {title, showlegend: true, margin: {...layout.margin, t: 32}});
    const image = await Plotly.toImage({data, layout, config: CONFIG}, {format, ...size});
    download(image, this.node.dataset.name, format);
  }

  entry(series) {
    const box = element("input", {type: "checkbox"}), name = legendOf(series);
    box.onchange = () => this.show(each => each === series ? box.checked : isShown(each));
    const only = button("only", () => this.show(each => each === series), {ariaLabel: `Only ${name}`});
    only.hidden = this.entries.length < 2;
    return element("div", {}, element("label", {}, box, swatch(data.styles[series.style]), name), only);
  }

  updateControls() {
    const key = `${this.node.dataset.chart} ${isDark()}`;
    if (key !== this.listed) this.legend.replaceChildren(...this.entries.map(series => this.entry(series)));
    this.listed = key;
    this.title.textContent = this.chart.title;
    const shown = this.entries.map(isShown);
    all("input", this.legend).forEach((box, index) => { box.checked = shown[index]; });
    this.showAll.hidden = shown.every(Boolean);
    this.reset.hidden = !this.zoom;
    this.plot.classList.toggle("short", this.chart.short);
  }

  // Whether it had to be drawn again.
  async draw() {
    this.updateControls();
    const size = {width: this.plot.clientWidth, height: this.plot.clientHeight};
    const dragmode = this.zooming.ariaPressed === "true" && "zoom";
    const key = JSON.stringify([this.listed, this.chart.series.map(isShown), this.zoom, size, dragmode]);
    const before = this.drawn;
    if (key === before) return false;
    this.drawn = key;
    const {data, layout} = this.plotly(isDark());
    if (!dragmode) layout.xaxis.fixedrange = layout.yaxis.fixedrange = true;
    await Plotly.react(this.plot, data, {...layout, ...size, dragmode}, CONFIG);
    if (!before) {
      this.plot.on("plotly_relayout", moved => {
        const {xaxis, yaxis} = this.plot.layout;
        if (Object.keys(moved).some(key => key.includes("range["))) this.setZoom([...xaxis.range, ...yaxis.range]);
      });
      this.plot.on("plotly_doubleclick", () => this.setZoom(null));
    }
    return true;
  }
}

const figures = all("figure").map(node => new Figure(node));
let drawings = 0;

// Those in view come first, with a pause after each, so that the page answers while the rest are drawn.
async function drawFigures() {
  const drawing = ++drawings, distance = ({node}) => Math.abs(node.getBoundingClientRect().top - innerHeight / 4);
  const visible = figures.filter(({node}) => node.offsetWidth);
  document.body.ariaBusy = true;
  visible.forEach(figure => figure.updateControls());
  for (const figure of visible.sort((a, b) => distance(a) - distance(b))) {
    if (await figure.draw()) await new Promise(resolve => setTimeout(resolve));
    if (drawing !== drawings) return;
  }
  document.body.ariaBusy = false;
}

watch(drawFigures);
