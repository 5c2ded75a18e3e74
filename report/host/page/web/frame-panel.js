// SPDX-License-Identifier: MIT

const IDENTITY_METRICS = ["frame", "time", "cause", "near_miss", "idle", "discarded"];

/** The picked frame's figures, beside those of a typical frame. */
class FramePanel {
  constructor(explorer) {
    this.explorer = explorer;
    this.surface = explorer.surface;
    this.number = numberInput("frame-number", "Frame number", {
      onchange: () => this.goToNumber(),
    });
    this.body = element("div", { ariaLive: "polite" });
    this.root = element("div", { className: "frame-panel" },
      toolbar(element("h3", {}, "Frame"), this.number,
        button("Previous stall", () => explorer.pickStall(-1), "previous-stall"),
        button("Next stall", () => explorer.pickStall(1), "next-stall"),
        button("Frame as CSV", () => this.saveCsv(), "push frame-csv")),
      this.body);
  }

  goToNumber() {
    const { surface } = this;
    if (this.number.value === "") return;
    this.explorer.pick(surface.indexAtOrAfter(surface.numbers, this.number.valueAsNumber));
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
    const evidence = surface.evidence[surface.rows[index]] ?? "";
    const start = `At ${surface.times[index].toFixed(3)} s. `;
    if (cause) return [start, causeLabel(cause), evidence && `: ${evidence}`];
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
    const sum = (partsMs) => partsMs.reduce((total, ms) => total + ms, 0);
    const widestMs = Math.max(sum(own), sum(usualParts));
    const coloured = (className, part, width, title = "") => element("span",
      { className, title, style: `background:${part.colour};width:${width}` });
    const bar = (name, partsMs) => [
      element("span", {}, name),
      element("span", { className: "bar" }, ...parts.map((part, i) =>
        coloured("", part, `${(100 * partsMs[i]) / widestMs}%`, `${part.name}: ${formatNumber(partsMs[i])} ms`))),
      element("span", { className: "number" }, `${formatNumber(sum(partsMs), 1)} ms`),
    ];
    const legend = parts.flatMap((part, i) => (Math.max(own[i], usualParts[i]) >= 0.05
      ? [element("span", {}, coloured("swatch", part, "11px"), `${part.name} ${formatNumber(own[i], 1)}`)] : []));
    return [
      element("div", { className: "split" }, ...bar("This frame", own), ...bar("Mean frame", usualParts)),
      element("div", { className: "legend" }, ...legend),
    ];
  }

  figureRow(metric, index) {
    const value = this.surface.value(metric, index);
    const name = element("td", { className: "code", title: metric.meaning }, metric.name);
    if (metric.texts || metric.isIdentifier) {
      return element("tr", {}, name, element("td", { className: "number" }, value ?? "–"), element("td", { colSpan: 2 }));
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
    const scrollTop = this.body.querySelector(".scroll")?.scrollTop ?? 0;
    this.number.value = this.surface.numbers[index];
    this.body.replaceChildren(
      element("p", { className: "evidence" }, ...this.describe(index)),
      ...this.splitBars(index),
      table("frame-figures", ["Figure", "#This frame", "#Median frame", "#Difference"], rows),
      this.callTable(index));
    this.body.querySelector(".scroll").scrollTop = scrollTop;
  }
}
