// SPDX-License-Identifier: MIT

const SHORT_TITLES = { time: "Time", machine: "Clocks" };

function addNavigation() {
  const links = [...document.querySelectorAll("section")].map((section) => element("a",
    { href: `#${section.id}` }, SHORT_TITLES[section.id] ?? section.querySelector("h2").textContent));
  const navigation = element("nav", {}, ...links);
  document.querySelector("header").after(navigation);
  return navigation;
}

/** Shows one surface at a time, in every section. */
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
}

function clickedTime(image, event) {
  const perPixelS = (image.dataset.right - image.dataset.left) / image.clientWidth;
  return { timeS: Number(image.dataset.left) + event.offsetX * perPixelS, perPixelS };
}

function addTimeline(description) {
  const timeline = new Timeline(description, document.querySelector('[data-chart="timeline"]').closest("figure"));
  const rates = document.querySelector('#processes [data-chart="frame-rates"]');
  if (!rates) return;
  rates.className = "leads-to-frame";
  rates.title = "Click a moment to see it on the timeline";
  rates.onclick = (event) => timeline.centreOn(clickedTime(rates, event).timeS);
}

/** Makes a surface's frame numbers, counter names and charts lead to its explorer. */
function linkToExplorer(explorer, index) {
  const { surface } = explorer;
  const each = (selector) => document.querySelectorAll(`[data-surface="${index}"] :is(${selector})`);
  const thenShow = (action) => (event) => {
    action(event);
    document.getElementById("explore").scrollIntoView();
    explorer.framePlot.canvas.focus({ preventScroll: true });
  };

  for (const cell of each("[data-row]")) {
    const kept = surface.indexOfRow(Number(cell.dataset.row));
    if (kept !== null) makeClickable(cell, thenShow(() => explorer.pick(kept)));
  }
  for (const cell of each("[data-metric]")) {
    makeClickable(cell, thenShow(() => explorer.chartMetric(cell.dataset.metric)));
  }
  for (const image of each('[data-chart^="frame-time"], [data-chart^="time-split"]')) {
    image.className = "leads-to-frame";
    image.title = "Click a frame to see its figures";
    image.onclick = thenShow((event) => {
      const { timeS, perPixelS } = clickedTime(image, event);
      explorer.pick(surface.frameNear(timeS, CLICK_REACH_PX * perPixelS, surface.activeMs));
    });
  }
}

function start() {
  const navigation = addNavigation();
  const { surfaces, timeline } = readPage();
  surfaces.forEach((surface, index) => {
    const block = document.querySelector(`#explore [data-surface="${index}"]`);
    linkToExplorer(new Explorer(surface, block), index);
  });
  if (timeline) addTimeline(timeline);
  for (const box of document.querySelectorAll(":is(section, .surface) > .scroll")) foldTable(box);
  if (surfaces.length > 1) addSurfaceChoice(navigation, surfaces);
  for (const heading of document.querySelectorAll(".sortable th")) {
    makeClickable(heading, () => sortTable(heading), "");
  }
}

start();
