// SPDX-License-Identifier: MIT

const NARROWEST_RANGE_S = 0.001;
const NAVIGATION_PX = 56; // as in page.css
const FIRST_CHOICES = ["gpu_busy", "busy", "cpu", "latency"];

/** Hyndman-Fan type 7, as in the rest of the report. */
function quantile(sorted, share) {
  const position = share * (sorted.length - 1);
  const below = sorted[Math.floor(position)];
  return below + (position % 1) * (sorted[Math.ceil(position)] - below);
}

/** The interactive views of one surface, which share a range and a frame. */
class Explorer {
  constructor(surface, block) {
    const chartable = surface.metrics
      .filter((metric) => !metric.texts && !IDENTITY_METRICS.includes(metric.name))
      .map((metric) => metric.name);

    this.surface = surface;
    this.whole = { fromS: surface.firstS, toS: Math.max(surface.lastS, surface.firstS + NARROWEST_RANGE_S) };
    this.range = this.whole;
    this.picked = surface.indexOfRow(surface.worstRow) ?? surface.slowestIn(this.whole, 1)[0] ?? 0;
    this.from = numberInput("from", "From, in seconds", { onchange: () => this.takeTypedRange(this.to) });
    this.to = numberInput("to", "To, in seconds", { onchange: () => this.takeTypedRange(this.from) });
    this.summary = element("p", { className: "aside range-summary" });
    this.counter = choice("Counter to chart", chartable, {
      className: "counter-choice",
      onchange: () => this.chartMetric(this.counter.value),
    });
    this.meaning = element("span", { className: "aside" });
    this.framePlot = new Plot(this, "frame-plot");
    this.framePlot.series = { values: surface.activeMs, unit: "ms", isFrameTime: true };
    this.counterPlot = new Plot(this, "counter-plot");
    this.csvButton = button(surface.isThinned ? "The frames held here as CSV" : "Charts as CSV",
      () => this.saveCsv(), "push chart-csv");
    this.onpick = () => {};
    this.panel = new FramePanel(this);
    this.finder = new Finder(this);
    this.root = this.layOut();

    block.querySelector(".without-script").replaceWith(this.root);
    this.chartMetric(FIRST_CHOICES.find((name) => chartable.includes(name)) ?? "frame_ms");
    this.showAll();
    this.pick(this.picked);
    new ResizeObserver(() => this.draw()).observe(this.framePlot.canvas);
  }

  layOut() {
    return element("div", { className: "explorer" },
      element("p", { className: "lead" },
        "Click a frame to pick it, and drag to zoom. Keys: ← → frame, N P stall, + − zoom, 0 all."),
      toolbar(element("h3", {}, "Frame time"), "from", this.from, "to", this.to, "s",
        button("Zoom in", () => this.zoom(0.5), "zoom-in"),
        button("Zoom out", () => this.zoom(2), "zoom-out"),
        button("Show all", () => this.showAll(), "show-all"),
        this.csvButton,
        button("Charts as PNG", () => this.savePng(), "chart-png")),
      this.framePlot.canvas, this.summary,
      toolbar(this.counter, this.meaning), this.counterPlot.canvas,
      this.panel.root, this.finder.root);
  }

  draw() {
    this.framePlot.draw();
    this.counterPlot.draw();
  }

  chartMetric(name) {
    const metric = this.surface.metric(name);
    this.counter.value = name;
    this.meaning.textContent = metric.meaning;
    this.counterPlot.series = metric;
    this.counterPlot.draw();
  }

  get rangeOptions() {
    return `--from ${this.from.value} --to ${this.to.value}`;
  }

  get isZoomed() {
    return this.range.fromS > this.whole.fromS || this.range.toS < this.whole.toS;
  }

  describeRange() {
    const { surface, range } = this;
    const options = element("code", {}, `report ${this.rangeOptions}`);
    if (surface.isThinned) {
      return [`This page holds ${formatNumber(surface.keptCount)} of the ${formatNumber(surface.frameCount)} frames: `
        + "the quickest and slowest of each stretch, and those around the worst stalls. "
        + "To see every frame, zoom in and run ", options];
    }
    const indices = surface.indicesIn(range);
    const timesMs = surface.activeMs.slice(...surface.span(range)).filter((ms) => !Number.isNaN(ms)).sort();
    const stalls = indices.filter((index) => surface.isStall(index)).length;
    const figures = {
      median: quantile(timesMs, 0.5),
      "99th percentile": quantile(timesMs, 0.99),
      longest: indices.reduce((most, index) => Math.max(most || 0, surface.longestMs(index) || 0) || NaN, NaN),
    };
    return [`In view: ${counted(indices.length, "frame")}, ${counted(stalls, "stall")}; `,
      Object.entries(figures).map(([name, ms]) => `${name} ${formatNumber(ms, 1)} ms`).join(", "),
      ". For a verdict on this range: ", options];
  }

  /** An end that is not a number, or lies outside, becomes the recording's. */
  setRange(oneS, otherS) {
    const { whole } = this;
    const within = (timeS, fallbackS) =>
      (Number.isNaN(timeS) ? fallbackS : Math.min(Math.max(timeS, whole.fromS), whole.toS));
    const [fromS, toS] = [within(oneS, whole.fromS), within(otherS, whole.toS)].sort((a, b) => a - b);
    this.range = { fromS, toS: Math.max(toS, fromS + NARROWEST_RANGE_S) };
    this.from.value = Math.floor(fromS * 1000 + 1e-6) / 1000;
    this.to.value = Math.ceil(this.range.toS * 1000 - 1e-6) / 1000;
    this.summary.replaceChildren(...this.describeRange());
    this.finder.update();
    this.draw();
  }

  /** A typed end stands. If it passes the other one, that goes to the recording's. */
  takeTypedRange(other) {
    if (this.from.valueAsNumber >= this.to.valueAsNumber) other.value = "";
    this.setRange(this.from.valueAsNumber, this.to.valueAsNumber);
  }

  showAll() {
    this.setRange(this.whole.fromS, this.whole.toS);
  }

  /** Shows `lengthS` with `timeS` at `share` of the width, as far as that fits. */
  place(timeS, share, lengthS) {
    const fromS = Math.max(Math.min(timeS - share * lengthS, this.whole.toS - lengthS), this.whole.fromS);
    this.setRange(fromS, fromS + lengthS);
  }

  isInView(index) {
    const [first, end] = this.surface.span(this.range);
    return index >= first && index < end;
  }

  zoom(factor, aroundS = undefined) {
    const { fromS, toS } = this.range;
    const lengthS = Math.max((toS - fromS) * factor, NARROWEST_RANGE_S);
    if (aroundS !== undefined) this.place(aroundS, (aroundS - fromS) / (toS - fromS), lengthS);
    else this.place(this.isInView(this.picked) ? this.surface.times[this.picked] : (fromS + toS) / 2, 0.5, lengthS);
  }

  pick(index) {
    this.picked = Math.min(Math.max(index, 0), this.surface.keptCount - 1);
    this.panel.show(this.picked);
    this.onpick(this.picked);
    if (this.isInView(this.picked)) this.draw();
    else this.place(this.surface.times[this.picked], 0.5, this.range.toS - this.range.fromS);
  }

  /** Picks a frame and brings its view onto the screen. The browser's Back returns. */
  visit(index) {
    history.pushState(null, "", `#frame-${this.surface.index}-${this.surface.numbers[index]}`);
    this.pick(index);
    this.reveal();
  }

  reveal() {
    const fits = this.panel.root.offsetHeight < innerHeight - NAVIGATION_PX;
    this.panel.root.scrollIntoView({ block: fits ? "end" : "start" });
    this.framePlot.canvas.focus({ preventScroll: true });
  }

  pickStall(direction) {
    for (let index = this.picked + direction; index >= 0 && index < this.surface.keptCount; index += direction) {
      if (this.surface.isStall(index)) return this.pick(index);
    }
  }

  handleKey(event) {
    const step = event.shiftKey ? 10 : 1;
    runKey(event, {
      arrowleft: () => this.pick(this.picked - step),
      arrowright: () => this.pick(this.picked + step),
      home: () => this.pick(0),
      end: () => this.pick(Infinity),
      n: () => this.pickStall(1),
      p: () => this.pickStall(-1),
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      0: () => this.showAll(),
    });
  }

  saveCsv() {
    const { surface } = this;
    const names = new Set(["frame", "time", "frame_ms", "cause", this.counter.value]);
    const metrics = [...names].map((name) => surface.metric(name));
    const heading = ({ name, unit }) => (unit && name !== "frame_ms" ? `${name} (${unit})` : name);
    downloadCsv(surface.isThinned ? "chart-some-frames.csv" : "chart.csv", [
      metrics.map(heading),
      ...surface.indicesIn(this.range).map((index) => metrics.map((metric) => surface.value(metric, index))),
    ]);
  }

  savePng() {
    const plots = [["frame_ms", this.framePlot.canvas], [this.counter.value, this.counterPlot.canvas]];
    const titleHeight = 24 * devicePixelRatio;
    const picture = element("canvas", {
      width: this.framePlot.canvas.width,
      height: plots.reduce((height, [, canvas]) => height + titleHeight + canvas.height, 0),
    });
    const pen = picture.getContext("2d");
    Object.assign(pen, { fillStyle: "#fff" }).fillRect(0, 0, picture.width, picture.height);
    Object.assign(pen, { fillStyle: COLOURS.ink, font: `bold ${13 * devicePixelRatio}px sans-serif` });
    for (const [name, canvas] of plots) {
      pen.fillText(`${name} of ${this.surface.label}`, MARGIN.left * devicePixelRatio, 0.8 * titleHeight);
      pen.drawImage(canvas, 0, titleHeight);
      pen.translate(0, titleHeight + canvas.height);
    }
    picture.toBlob((blob) => download("chart.png", blob));
  }
}
