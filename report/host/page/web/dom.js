// SPDX-License-Identifier: MIT
// Text from a recording reaches the page only as text nodes, never as markup.
"use strict";

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function button(text, onclick, className = "") {
  return element("button", { type: "button", className, onclick }, text);
}

function choice(ariaLabel, names, properties = {}) {
  return element("select", { ariaLabel, ...properties },
    ...names.map((name) => element("option", { value: name }, name)));
}

function numberInput(className, ariaLabel, properties = {}) {
  return element("input", { type: "number", step: "any", className, ariaLabel, ...properties });
}

function toolbar(...children) {
  return element("div", { className: "toolbar" }, ...children);
}

function formatNumber(value, decimals) {
  if (value === null || Number.isNaN(value)) return "–";
  const digits = decimals ?? (Number.isInteger(value) || Math.abs(value) >= 1000 ? 0 : 2);
  return value.toLocaleString("en-US",
    { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" });
}

/** "1 frame", "1,200 frames". */
function counted(count, noun) {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function numberCell(value, unit = "", decimals = undefined) {
  const text = formatNumber(value, decimals);
  return element("td", { className: "number" }, text,
    element("small", {}, unit && text !== "–" ? ` ${unit}` : ""));
}

/** A heading that starts with "#" stands over numbers. */
function table(className, headings, rows) {
  const cells = headings.map((heading) => element("th",
    { className: heading.startsWith("#") ? "number" : "" }, heading.replace(/^#/, "")));
  return element("div", { className: "scroll" },
    element("table", { className },
      element("thead", {}, element("tr", {}, ...cells)),
      element("tbody", {}, ...rows)));
}

function causeLabel(cause) {
  const mark = element("span", { className: "mark" });
  mark.style.color = cause.colour;
  mark.dataset.glyph = cause.glyph;
  return element("span", { className: "cause" }, mark, cause.name);
}

function sortKey(cell) {
  if (!cell.classList.contains("number")) return cell.textContent;
  const value = parseFloat(cell.textContent.replaceAll(",", ""));
  return Number.isNaN(value) ? -Infinity : value;
}

function sortTable(heading) {
  const body = heading.closest("table").tBodies[0];
  const first = heading.classList.contains("number") ? "descending" : "ascending";
  const second = first === "ascending" ? "descending" : "ascending";
  const order = heading.ariaSort === first ? second : first;
  const keyed = [...body.rows].map((row) => ({ row, key: sortKey(row.cells[heading.cellIndex]) }));

  keyed.sort((a, b) => (order === "ascending" ? 1 : -1) * ((a.key > b.key) - (a.key < b.key)));
  body.append(...keyed.map(({ row }) => row));
  for (const other of heading.parentNode.cells) other.ariaSort = other === heading ? order : null;
}

/** Turns a cell's text into a button. */
function makeClickable(cell, onclick, className = "link") {
  cell.replaceChildren(button(cell.textContent, onclick, className));
}

/** Shows a long table's first rows, and a button for the rest. */
function foldTable(box) {
  const shown = 12; // as in explorer.css
  const count = box.querySelector("tbody").rows.length;
  box.classList.add("whole");
  if (count <= shown + 3 || box.querySelector(".gpu-figures")) return;
  const toggle = button("", () => {
    toggle.textContent = box.classList.toggle("folded") ? `Show all ${count} rows` : `Show the first ${shown}`;
  }, "link unfold");
  box.after(toggle);
  toggle.click();
}

/** Runs the action of a key, unless it is part of one of the browser's shortcuts. */
function runKey(event, actions) {
  const action = actions[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

function isOnScreen(node) {
  const { top, bottom, height } = node.getBoundingClientRect();
  return height > 0 && bottom > 0 && top < innerHeight;
}

/** Clears a canvas, and fits it to its size on the screen. */
function freshPen(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  return pen;
}
