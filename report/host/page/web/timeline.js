// SPDX-License-Identifier: MIT

const LANE_PX = 84;
const LABEL_PX = 18; // at its top, for its name
const SPAN_PX = 12;
const CLOSE_UP_S = 0.2;
const TIMELINE_LENGTHS_S = { shortest: 0.01, longest: 2 };

/** The lanes of timeline.c, in place of their picture: they move and zoom. */
class Timeline {
  constructor(description, figure, explorers) {
    Object.assign(this, description);
    this.explorers = explorers; // of the first lanes
    this.notice = element("span", { className: "aside timeline-notice" });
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
      ondblclick: (event) => this.visitFrame(event),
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
        this.notice),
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
    this.notice.textContent = `Drag it, or double-click a frame. It holds ${this.firstS.toFixed(1)} to ${this.lastS.toFixed(1)} s.`;
    this.draw();
  }

  centreOn(timeS) {
    this.moveTo(timeS - this.lengthS / 2);
  }

  /** Shows the whole of a picked frame, as far as the longest view allows. */
  follow(lane, index) {
    const { times, activeMs, numbers } = this.explorers[lane].surface;
    const frameS = (activeMs[index] || 0) / 1000;
    this.picked = { lane, index };
    this.lengthS = Math.min(Math.max(this.lengthS, 1.5 * frameS), TIMELINE_LENGTHS_S.longest);
    this.centreOn(times[index] - Math.min(frameS, this.lengthS / 1.5) / 2);
    if (times[index] < this.firstS || times[index] > this.lastS) {
      this.notice.textContent = `Frame ${numbers[index]} lies outside the ${this.firstS.toFixed(1)} to `
        + `${this.lastS.toFixed(1)} s that it holds: run report with --from and --to.`;
    }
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
    else this.canvas.title = this.describe(event);
  }

  /** The lane under the pointer, and its frame there, or null. */
  frameAt(event) {
    const lane = Math.floor(event.offsetY / LANE_PX);
    const surface = this.explorers[lane]?.surface;
    const timeS = this.fromS + this.secondsAcross(event);
    const index = surface?.indexAtOrAfter(surface.times, timeS);
    const isInside = surface && timeS <= surface.times[index] && timeS >= surface.startS(index);
    return { lane, timeS, surface, index: isInside ? index : null };
  }

  visitFrame(event) {
    const { lane, index } = this.frameAt(event);
    if (index !== null) this.explorers[lane].visit(index);
  }

  /** The frame and the events under the pointer, with their lengths. */
  describe(event) {
    const { lane, timeS, surface, index } = this.frameAt(event);
    const reachS = (CLICK_REACH_PX / this.canvas.clientWidth) * this.lengthS;
    const lines = this.inView()
      .filter((i) => this.laneIndices[i] === lane && this.kinds[this.kindIndices[i]].shape !== "line"
        && timeS <= this.ends[i] + reachS && timeS >= this.ends[i] - this.lengths[i] - reachS)
      .map((i) => [this.kinds[this.kindIndices[i]], this.lengths[i] * 1000, i])
      .filter(([kind, ms]) => kind.shape !== "span" || ms > 0)
      .map(([kind, ms, i]) => (kind.shape === "span"
        ? `${kind.name}: ${formatNumber(ms, 1)} ms${this.percents[i] < 100 ? `, ${this.percents[i]}% of it work` : ""}`
        : `${kind.name} at ${this.ends[i].toFixed(4)} s`));
    return [...(index === null ? [] : [surface.describe(index, surface.activeMs, "ms")]), ...lines].join("\n");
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
    const y = (this.laneIndices[index] + 0.68 - 0.8 * kind.rise) * LANE_PX;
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

  /** Each frame's number, and a tint on stalls and on the picked frame. */
  drawFrames(pen, lane, x) {
    const { surface } = this.explorers[lane];
    const [first, end] = surface.span({ fromS: this.fromS, toS: this.fromS + this.lengthS });
    const top = lane * LANE_PX + LABEL_PX;
    let freeFromX = 0;
    for (let index = first; index < Math.min(end + 1, surface.keptCount); index++) {
      const [left, right] = [x(surface.startS(index)), x(surface.times[index])];
      const cause = surface.isStall(index) ? surface.cause(index) : null;
      const isPicked = this.picked?.lane === lane && this.picked.index === index;
      const label = `${surface.numbers[index]}${cause ? ` ${cause.glyph} ${cause.name}` : ""}`;
      const labelX = Math.max(left, 0) + 3;
      pen.fillStyle = `${cause?.colour ?? COLOURS.blue}22`;
      if (cause || isPicked) pen.fillRect(left, top, right - left, LANE_PX - LABEL_PX);
      pen.strokeStyle = COLOURS.ink;
      if (isPicked) pen.strokeRect(left, top, right - left, LANE_PX - LABEL_PX - 1);
      if (labelX < freeFromX || labelX + pen.measureText(surface.numbers[index]).width > Math.max(right, left + 40)) continue;
      Object.assign(pen, { fillStyle: cause ? COLOURS.ink : COLOURS.slate }).fillText(label, labelX, top + 8);
      freeFromX = labelX + pen.measureText(label).width + 8;
    }
  }

  draw() {
    const width = this.canvas.clientWidth;
    const pen = freshPen(this.canvas);
    const x = (timeS) => ((timeS - this.fromS) / this.lengthS) * width;
    const bottom = this.lanes.length * LANE_PX;

    pen.textAlign = "center";
    for (const index of this.inView()) this.drawEvent(pen, index, x);
    pen.textAlign = "left";
    this.explorers.forEach((_, lane) => this.drawFrames(pen, lane, x));
    pen.textAlign = "center";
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
