// SPDX-License-Identifier: MIT

const SLOWEST_LISTED = 10;
const MATCHES_LISTED = 200;
const COMPARISONS = {
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "=": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<=": (a, b) => a <= b,
  "<": (a, b) => a < b,
};

function shellQuote(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** One row of the form: a metric, a comparison and a value. */
class Condition {
  constructor(surface, onchange, onremove) {
    const names = surface.metrics.map((metric) => metric.name);
    this.surface = surface;
    this.name = choice("Figure", names, { className: "condition-name" });
    this.name.value = "frame_ms";
    this.comparison = choice("Comparison", Object.keys(COMPARISONS), { className: "condition-comparison" });
    this.root = toolbar(this.name, this.comparison, "", element("small"),
      button("Remove", () => onremove(this), "link push"));
    this.name.onchange = () => this.fitToMetric();
    this.root.oninput = this.root.onchange = onchange;
    this.fitToMetric();
  }

  fitToMetric() {
    this.metric = this.surface.metric(this.name.value);
    const { texts, unit } = this.metric;
    this.value = texts
      ? choice("Value", Object.values(texts), { className: "condition-value" })
      : numberInput("condition-value", "Value");
    for (const option of this.comparison.options) option.disabled = Boolean(texts) && /[<>]/.test(option.value);
    if (texts) this.comparison.value = "=";
    this.root.childNodes[2].replaceWith(this.value);
    this.root.querySelector("small").textContent = unit;
  }

  get isSet() {
    return this.value.value !== "";
  }

  get text() {
    return `${this.metric.name} ${this.comparison.value} ${this.value.value}`;
  }

  /** A function of a frame's index. A figure that was not measured fails. */
  test() {
    const compare = COMPARISONS[this.comparison.value];
    const wanted = this.metric.texts ? this.value.value : this.value.valueAsNumber;
    return (index) => {
      const value = this.surface.value(this.metric, index);
      return value !== null && compare(value, wanted);
    };
  }
}

/** The slowest frames in the range, and those that meet the user's conditions. */
class Finder {
  constructor(explorer) {
    this.explorer = explorer;
    this.surface = explorer.surface;
    this.conditions = [];
    this.joiner = choice("How conditions combine", ["and", "or"], { className: "joiner", onchange: () => this.search() });
    this.form = element("div");
    this.matches = element("div", { ariaLive: "polite" });
    this.slowest = element("div");
    this.root = element("div", { className: "finder columns" },
      element("div", {}, toolbar(element("h3", {}, "Slowest frames in view")), this.slowest),
      element("div", {},
        toolbar(element("h3", {}, "Critical frames"),
          button("Add a condition", () => this.addCondition(), "push add-condition"), this.joiner),
        this.form, this.matches));
    this.addCondition();
  }

  addCondition() {
    const condition = new Condition(this.surface, () => this.search(), (removed) => {
      this.conditions = this.conditions.filter((other) => other !== removed);
      removed.root.remove();
      this.search();
    });
    this.conditions.push(condition);
    this.form.append(condition.root);
    this.search();
  }

  frameTable(className, indices) {
    const { surface } = this;
    return table(className, ["#Frame", "#At", "#Frame time", "Cause"], indices.map((index) => element("tr", {},
      element("td", { className: "number" }, button(surface.numbers[index], () => this.explorer.visit(index), "link")),
      numberCell(surface.times[index], "s", 3),
      numberCell(surface.activeMs[index], "ms", 1),
      element("td", {}, surface.cause(index) ? causeLabel(surface.cause(index)) : ""))));
  }

  search() {
    const { explorer, surface } = this;
    const conditions = this.conditions.filter((condition) => condition.isSet);
    const where = conditions.map((condition) => condition.text).join(` ${this.joiner.value} `);
    const command = `report --where ${shellQuote(where)}${explorer.isZoomed ? ` ${explorer.rangeOptions}` : ""}`;
    this.joiner.hidden = this.conditions.length < 2;
    // Leaving a field counts as a change, and a new list would lose the click that left it.
    if (command === this.listedCommand) return;
    this.listedCommand = command;
    if (conditions.length === 0) {
      this.matches.replaceChildren(element("p", { className: "aside" }, "Give a value to list the frames in view that meet it."));
      return;
    }
    const tests = conditions.map((condition) => condition.test());
    const combine = this.joiner.value === "and" ? "every" : "some";
    const searched = surface.indicesIn(explorer.range);
    const found = searched.filter((index) => tests[combine]((test) => test(index)));
    this.matches.replaceChildren(
      element("p", { className: "aside match-count" },
        `${formatNumber(found.length)} of ${counted(searched.length, "frame")}`,
        surface.isThinned ? " that this page holds" : "",
        found.length > MATCHES_LISTED ? `; the first ${MATCHES_LISTED} are listed` : "",
        surface.isThinned ? ". To search every frame: " : ". From a shell: ",
        element("code", {}, command)),
      found.length ? this.frameTable("critical", found.slice(0, MATCHES_LISTED)) : "");
  }

  update() {
    this.slowest.replaceChildren(
      this.frameTable("slowest-in-view", this.surface.slowestIn(this.explorer.range, SLOWEST_LISTED)));
    this.search();
  }
}
