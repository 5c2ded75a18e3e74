// SPDX-License-Identifier: MIT

function csvCell(value) {
  if (value === null || Number.isNaN(value)) return "";
  if (typeof value === "number") return String(value);
  // A spreadsheet would run text that starts like a formula, quoted or not.
  const text = /^\s*[=+\-@]/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function download(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function downloadCsv(name, rows) {
  const byteOrderMark = "\ufeff"; // without it, Excel does not read UTF-8
  const lines = rows.map((row) => `${row.map(csvCell).join(",")}\r\n`);
  download(name, new Blob([byteOrderMark, ...lines], { type: "text/csv" }));
}
