// SPDX-License-Identifier: MIT

const LANE_PX = 66;
const SPAN_PX = 12;
const CLOSE_UP_S = 0.2;
const TIMELINE_LENGTHS_S = { shortest: 0.01, longest: 2 };

/** The lanes of timeline.c, in place of their picture: they move and zoom. */
class Timeline {
  constructor(description, figure) {
    Object.assign(this, description);
    this.lengthS = CLOSE_UP_S;
    this.from = numberInput("timeline-from", "From, in seconds", {
      onchange: () => this.moveTo(this.from.valueAsNumber || 0),
    });
    this.canvas = element("canvas", {
      className: "timeline",
      tabIndex: 0,
      role: "application",
      ariaLabel: "Timeline of the processes. The arrow keys move it.",
      style: `height:${this.lanes.length * LANE_PX + MARGIN.bottom}px`,
      onkeydown: (event) => this.handleKey(event),
      onpointerdown: (event) => this.startDrag(event),
      onpointermove: (event) => this.moveDrag(event),
      onlostpointercapture: () => { this.grabbedS = undefined; },
    });
    figure.querySelector("img").replaceWith(
      toolbar(element("h3", {}, "Timeline"), "from", this.from, "s",
        button("Earlier", () => this.step(-1), "earlier"),
        button("Later", () => this.step(1), "later"),
        button("Zoom in", () => this.zoom(0.5), "timeline-in"),
        button("Zoom out", () => this.zoom(2), "timeline-out"),
        element("span", { className: "aside" }, `Drag it. It holds ${this.firstS.toFixed(1)} to ${this.lastS.toFixed(1)} s.`)),
      this.canvas, this.legend());
    this.moveTo(this.closeUpS);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  legend() {
    const present = new Set(this.kindIndices);
    const glyphs = { span: "▬", line: "│" };
    return element("div", { className: "legend" }, ...this.kinds
      .filter((_, index) => present.has(index))
      .map((kind) => causeLabel({ ...kind, glyph: glyphs[kind.shape] ?? kind.glyph })));
  }

  moveTo(fromS) {
    this.fromS = Math.max(Math.min(fromS, this.lastS - this.lengthS), this.firstS);
    this.from.value = this.fromS.toFixed(3);
    this.draw();
  }

  centreOn(timeS) {
    this.moveTo(timeS - this.lengthS / 2);
  }

  step(direction) {
    this.moveTo(this.fromS + (direction * this.lengthS) / 2);
  }

  zoom(factor) {
    const middleS = this.fromS + this.lengthS / 2;
    const { shortest, longest } = TIMELINE_LENGTHS_S;
    this.lengthS = Math.min(Math.max(this.lengthS * factor, shortest), longest);
    this.centreOn(middleS);
  }

  secondsAcross(event) {
    return (event.offsetX / this.canvas.clientWidth) * this.lengthS;
  }

  startDrag(event) {
    this.canvas.setPointerCapture(event.pointerId);
    this.grabbedS = this.fromS + this.secondsAcross(event);
  }

  moveDrag(event) {
    if (this.grabbedS !== undefined) this.moveTo(this.grabbedS - this.secondsAcross(event));
  }

  handleKey(event) {
    runKey(event, {
      arrowleft: () => this.step(-1),
      arrowright: () => this.step(1),
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
    });
  }

  /** The indices of the events in view, in the order in which they are drawn. */
  inView() {
    const found = [];
    this.ends.forEach((endS, index) => {
      if (endS >= this.fromS && endS - this.lengths[index] <= this.fromS + this.lengthS) found.push(index);
    });
    return found.sort((a, b) => this.kindIndices[a] - this.kindIndices[b]);
  }

  drawEvent(pen, index, x) {
    const kind = this.kinds[this.kindIndices[index]];
    const right = x(this.ends[index]);
    const y = (this.laneIndices[index] + 0.6 - kind.rise) * LANE_PX;
    pen.fillStyle = kind.colour;
    if (kind.shape === "line") {
      pen.fillRect(Math.round(right), 0, 1, this.lanes.length * LANE_PX);
    } else if (kind.shape === "span") {
      const left = x(this.ends[index] - this.lengths[index]);
      const height = Math.max((SPAN_PX * this.percents[index]) / 100, 1);
      pen.fillRect(left, y - height / 2, Math.max(right - left, 1.5), height);
    } else {
      pen.fillText(kind.glyph, right, y);
    }
  }

  draw() {
    const width = this.canvas.clientWidth;
    const pen = freshPen(this.canvas);
    const x = (timeS) => ((timeS - this.fromS) / this.lengthS) * width;
    const bottom = this.lanes.length * LANE_PX;

    pen.textAlign = "center";
    for (const index of this.inView()) this.drawEvent(pen, index, x);
    pen.fillStyle = COLOURS.slate;
    for (const timeS of ticks(this.fromS, this.fromS + this.lengthS, Math.max(2, width / 90))) {
      if (x(timeS) > 24 && x(timeS) < width - 24) pen.fillText(`${timeS} s`, x(timeS), bottom + 14);
    }
    pen.textAlign = "left";
    this.lanes.forEach((label, lane) => {
      Object.assign(pen, { fillStyle: COLOURS.ink }).fillText(label, 2, lane * LANE_PX + 11);
      Object.assign(pen, { fillStyle: COLOURS.grid }).fillRect(0, (lane + 1) * LANE_PX, width, 1);
    });
  }
}
