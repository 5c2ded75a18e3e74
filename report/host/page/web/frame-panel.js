// SPDX-License-Identifier: MIT

const IDENTITY_METRICS = ["frame", "time", "cause", "stall", "near_miss", "idle", "discarded"];

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

function swatch(colour) {
  return element("span", { className: "swatch", style: `background:${colour}` });
}

/** Three cells of a .split: a name, a bar of { name, colour, ms }, and their sum. */
function barRow(name, pieces, widestMs, ...marks) {
  return [
    element("span", {}, name),
    element("span", { className: "bar" }, ...pieces.map((piece) => element("span", {
      title: `${piece.name}: ${formatNumber(piece.ms)} ms`,
      style: `background:${piece.colour};width:${(100 * piece.ms) / widestMs}%`,
    })), ...marks),
    element("span", { className: "number" }, `${formatNumber(sum(pieces.map((piece) => piece.ms)), 1)} ms`),
  ];
}

/** The picked frame: its path against the deadline, its stack, and its figures beside a typical frame's. */
class FramePanel {
  constructor(explorer) {
    this.explorer = explorer;
    this.surface = explorer.surface;
    this.number = numberInput("frame-number", "Frame number", {
      onchange: () => this.goToNumber(),
    });
    this.notice = element("span", { className: "aside frame-notice" });
    this.body = element("div", { className: "columns", ariaLive: "polite" });
    this.root = element("div", { className: "frame-panel" },
      toolbar(element("h3", {}, "Frame"), this.number,
        button("Previous stall", () => explorer.pickStall(-1), "previous-stall"),
        button("Next stall", () => explorer.pickStall(1), "next-stall"),
        this.notice,
        button("Frame as CSV", () => this.saveCsv(), "push frame-csv")),
      this.body);
  }

  goToNumber() {
    const { surface } = this;
    if (this.number.value === "") return;
    const wanted = this.number.valueAsNumber;
    const index = surface.indexAtOrAfter(surface.numbers, wanted);
    this.explorer.pick(index);
    if (surface.numbers[index] === wanted) return;
    const isAmongThem = surface.isThinned && wanted > surface.numbers[0] && wanted < surface.numbers[index];
    this.notice.textContent = `${isAmongThem ? "This page does not hold" : "There is no"} frame ${wanted}.`;
  }

  saveCsv() {
    const { surface, explorer: { picked } } = this;
    downloadCsv(`frame-${surface.numbers[picked]}.csv`, [
      ["figure", "value", "typical", "unit"],
      ["surface", surface.label, null, ""],
      ...surface.metrics.map((metric) =>
        [metric.name, surface.value(metric, picked), metric.typical, metric.unit]),
      ...surface.callsOf(picked).flatMap(({ name, count, ms }) => [[name, count, null, "calls"], [name, ms, null, "ms"]]),
    ]);
  }

  describe(index) {
    const { surface } = this;
    const cause = surface.cause(index);
    const evidence = surface.finding(index)?.evidence ?? "";
    const idleMs = surface.idleMs[index];
    const start = `At ${surface.times[index].toFixed(3)} s${idleMs > 0 ? `, after ${formatNumber(idleMs, 0)} ms of idle time` : ""}. `;
    if (cause) return [start, surface.isStall(index) ? "" : "In a slow phase, ", causeLabel(cause), evidence && `: ${evidence}`];
    const stall = surface.heldUpBy(index);
    if (stall !== null) {
      return [start, "It follows the stall of ",
        button(`frame ${surface.numbers[stall]}`, () => this.explorer.pick(stall), "link"), ", ", causeLabel(surface.cause(stall))];
    }
    if (surface.nearMisses[index]) return [start, "A near miss", evidence && `: ${evidence}`];
    return [start, surface.metric("discarded")?.values[index] ? "Never shown." : "Not a stall."];
  }

  splitBars(index) {
    const { parts, partValues, usualParts } = this.surface;
    const own = parts.map((part, i) => (part.idle ? 0 : partValues[i][index]));
    const widestMs = Math.max(sum(own), sum(usualParts));
    if (!(sum(own) > 0)) return [];
    const bar = (name, partsMs) => barRow(name, parts.map((part, i) => ({ ...part, ms: partsMs[i] })), widestMs);
    const legend = parts.flatMap((part, i) => (Math.max(own[i], usualParts[i]) >= 0.05
      ? [element("span", {}, swatch(part.colour), `${part.name} ${formatNumber(own[i], 1)}`)] : []));
    return [
      element("div", { className: "split" }, ...bar("This frame", own), ...bar("Mean frame", usualParts)),
      element("div", { className: "legend" }, ...legend),
    ];
  }

  /** What decided when the frame was shown, with the blamed steps first. */
  pathView({ path, blamedCount, deadlineMs }) {
    const usual = path.map((step) => ({ ...step, ms: step.usualMs ?? 0 }));
    const hasUsual = path.some((step) => step.usualMs !== null);
    const widestMs = 1.02 * Math.max(deadlineMs, ...[path, usual].map((steps) => sum(steps.map((step) => step.ms))));
    const deadline = () => (deadlineMs === null ? ""
      : element("i", { className: "deadline", style: `left:${(100 * deadlineMs) / widestMs}%` }));
    return [
      element("div", { className: "split" }, ...barRow(hasUsual ? "Its path" : "Mean path", path, widestMs, deadline()),
        ...(hasUsual ? barRow("Usual path", usual, widestMs, deadline()) : [])),
      deadlineMs === null ? ""
        : element("p", { className: "aside deadline-key" }, `The line is the deadline, ${formatNumber(deadlineMs, 1)} ms.`),
      table("frame-path", ["Step", "Whose", "#Time", ...(hasUsual ? ["#Usually"] : [])],
        path.map((step, i) => element("tr", { className: i < blamedCount ? "stands-out" : "" },
          element("td", { className: "step" }, swatch(step.colour), step.name), element("td", { className: "text" }, step.owner),
          numberCell(step.ms, "ms", 1), hasUsual ? numberCell(step.usualMs, "ms", 1) : ""))),
    ];
  }

  stackView({ stack, leadIndex }) {
    return table("frame-stack", ["Stack, innermost first", "Where"], stack.map(({ name, place }, i) => element("tr",
      { className: i === leadIndex ? "stands-out" : "" },
      element("td", { className: "code text" }, name), element("td", { className: "code text" }, place))));
  }

  figureRow(metric, index) {
    const value = this.surface.value(metric, index);
    const name = element("td", { className: "code", title: metric.meaning }, metric.name);
    if (metric.texts || metric.isIdentifier) {
      return element("tr", {}, name, element("td", { className: "text" }, value ?? "–"), element("td"), element("td"));
    }
    const difference = value === null || metric.typical === null ? null : value - metric.typical;
    const change = numberCell(difference);
    const standsOut = difference > Math.max(metric.typical / 2, metric.unit === "ms" ? 1 : 0);
    if (difference > 0) change.prepend("+");
    makeClickable(name, () => this.explorer.chartMetric(metric.name));
    return element("tr", { className: standsOut ? "stands-out" : "" },
      name, numberCell(value, metric.unit), numberCell(metric.typical), change);
  }

  callTable(index) {
    const calls = this.surface.callsOf(index);
    if (calls.length === 0) return "";
    return table("frame-calls", ["GL function", "#Calls in this frame", "#Time"], calls.map(({ name, count, ms }) =>
      element("tr", {}, element("td", { className: "code" }, name), numberCell(count), numberCell(ms, "ms", 3))));
  }

  show(index) {
    const figures = this.surface.metrics.filter((metric) => !IDENTITY_METRICS.includes(metric.name));
    const rows = figures.map((metric) => this.figureRow(metric, index))
      .sort((a, b) => b.classList.contains("stands-out") - a.classList.contains("stands-out"));
    const figureBox = () => this.body.querySelector(".frame-figures")?.parentNode;
    const scrollTop = figureBox()?.scrollTop ?? 0;
    const finding = this.surface.finding(index);
    this.number.value = this.surface.numbers[index];
    this.notice.textContent = "";
    this.body.replaceChildren(
      element("div", {}, element("p", { className: "evidence" }, ...this.describe(index)),
        ...(finding?.path?.length ? this.pathView(finding) : this.splitBars(index)),
        finding?.stack?.length ? this.stackView(finding) : ""),
      element("div", {}, table("frame-figures", ["Figure", "#This frame", "#Median frame", "#Difference"], rows),
        this.callTable(index)));
    figureBox().scrollTop = scrollTop;
    const lead = this.body.querySelector(".frame-stack .stands-out");
    if (lead) lead.closest(".scroll").scrollTop = lead.offsetTop - 3 * lead.offsetHeight;
  }
}
