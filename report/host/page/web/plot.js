// SPDX-License-Identifier: MIT

const IS_NARROW = matchMedia("(max-width: 600px)").matches;
const MARGIN = { left: IS_NARROW ? 40 : 66, right: IS_NARROW ? 64 : 84, top: 14, bottom: 24 };
const COLOURS = { ink: "#1c2733", slate: "#52667a", grey: "#98a4b0", grid: "#e9edf1", band: "#cfe3f1", blue: "#0072b2" };
const CLICK_REACH_PX = 4;
const DOT_SPACING_PX = 5;

/** Multiples of 1, 2 or 5 times a power of ten, about `count` of them. */
function ticks(low, high, count) {
  const least = (high - low) / count;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= least);
  const first = Math.ceil(low / step);
  const length = Math.min(Math.floor(high / step) - first + 1, 2 * count);
  return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}

/** One series of an Explorer, over its range of time. */
class Plot {
  constructor(explorer, className) {
    this.explorer = explorer;
    this.surface = explorer.surface;
    this.series = null; // { values, unit, lows, highs, isFrameTime }
    this.drag = null;
    this.canvas = element("canvas", {
      className,
      tabIndex: 0,
      role: "application",
      ariaLabel: "Chart of the frames. The arrow keys pick a frame.",
      // Each click of a double click has picked a frame.
      onmousedown: (event) => { if (event.detail < 2) this.pickedBefore = explorer.picked; },
      ondblclick: () => {
        explorer.showAll();
        explorer.pick(this.pickedBefore);
      },
      onpointerdown: (event) => this.startDrag(event),
      onpointermove: (event) => this.moveDrag(event),
      onpointerup: (event) => this.endDrag(event),
      onpointercancel: () => { this.drag = null; },
    });
    this.canvas.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
  }

  get width() {
    return this.canvas.clientWidth - MARGIN.left - MARGIN.right;
  }

  get bottom() {
    return this.canvas.clientHeight - MARGIN.bottom;
  }

  timeAt(x) {
    const { fromS, toS } = this.explorer.range;
    return fromS + ((x - MARGIN.left) / this.width) * (toS - fromS);
  }

  startDrag(event) {
    if (event.button !== 0) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.drag = { from: event.offsetX, to: event.offsetX };
  }

  moveDrag(event) {
    this.canvas.title = this.surface.describe(this.frameAt(event.offsetX), this.series.values, this.series.unit);
    if (!this.drag) return;
    this.drag.to = event.offsetX;
    this.draw();
  }

  endDrag(event) {
    if (!this.drag) return;
    const [left, right] = [this.drag.from, event.offsetX].sort((a, b) => a - b);
    const timeS = this.timeAt(left);
    this.drag = null;
    if (right - left > CLICK_REACH_PX) {
      this.explorer.setRange(timeS, this.timeAt(right));
      return;
    }
    this.explorer.pick(this.frameAt(left));
  }

  frameAt(x) {
    const timeS = this.timeAt(x);
    return this.surface.frameNear(timeS, this.timeAt(x + CLICK_REACH_PX) - timeS, this.series.values);
  }

  // The plain wheel is left to scroll the page.
  turnWheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.explorer.zoom(event.deltaY > 0 ? 1.25 : 0.8, this.timeAt(event.offsetX));
  }

  /** The buckets of a thinned surface in view, as { fromS, toS, low, high }. */
  envelope() {
    const { surface, series, explorer: { range } } = this;
    const widthS = (surface.lastS - surface.firstS) / surface.bucketCount;
    return Array.from(series.lows ?? [], (low, i) => ({
      fromS: surface.firstS + i * widthS,
      toS: surface.firstS + (i + 1) * widthS,
      low,
      high: series.highs[i],
    })).filter((bucket) => bucket.toS > range.fromS && bucket.fromS < range.toS && !Number.isNaN(bucket.low));
  }

  /** Where a frame's mark goes. */
  heightOf(index) {
    return this.series.isFrameTime ? this.surface.longestMs(index) : this.series.values[index];
  }

  fitScales(indices, buckets) {
    const { fromS, toS } = this.explorer.range;
    const { width, bottom } = this;
    const values = [...indices.map((index) => this.heightOf(index)), ...buckets.map((bucket) => bucket.high)];
    this.low = values.reduce((low, value) => (value < low ? value : low), 0);
    this.high = 1.12 * values.reduce((high, value) => (value > high ? value : high), 0) || 1;
    this.x = (timeS) => MARGIN.left + ((timeS - fromS) / (toS - fromS)) * width;
    this.y = (value) => bottom - ((value - this.low) / (this.high - this.low)) * (bottom - MARGIN.top);
  }

  drawText(pen, text, x, y, textAlign, fillStyle = COLOURS.slate) {
    Object.assign(pen, { textAlign, fillStyle }).fillText(text, x, y);
  }

  drawAxes(pen) {
    const { fromS, toS } = this.explorer.range;
    for (const value of ticks(this.low, this.high, Math.max(3, this.bottom / 30))) {
      const y = Math.round(this.y(value));
      const text = value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 4 });
      pen.fillStyle = value === 0 ? COLOURS.grey : COLOURS.grid;
      pen.fillRect(MARGIN.left, y, this.width, 1);
      this.drawText(pen, value === 0 ? `0 ${this.series.unit}`.trim() : text, MARGIN.left - 8, y, "right");
    }
    for (const timeS of ticks(fromS, toS, Math.max(2, this.width / 90))) {
      this.drawText(pen, `${timeS} s`, this.x(timeS), this.bottom + 14, "center");
    }
  }

  drawRefreshMultiples(pen) {
    const periodMs = 1000 / this.surface.refreshHz;
    const leastSpacingPx = 13;
    const count = this.y(0) - this.y(periodMs) < leastSpacingPx ? 1 : 6;
    for (let n = 1; n <= count && n * periodMs < this.high; n++) {
      const y = Math.round(this.y(n * periodMs));
      pen.fillStyle = `${COLOURS.grey}90`;
      for (let x = 0; x < this.width; x += 8) pen.fillRect(MARGIN.left + x, y, 4, 1);
      this.drawText(pen, `${n} vblank${n > 1 ? "s" : ""}`, MARGIN.left + this.width + 8, y, "left");
    }
  }

  drawEnvelope(pen, buckets) {
    pen.fillStyle = COLOURS.band;
    for (const { fromS, toS, low, high } of buckets) {
      const left = Math.max(this.x(fromS), MARGIN.left);
      const right = Math.min(this.x(toS), MARGIN.left + this.width);
      pen.fillRect(left, this.y(high) - 1, right - left + 0.5, this.y(low) - this.y(high) + 2);
    }
  }

  // Frames that share a pixel become one upright stroke, so no spike is lost.
  drawFrames(pen, indices) {
    const { times, rows, followsIdle } = this.surface;
    const { values } = this.series;
    const hasDots = indices.length * DOT_SPACING_PX < this.width;
    const joinsAll = this.series.isFrameTime && !hasDots;
    let column = null;

    pen.fillStyle = pen.strokeStyle = this.series.isFrameTime ? COLOURS.slate : COLOURS.blue;
    pen.beginPath();
    for (const index of indices) {
      const x = this.x(times[index]);
      const y = this.y(values[index]);
      if (Number.isNaN(y)) continue;
      const joined = column && !followsIdle[index] && (joinsAll || rows[index] === rows[column.index] + 1);
      if (joined && x - column.x < 1 && y >= column.top && y <= column.bottom) {
        column.index = index;
        continue;
      }
      column = joined && x - column.x < 1
        ? { x: column.x, index, top: Math.min(y, column.top), bottom: Math.max(y, column.bottom) }
        : { x, index, top: y, bottom: y };
      if (joined) pen.lineTo(x, y);
      else pen.moveTo(x, y);
      if (hasDots) pen.fillRect(x - 1.5, y - 1.5, 3, 3);
      else if (!joined) pen.fillRect(x - 0.75, y - 0.75, 1.5, 1.5);
    }
    pen.lineJoin = "round";
    pen.stroke();
  }

  drawStalls(pen, indices) {
    const taken = new Set();
    const markedLater = new Set(Object.values(this.surface.spikes));
    for (const index of indices) {
      const nearMiss = this.surface.nearMisses[index] ? { glyph: "○", colour: COLOURS.grey } : null;
      const culprit = this.surface.heldUpBy(index) ?? index;
      const mark = this.surface.isStall(culprit) ? this.surface.cause(culprit) : nearMiss;
      if (!mark || markedLater.has(this.surface.rows[index])) continue;
      const x = this.x(this.surface.times[index]);
      const y = this.y(this.heightOf(index));
      const place = `${mark.name} ${x >> 2} ${y >> 2}`;
      if (!taken.has(place)) this.drawText(pen, mark.glyph, x, y, "center", mark.colour);
      taken.add(place);
      if (this.surface.rows[index] in this.surface.freezes) pen.fillRect(x - 0.5, y, 1, this.bottom - y);
    }
  }

  drawCursor(pen, indices) {
    const { picked } = this.explorer;
    pen.fillStyle = `${COLOURS.blue}30`;
    if (indices.includes(picked)) {
      pen.fillRect(this.x(this.surface.times[picked]) - 4, 0, 8, this.bottom);
    }
    if (this.drag) pen.fillRect(this.drag.from, 0, this.drag.to - this.drag.from, this.bottom);
  }

  draw() {
    const { canvas } = this;
    if (!this.series || this.width <= 0) return;
    const indices = this.surface.indicesIn(this.explorer.range);
    const buckets = this.envelope();
    const pen = freshPen(canvas);
    this.fitScales(indices, buckets);
    this.drawAxes(pen);
    this.drawEnvelope(pen, buckets);
    this.drawCursor(pen, indices);
    this.drawFrames(pen, indices);
    if (!this.series.isFrameTime) return;
    this.drawRefreshMultiples(pen);
    this.drawStalls(pen, indices);
  }
}
