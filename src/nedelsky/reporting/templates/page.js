const collator = new Intl.Collator("en", { numeric: true });
const NUMBER = /^−?[\d,]+(\.\d+)?%?$/;

function compare(a, b) {
  const value = (text) => parseFloat(text.replace("−", "-").replaceAll(",", ""));
  return NUMBER.test(a) && NUMBER.test(b) ? value(a) - value(b) : collator.compare(a, b);
}

for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const rows = [...body.rows].map((row) => [row.cells[heading.cellIndex].textContent.trim(), row]);
    // Empty cells go last in either direction.
    rows.sort(([a], [b]) => !a - !b || sign * compare(a, b));
    for (const [, row] of rows) body.append(row);
  });
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
