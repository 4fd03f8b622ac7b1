// The download of the selected reviews, one row for each.

// A spreadsheet would run a cell that starts with one of these characters, unless it is a number.
function formatCell(value = "") {
  const isFormula = /^'*\s*[=+\-@]/.test(value) && !/^[+-]?[\d.]+$/.test(value);
  return `"${isFormula ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

function downloadCsv({ data, reviews }) {
  const attributes = Object.values(data.dimensions).filter(({ level }) => level === "review");
  const columns = [
    ["source_row", (review) => data.sourceRows[review]],
    ...(data.dates ? [["date", (review) => data.dates[data.dateCodes[review] - 1]]] : []),
    ...attributes.map((dimension) => [dimension.key === "language" ? "language" : dimension.title, (review) => getName(dimension, review)]),
    ...data.labels.map((label) => [`${label}_themes`, (review) => listThemes(data, review, label).join("; ")]),
    ...data.textColumns.map((name, column) => [name, (review) => (data.hasText[review] ? data.getText(review, column) : "(text not in the report)")]),
  ];
  const formatRow = (cells) => `${cells.map((cell) => formatCell(cell)).join(",")}\r\n`;
  const rows = reviews.toSorted((a, b) => a - b).map((review) => formatRow(columns.map(([, getCell]) => getCell(review))));
  // Excel reads UTF-8 only after a byte order mark.
  const file = new Blob(["\ufeff", formatRow(columns.map(([name]) => name)), rows.join("")], { type: "text/csv" });
  const url = URL.createObjectURL(file);
  createElement("a", { href: url, download: "reviews-selection.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
