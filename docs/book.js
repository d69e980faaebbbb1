// A low-resolution figure is enlarged to twice its displayed width, up to this many CSS pixels.
const MAX_UPSCALED_WIDTH = 1200;
// A table cell of at most this many characters, such as "17.5% (13.6–23.5; 82 groups)", does not wrap.
const MAX_SHORT_VALUE_LENGTH = 32;

// Open `figure` in a modal dialog at its full resolution, centred on the relative position (x, y).
function openFigureDialog(figure, x = 0, y = 0) {
  const dialog = Object.assign(document.createElement("dialog"), { className: "figure-dialog" });
  const closeButton = Object.assign(document.createElement("button"), { textContent: "×" });
  const image = Object.assign(new Image(), { src: figure.src, alt: figure.alt });
  image.width = Math.max(figure.naturalWidth, Math.min(2 * figure.width, MAX_UPSCALED_WIDTH));
  image.height = (image.width * figure.height) / figure.width;
  closeButton.ariaLabel = "Close the figure";
  dialog.ariaLabel = figure.alt;
  dialog.append(closeButton, image);
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  dialog.scrollTo(
    x * image.width - dialog.clientWidth / 2,
    y * image.height - dialog.clientHeight / 2,
  );
}

function enableFigureZoom(figure) {
  figure.tabIndex = 0;
  figure.addEventListener("click", ({ offsetX, offsetY }) =>
    openFigureDialog(figure, offsetX / figure.width, offsetY / figure.height),
  );
  figure.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // Otherwise the same key press activates the close button.
    openFigureDialog(figure);
  });
}

// Copy the column headers into the cells of a table that has a verdict column.
// On a narrow screen, book.css then displays each row as a block of labelled values.
function labelVerdictTable(table) {
  const headers = [...(table.tHead?.rows[0].cells ?? [])].map((cell) => cell.textContent.trim());
  const verdictIndex = headers.findIndex((header) => header.toLowerCase() === "verdict");
  if (verdictIndex < 0) return;
  table.classList.add("verdict-table");
  for (const row of table.tBodies[0].rows) {
    // A row header that spans several rows is absent from all but the first.
    const offset = headers.length - row.cells.length;
    [...row.cells].forEach((cell, index) => {
      if (index > 0 && cell.matches("td")) cell.dataset.label = headers[index + offset];
      if (index + offset === verdictIndex) cell.classList.add("verdict");
    });
  }
}

function markShortValues(table) {
  for (const cell of table.querySelectorAll("td, tbody th:not([rowspan])")) {
    cell.classList.toggle("short-value", cell.textContent.length <= MAX_SHORT_VALUE_LENGTH);
  }
}

// Phones hide scroll bars, so book.css labels the container of a table that overflows it.
function observeOverflow(table) {
  const container = table.parentElement;
  new ResizeObserver(() => {
    const overflows = table.offsetWidth > container.clientWidth + 1;
    // The label resizes the container, which is an error inside the observer's callback.
    requestAnimationFrame(() => container.classList.toggle("overflowing", overflows));
  }).observe(container);
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("article img").forEach(enableFigureZoom);
  document.querySelectorAll("article table").forEach(labelVerdictTable);
  document.querySelectorAll("article table.dataframe").forEach(markShortValues);
  document.querySelectorAll("article :is(table.dataframe, table.table)").forEach(observeOverflow);
});
