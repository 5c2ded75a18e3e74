// SPDX-License-Identifier: MIT

const SHORT_TITLES = { time: "Time", machine: "Clocks" };

function addNavigation() {
  const links = [...document.querySelectorAll("section")].map((section) => element("a",
    { href: `#${section.id}` }, SHORT_TITLES[section.id] ?? section.querySelector("h2").textContent));
  const navigation = element("nav", {}, ...links);
  document.querySelector("header").after(navigation);
  return navigation;
}

/** Shows one surface at a time, in every section. Returns the function that chooses it. */
function addSurfaceChoice(navigation, surfaces) {
  const select = choice("Surface", surfaces.map((surface) => surface.label));
  const show = (index) => {
    select.selectedIndex = index;
    for (const block of document.querySelectorAll(".surface")) {
      block.hidden = Number(block.dataset.surface) !== index;
    }
  };
  select.onchange = () => show(select.selectedIndex);
  for (const name of document.querySelectorAll(".surface-name")) {
    const own = Number(name.parentNode.dataset.surface);
    name.replaceWith(element("div", { className: "tabs" }, ...surfaces.map((surface, index) =>
      Object.assign(button(surface.label, () => show(index)), { ariaPressed: String(index === own) }))));
  }
  for (const cell of document.querySelectorAll("[data-show-surface]")) {
    makeClickable(cell, () => {
      show(Number(cell.dataset.showSurface));
      scrollTo(0, 0);
    });
  }
  navigation.prepend(select);
  show(0);
  return show;
}

function clickedTime(image, event) {
  const perPixelS = (image.dataset.right - image.dataset.left) / image.clientWidth;
  return { timeS: Number(image.dataset.left) + event.offsetX * perPixelS, perPixelS };
}

function addTimeline(description, explorers) {
  const figure = document.querySelector('[data-chart="timeline"]').closest("figure");
  const timeline = new Timeline(description, figure, explorers);
  const rates = document.querySelector('#processes [data-chart="frame-rates"]');
  if (rates) {
    rates.className = "leads-to-frame";
    rates.title = "Click a moment to see it on the timeline";
    rates.onclick = (event) => timeline.centreOn(clickedTime(rates, event).timeS);
  }
  for (const { panel, surface } of explorers) {
    panel.notice.before(button("On the timeline", () => {
      history.pushState(null, "", "#processes");
      timeline.follow(surface.index, explorers[surface.index].picked);
      figure.scrollIntoView({ block: "center" });
    }, "to-timeline"));
  }
  return timeline;
}

/** A picture's text would be too small on a phone, so the script draws the first chart. */
function drawInPlace(image, explorer) {
  const { surface, whole } = explorer;
  const nothing = () => {};
  const plot = new Plot(
    { surface, range: whole, pick: (index) => explorer.visit(index), setRange: nothing, showAll: nothing, zoom: nothing },
    "overview-plot");
  plot.series = explorer.framePlot.series;
  image.replaceWith(plot.canvas);
  new ResizeObserver(() => plot.draw()).observe(plot.canvas);
}

/** Makes a surface's frame numbers, counter names and charts lead to its explorer. */
function linkToExplorer(explorer) {
  const { surface } = explorer;
  const each = (selector) => document.querySelectorAll(`[data-surface="${surface.index}"] :is(${selector})`);

  for (const cell of each("[data-row]")) {
    const kept = surface.indexOfRow(Number(cell.dataset.row));
    if (kept !== null) makeClickable(cell, () => explorer.visit(kept));
  }
  for (const cell of each("[data-metric]")) {
    makeClickable(cell, () => {
      history.pushState(null, "", "#explore");
      explorer.chartMetric(cell.dataset.metric);
      document.getElementById("explore").scrollIntoView();
    });
  }
  for (const image of IS_NARROW ? each('[data-chart^="frame-time"]') : []) drawInPlace(image, explorer);
  for (const image of each('[data-chart^="frame-time"], [data-chart^="time-split"]')) {
    image.className = "leads-to-frame";
    image.title = "Click a frame to see its figures";
    image.onclick = (event) => {
      const { timeS, perPixelS } = clickedTime(image, event);
      explorer.visit(surface.frameNear(timeS, CLICK_REACH_PX * perPixelS, surface.activeMs));
    };
  }
}

/** The keys go to the view that is on the screen, unless a field has them. */
function routeKeys(explorers, timeline) {
  document.onkeydown = (event) => {
    const views = [...explorers.map((explorer) => [explorer, explorer.root]), [timeline, timeline?.canvas]]
      .filter(([view, node]) => view && isOnScreen(node));
    const [view] = views.find(([, node]) => node.contains(event.target)) ?? views[0] ?? [];
    if (!event.target.matches("input, select")) view?.handleKey(event);
  };
}

/** The explorer whose frame the address names, now with that frame picked. */
function pickFromAddress(explorers) {
  const [, index, number] = /^#frame-(\d+)-(\d+)$/.exec(location.hash) ?? [];
  const explorer = explorers[index];
  if (!explorer) return null;
  explorer.pick(explorer.surface.indexAtOrAfter(explorer.surface.numbers, Number(number)));
  return explorer;
}

function start() {
  const navigation = addNavigation();
  const { surfaces, timeline: lanes } = readPage();
  const explorers = surfaces.map((surface) =>
    new Explorer(surface, document.querySelector(`#explore [data-surface="${surface.index}"]`)));
  const timeline = lanes && addTimeline(lanes, explorers);
  explorers.forEach(linkToExplorer);
  for (const box of document.querySelectorAll(":is(section, .surface) > .scroll")) foldTable(box);
  const showSurface = surfaces.length > 1 ? addSurfaceChoice(navigation, surfaces) : () => {};
  for (const explorer of explorers) {
    explorer.onpick = (index) => {
      showSurface(explorer.surface.index);
      timeline?.follow(explorer.surface.index, index);
    };
  }
  for (const heading of document.querySelectorAll(".sortable th")) {
    makeClickable(heading, () => sortTable(heading), "");
  }
  routeKeys(explorers, timeline);
  onpopstate = () => pickFromAddress(explorers);
  pickFromAddress(explorers)?.reveal();
}

start();
